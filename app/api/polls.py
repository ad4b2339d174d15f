"""Answering polls from memory: no model, no query and no encoding."""

import asyncio
import hashlib
import re
import zlib
from enum import IntEnum, auto

from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.caching import Encoded
from app.api.formats import CSV, JSON, WRITERS, Format
from app.api.problems import explain
from app.api.sheets import as_csv
from app.core.errors import BrishtiError, ConflictError, UnavailableError
from app.forecasting.board import Board
from app.forecasting.desk import NO_MONTHLY_MODELS
from app.forecasting.document import with_members
from app.forecasting.month_documents import Outlook
from app.forecasting.month_items import outlook_body
from app.store.forecasts import Issued

_POLL = re.compile(r"/stations/([^/]+)/(forecast|dry-days)")


class Part(IntEnum):
    FORECAST = auto()
    MEMBERS = auto()  # the forecast, with them
    OUTLOOK = auto()
    OUTLOOK_CSV = auto()

    @property
    def media_type(self) -> str:
        return CSV if self is Part.OUTLOOK_CSV else JSON


_PLAIN = {"forecast": Part.FORECAST, "dry-days": Part.OUTLOOK}


class Polls:
    def __init__(self, board: Board) -> None:
        self.board = board
        self._stations: dict[tuple[str, Part], tuple[Issued, Encoded]] = {}
        self._networks: dict[tuple[Format, Part], tuple[object, Encoded]] = {}
        self._catching_up, self._encoding = asyncio.Lock(), asyncio.Lock()

    async def station(self, name: str, part: Part) -> Encoded:
        view = self.board.view
        station = view.register.find(name)
        issued = self.board.current(station.id)
        if issued is None:
            view.require_covered(station)
            await self.catch_up()
            self.board.view.require_covered(station)
            issued = self.board.forecasts[station.id]
        held = self._stations.get((station.id, part))
        if held is None or held[0] is not issued:
            status, body = issued.status, as_part(part, *issued[2:5])
            tag = f"{status.revision}-{status.digest}-{zlib.crc32(body):08x}"
            held = issued, Encoded.of(body, part.media_type, tag, status.modified_s)
            self._stations[station.id, part] = held
        return held[1]

    async def network(self, form: Format, part: Part) -> Encoded:
        if not self.board.is_current():
            await self.catch_up()
        async with self._encoding:  # so that a crowd of polls encodes a change once
            shown, held = self.board.forecasts, self._networks.get((form, part))
            if held is None or held[0] is not shown:
                encoded = await run_in_threadpool(self._encode, shown, form, part)
                held = self._networks[form, part] = shown, encoded
        return held[1]

    async def catch_up(self) -> None:
        """Just after a rollover, wait for the new forecasts rather than serve the old."""
        async with self._catching_up:
            if self.board.ticker.healthy and not self.board.is_current():
                await run_in_threadpool(self.board.refresh)
            if not self.board.is_current():
                raise UnavailableError("forecasts have expired, and cannot be issued again")

    def _encode(self, shown: dict[str, Issued], form: Format, part: Part) -> Encoded:
        bodies = [as_part(part, *shown[id_][2:5]) for id_ in sorted(shown)]
        body = WRITERS[form].write(bodies, self.board.view)
        modified_s = max((issued.status.modified_s for issued in shown.values()), default=0)
        tag = hashlib.sha256(body).hexdigest()[:20]
        # Two stations can change within a second, so only the tag tells versions apart.
        return Encoded.of(body, WRITERS[form].media_type, tag, modified_s, dated=False)


def as_part(part: Part, forecast: bytes, members: bytes, outlook: bytes | None) -> bytes:
    """What a poll asks for, from what was issued."""
    if part is Part.FORECAST:
        return forecast
    if part is Part.MEMBERS:
        return with_members(forecast, members)
    if outlook is None:
        raise ConflictError(NO_MONTHLY_MODELS)
    body = outlook_body(forecast, outlook)
    return as_csv(Outlook, body) if part is Part.OUTLOOK_CSV else body


class PollShortcut:
    """Middleware that answers plain polls ahead of the router, which would halve their rate.

    It only ever gives the answer that the route would give, and leaves the rest to it.
    """

    def __init__(self, app: ASGIApp, polls: Polls) -> None:
        self.app, self.polls = app, polls

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        plain = scope.get("method") == "GET" and not scope["query_string"]
        if plain and (match := _POLL.fullmatch(scope["path"])):
            try:
                encoded = await self.polls.station(match[1], _PLAIN[match[2]])
                answer = encoded.answer(Headers(scope=scope))
            except BrishtiError as error:
                answer = explain(error)
        await answer(scope, receive, send)
