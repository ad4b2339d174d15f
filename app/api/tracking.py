"""Each request's id and date, its line in the log and the metrics, and the limit on their rate."""

import logging
import re
import secrets
import time
from email.utils import formatdate
from functools import cache, lru_cache
from itertools import count

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import TooManyAttemptsError, explain
from app.platform.logs import request_id

log = logging.getLogger("brishti")

REQUESTS = Histogram(
    "brishti_request_seconds",
    "Requests, by how long they took",
    ["method", "route", "status"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
)

_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}
_SOUND_ID = re.compile(rb"[\w.-]{1,64}")
_series = cache(REQUESTS.labels)


class Track:
    """Middleware that counts requests, and logs writes and faults. Reads are logged as debug."""

    def __init__(self, app: ASGIApp) -> None:
        self.app, self._prefix, self._numbers = app, secrets.token_hex(4).encode(), count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        id_ = dict(scope["headers"]).get(b"x-request-id")
        if not (id_ and _SOUND_ID.fullmatch(id_)):
            id_ = b"%b-%x" % (self._prefix, next(self._numbers))
        request_id.set(id_.decode())
        start, status = time.perf_counter(), 0

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", id_),
                    _date(int(time.time())),
                ]
            await send(message)

        try:
            await self.app(scope, receive, stamped)
        except Exception as error:  # here, so that its answer has the id too
            log.exception("An unexpected fault")
            if status:
                raise
            await explain(error)(scope, receive, stamped)
        finally:
            _record(scope, status, time.perf_counter() - start)


@lru_cache(maxsize=1)
def _date(second: int) -> tuple[bytes, bytes]:
    """Return a `Date` header. uvicorn's can be a second old, and so precede `Last-Modified`."""
    return b"date", formatdate(second, usegmt=True).encode()


def _record(scope: Scope, status: int, seconds: float) -> None:
    method = scope["method"] if scope["method"] in _METHODS else "other"
    route = scope.get("shortcut") or getattr(scope.get("route"), "path", "other")
    _series(method, route, status).observe(seconds)
    level = logging.DEBUG if method in ("GET", "HEAD") and status != 500 else logging.INFO
    if log.isEnabledFor(level):
        # Never the query, a header or the body, any of which could hold a secret.
        facts = {"method": method, "path": scope["path"][:200], "status": status}
        facts |= {
            "ms": round(1000 * seconds, 1),
            "client": _address(scope),
            "key": scope.get("caller"),
        }
        log.log(level, "request", extra={"facts": facts})


class LimitRate:
    def __init__(self, app: ASGIApp, per_minute: int) -> None:
        self.app, self._limit = app, RateLimitItemPerMinute(per_minute)
        self._counts = FixedWindowRateLimiter(MemoryStorage())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        counted = scope["type"] == "http" and scope["path"] not in (
            "/healthz",
            "/readyz",
            "/metrics",
        )
        if counted and not self._counts.hit(self._limit, _address(scope)):
            answer = explain(TooManyAttemptsError(f"over {self._limit.amount} requests a minute"))
        await answer(scope, receive, send)


def _address(scope: Scope) -> str:
    return str(scope["client"][0]) if scope.get("client") else ""
