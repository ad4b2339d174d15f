"""Letting pages on other sites read what anyone may read."""

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.keys.auth import is_console

_READS = ("GET", "HEAD")
_SHARED = [
    (b"access-control-allow-origin", b"*"),
    (b"access-control-expose-headers", b"ETag, Date, Retry-After, X-Request-ID"),
]
_PREFLIGHT = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": ", ".join(_READS),
    "Access-Control-Allow-Headers": "If-None-Match, If-Modified-Since, Cache-Control, X-Request-ID",
    "Access-Control-Max-Age": "86400",
}


class AllowOpenReads:
    """Middleware that lets pages on any site read the answers that need no key.

    An answer that needed a key is not shared, and no page may send one. Starlette's own middleware
    would share every route. It also marks an answer only if the request names an origin, so a proxy
    could cache one without the mark.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        method = scope.get("method")
        if method not in (*_READS, "OPTIONS") or is_console(scope["path"]):
            return await self.app(scope, receive, send)
        if method == "OPTIONS":
            asked = dict(scope["headers"]).get(b"access-control-request-method", b"")
            is_read = asked.decode("latin-1") in _READS
            answer = Response(None, 204, _PREFLIGHT) if is_read else self.app
            return await answer(scope, receive, send)

        async def shared(message: Message) -> None:
            starts = message["type"] == "http.response.start"
            if starts and "caller" not in scope and message["status"] not in (401, 403):
                message["headers"] = [*message["headers"], *_SHARED]
            await send(message)

        await self.app(scope, receive, shared)
