"""Recognising keys, as a Bearer token or as the password of HTTP Basic."""

import base64
import secrets
import time
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.problems import TooManyAttemptsError, explain
from app.errors import BrishtiError, UnavailableError
from app.keys import queries
from app.keys.access import Caller, ForbiddenError, Role, UnauthenticatedError, key_digest
from app.runtime import Runtime

WRONG_KEYS = RateLimitItemPerMinute(60)

# A private service's polls would otherwise cost a query each. Revoking takes this long there.
POLL_MEMORY_S = 1.0

_ADMIN = Caller("BRISHTI_ADMIN_KEY", Role.ADMIN)


def is_console(path: str) -> bool:
    return path in ("/", "/console") or path.startswith("/console/")


class Keyring:
    def __init__(self, runtime: Runtime) -> None:
        self._database = runtime.database
        admin_key = runtime.settings.admin_key
        self.admin_digest = key_digest(admin_key.get_secret_value().strip()) if admin_key else ""
        self._failures = FixedWindowRateLimiter(MemoryStorage())
        self._seen: dict[str, tuple[float, Caller]] = {}

    async def identify(self, request: Request, memory_s: float = 0) -> Caller:
        return await self.check(_presented_key(request), request, memory_s)

    async def check(self, key: str, request: Request, memory_s: float = 0) -> Caller:
        digest = key_digest(key)
        if secrets.compare_digest(digest, self.admin_digest):
            return _ADMIN
        seen = self._seen.get(digest)
        if seen and time.monotonic() - seen[0] < memory_s:
            return seen[1]
        try:
            caller = await run_in_threadpool(self.holder, digest)
        except UnavailableError:
            if not (seen and memory_s):
                raise
            caller = seen[1]  # polls outlast the store, and no key can be revoked without it
        if caller:
            self._seen[digest] = time.monotonic(), caller
            return caller
        self._seen.pop(digest, None)
        # Only wrong keys are turned away, so nobody can lock out a user at the same address.
        if not self._failures.hit(WRONG_KEYS, request.client.host if request.client else ""):
            raise TooManyAttemptsError("too many wrong keys from this address")
        raise UnauthenticatedError("the key is wrong, or has been revoked")

    def holder(self, digest: str) -> Caller | None:
        if digest == self.admin_digest:
            return _ADMIN
        with self._database.read() as connection:
            return queries.find(connection, digest)


class RequireKey:
    """Middleware for a private service. It wraps every route, so none can be forgotten.

    The console's pages take a cookie too, and so guard themselves.
    """

    def __init__(self, app: ASGIApp, keyring: Keyring) -> None:
        self.app, self.keyring = app, keyring

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if scope["type"] == "http" and not is_console(scope["path"]):
            try:
                await self.keyring.identify(Request(scope), POLL_MEMORY_S)
            except BrishtiError as error:
                answer = explain(error)
        await answer(scope, receive, send)


# Only for the OpenAPI page's "Authorize" button.
SCHEME = HTTPBearer(auto_error=False, description="An API key. It also works as a Basic password.")


async def authorise(request: Request, role: Role) -> Caller:
    keyring: Keyring = request.app.state.keyring
    caller = await keyring.identify(request)
    request.scope["caller"] = caller.name  # for the log
    caller.require(role)
    return caller


def _holding(role: Role) -> Callable[..., Awaitable[Caller]]:
    async def dependency(request: Request, _: Annotated[object, Depends(SCHEME)]) -> Caller:
        return await authorise(request, role)

    return dependency


Reader = Annotated[Caller, Depends(_holding(Role.READER))]
Observer = Annotated[Caller, Depends(_holding(Role.OBSERVER))]
Reviewer = Annotated[Caller, Depends(_holding(Role.REVIEWER))]
Admin = Annotated[Caller, Depends(_holding(Role.ADMIN))]


def _presented_key(request: Request) -> str:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    key = credentials.strip() if scheme.lower() == "bearer" else ""
    if scheme.lower() == "basic":
        # A browser resends Basic passwords by itself, even for another site's form.
        origin = request.headers.get("origin")
        if origin and origin.partition("://")[2] != request.headers.get("host"):
            raise ForbiddenError("a page on another site must send its key as a Bearer token")
        try:
            key = base64.b64decode(credentials).decode().partition(":")[2]
        except ValueError as error:
            raise UnauthenticatedError("the Basic credentials are malformed") from error
    if not key:
        raise UnauthenticatedError("this needs a key: send `Authorization: Bearer KEY`")
    return key
