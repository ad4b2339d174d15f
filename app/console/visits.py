"""Who is asking for a page, in which language, and whether a form is really theirs."""

import hmac
import secrets
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, TypedDict
from urllib.parse import parse_qsl, urlencode

from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from app.api.inputs import within_limit
from app.console import pages, queries
from app.console.language import LANGUAGES, Language
from app.errors import TooLargeError, UnavailableError
from app.forecasts.cache import ForecastCache
from app.keys.access import Caller, ForbiddenError, Role, UnauthenticatedError, key_digest
from app.keys.auth import Keyring

SESSION_COOKIE, LANGUAGE_COOKIE = "brishti_session", "brishti_language"
MAX_FIELDS = 100_000

_YEAR_S = 365 * 86_400


class CookieTerms(TypedDict):
    httponly: bool
    secure: bool
    samesite: Literal["lax"]


@dataclass(frozen=True)
class Visit:
    request: Request
    language: Language
    caller: Caller | None = None
    secret: str = ""  # what it signed in with, which another site cannot know
    form: Mapping[str, str] = field(default_factory=dict)

    @property
    def forecast_cache(self) -> ForecastCache:
        forecast_cache: ForecastCache = self.request.app.state.forecast_cache
        return forecast_cache

    @property
    def cookie_terms(self) -> CookieTerms:
        # Over plain HTTP, a browser would throw a `Secure` cookie away.
        public = self.forecast_cache.runtime.settings.public_url or ""
        schemes = self.request.url.scheme, self.request.headers.get("x-forwarded-proto")
        secure = "https" in schemes or public.startswith("https:")
        return {"httponly": True, "secure": secure, "samesite": "lax"}

    def may(self, role: Role) -> bool:
        return self.caller is not None and self.caller.holds(role)

    def holder(self, role: Role) -> Caller:
        if self.caller is None:
            raise UnauthenticatedError("this needs a key: sign in at /console/sign-in")
        self.caller.require(role)
        return self.caller

    def token(self, salt: str = "") -> str:
        """Return a CSRF token for a form.

        It is salted anew each time, so that a page's gzipped size tells nothing.
        """
        salt = salt or secrets.token_hex(8)
        return f"{salt}.{signed(self.secret, salt)}"

    def require_token(self, form: Mapping[str, str]) -> None:
        given = form.get("csrf_token", "")
        if not hmac.compare_digest(given.encode(), self.token(given.partition(".")[0]).encode()):
            raise ForbiddenError("the form is not from this sign-in")

    def link(self, **changes: object) -> str:
        """Return this page's address, with these query options changed."""
        query = {k: v for k, v in self.request.query_params.items() if k not in ("lang", "done")}
        query_string = urlencode(query | changes)
        return self.request.url.path + "?" * bool(query_string) + query_string

    def page(self, template: str, status: int = 200, /, **context: object) -> Response:
        simulated = self.forecast_cache.runtime.simulated
        text = pages.render(self.language, template, visit=self, simulated=simulated, **context)
        answer = pages.answer(self.request, text.encode(), "text/html", status)
        if self.request.query_params.get("lang") in LANGUAGES:
            answer.set_cookie(LANGUAGE_COOKIE, self.language.code, _YEAR_S, **self.cookie_terms)
        return answer


def signed(secret: str, text: str) -> str:
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()


def redirect(path: str, **query: object) -> Response:
    return RedirectResponse(f"{path}?{urlencode(query)}" if query else path, 303)


def language_of(request: Request) -> Language:
    preferred = (tag.strip()[:2] for tag in request.headers.get("accept-language", "").split(","))
    asked = request.query_params.get("lang"), request.cookies.get(LANGUAGE_COOKIE), *preferred, "en"
    return next(LANGUAGES[code] for code in asked if code and code in LANGUAGES)


async def arrive(request: Request) -> Visit:
    """Build a request's `Visit`, with its caller, language and form. Every page starts here."""
    form = {}
    if request.method == "POST":
        _require_own_site(request)
        if "urlencoded" in request.headers.get("content-type", ""):
            form = await _fields(request)
    keyring: Keyring = request.app.state.keyring
    caller, secret = None, request.cookies.get(SESSION_COOKIE, "")
    if secret:
        try:
            caller = await run_in_threadpool(
                _signed_in, request.app.state.forecast_cache, keyring, secret
            )
        except UnavailableError as error:
            request.state.outage = error  # open pages go on without the store
    if not caller and (secret := request.headers.get("authorization", "")):
        caller = await keyring.identify(request)
    request.scope["caller"] = caller and caller.name
    visit = request.state.visit = Visit(request, language_of(request), caller, secret, form)
    return visit


def _signed_in(forecast_cache: ForecastCache, keyring: Keyring, token: str) -> Caller | None:
    with forecast_cache.runtime.database.read() as connection:
        session = queries.find(connection, key_digest(token), forecast_cache.runtime.clock())
    digest = session and (session.key_digest or keyring.admin_digest)
    return (
        keyring.holder(digest)
        if session and digest and session.proof == signed(token, digest)
        else None
    )


def _require_own_site(request: Request) -> None:
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        own = site in ("same-origin", "none")
    else:
        own = "origin" not in headers or headers["origin"].partition("://")[2] == headers.get(
            "host"
        )
    if not own:
        raise ForbiddenError("a form on another site cannot be sent here")


Anyone = Annotated[Visit, Depends(arrive)]


def _holding(role: Role | None) -> Callable[..., Awaitable[Visit]]:
    async def dependency(visit: Anyone) -> Visit:
        if role or visit.forecast_cache.runtime.settings.private:
            if outage := getattr(visit.request.state, "outage", None):
                raise outage
            visit.holder(role or Role.READER)
        return visit

    return dependency


Open = Annotated[Visit, Depends(_holding(None))]
Reader = Annotated[Visit, Depends(_holding(Role.READER))]
Observer = Annotated[Visit, Depends(_holding(Role.OBSERVER))]
Reviewer = Annotated[Visit, Depends(_holding(Role.REVIEWER))]


async def _fields(request: Request) -> dict[str, str]:
    """Read a URL-encoded form's fields.

    They are read before the sender is known, so that a lapsed sign-in does not lose what was typed.
    """
    most_mb = 20 if request.cookies.get(SESSION_COOKIE) else 1
    chunks = within_limit(request, request.stream(), most_mb * 10**6, f"{most_mb} MB")
    text = b"".join([chunk async for chunk in chunks]).decode(errors="replace")
    try:
        return dict(parse_qsl(text, True, max_num_fields=MAX_FIELDS))
    except ValueError as error:
        raise TooLargeError(f"a form may hold {MAX_FIELDS:,} fields") from error


async def _own_form(visit: Reader) -> Mapping[str, str]:
    visit.require_token(visit.form)
    return visit.form


Form = Annotated[Mapping[str, str], Depends(_own_form)]
