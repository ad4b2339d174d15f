"""Answering repeated polls ahead of the router, which would halve their rate."""

import asyncio
import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.caching import Encoded
from app.api.problems import explain
from app.errors import BrishtiError
from app.forecasts.polls import Content, Polls
from app.jobs.monitor import JobMonitor

_POLL = re.compile(r"/stations/([^/]+)/(forecast|dry-days)")
_PARTS = {"forecast": Content.FORECAST, "dry-days": Content.OUTLOOK}
_ROUTES = {name: f"/stations/{{id}}/{name}" for name in _PARTS}

_MOST_REMEMBERED = 5_000

# Open reads that take a thread, or much time.
_COSTLY = re.compile(
    r"/|/metrics|/(alerts|cap)/.*|/console(?!/static/|/observations).*|.*/(explanation|traces)"
    r"|/forecast|/areas.*"
)
_COSTLY_AT_ONCE = 2


class PollShortcut:
    """Middleware that answers polls from memory, with just what their route would answer."""

    def __init__(self, app: ASGIApp, polls: Polls, monitor: JobMonitor) -> None:
        self.app, self.polls, self.monitor = app, polls, monitor
        self._generation = -1
        self._answers: dict[tuple[str, bytes, bytes], tuple[Encoded, str]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET":
            return await self.app(scope, receive, send)
        # A station's own forecast stays in memory through other stations' changes.
        if not scope["query_string"] and (match := _POLL.fullmatch(scope["path"])):
            scope["shortcut"] = _ROUTES[match[2]]
            try:
                encoded = await self.polls.station(match[1], _PARTS[match[2]])
                answer = encoded.answer(Headers(scope=scope))
            except BrishtiError as error:
                answer = explain(error)
            return await answer(scope, receive, send)

        forecast_cache = self.monitor.forecast_cache
        if self._generation != (generation := forecast_cache.generation):
            self._generation, self._answers = generation, {}
        # The CAP feed's links name the host that was asked.
        host = b"%b://%b" % (scope["scheme"].encode(), dict(scope["headers"]).get(b"host", b""))
        key, answers = (scope["path"], scope["query_string"], host), self._answers
        if (known := answers.get(key)) and self._is_settled():
            scope["shortcut"] = known[1]
            return await known[0].answer(Headers(scope=scope))(scope, receive, send)
        was_settled = self._is_settled()
        await self.app(scope, receive, send)
        if (
            "reusable" in scope
            and was_settled
            and self._is_settled()
            and len(answers) < _MOST_REMEMBERED
        ):
            answers[key] = scope["reusable"], scope["route"].path

    def _is_settled(self) -> bool:
        """Say whether answers follow from the store alone, with no outage or rollover under way."""
        monitor = self.monitor
        return not monitor.behind and monitor.keeps_up and monitor.forecast_cache.is_current()


class TakeTurns:
    """Middleware that runs few costly reads at once, so that a crowd of them holds up no report.

    Requests with a key or a cookie have turns of their own.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._turns = {known: asyncio.Semaphore(_COSTLY_AT_ONCE) for known in (False, True)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") not in ("GET", "HEAD") or not _COSTLY.fullmatch(scope["path"]):
            return await self.app(scope, receive, send)
        known = any(name in (b"authorization", b"cookie") for name, _ in scope["headers"])
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        async with self._turns[known]:
            await self.app(scope, receive, keep)
        for message in messages:  # outside the turn, which a slow reader must not hold
            await send(message)
