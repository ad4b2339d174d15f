"""Answering polls from memory: no model, no query and no encoding."""

import asyncio
import hashlib
import re
import zlib

from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.caching import Encoded
from app.api.formats import JSON, WRITERS, Format
from app.api.problems import explain
from app.core.errors import BrishtiError, UnavailableError
from app.forecasting.board import Board
from app.forecasting.desk import why_uncovered
from app.forecasting.document import with_members
from app.store.forecasts import Issued

_POLL = re.compile(r"/stations/([^/]+)/forecast")


class Polls:
    def __init__(self, board: Board) -> None:
        self.board = board
        self._stations: dict[tuple[str, bool], tuple[Issued, Encoded]] = {}
        self._networks: dict[tuple[Format, bool], tuple[object, Encoded]] = {}
        self._catching_up, self._encoding = asyncio.Lock(), asyncio.Lock()

    async def station(self, name: str, members: bool = False) -> Encoded:
        view = self.board.view
        station = view.register.find(name)
        issued = self.board.current(station.id)
        if issued is None:
            view.require_covered(station)
            await self._catch_up()
            self.board.view.require_covered(station)
            issued = self.board.forecasts[station.id]
        held = self._stations.get((station.id, members))
        if held is None or held[0] is not issued:
            status, body = issued.status, _body(issued, members)
            tag = f"{status.revision}-{status.digest}-{zlib.crc32(body):08x}"
            held = issued, Encoded.of(body, JSON, tag, status.modified_s)
            self._stations[station.id, members] = held
        return held[1]

    async def network(self, form: Format, members: bool) -> Encoded:
        if not self.board.is_current():
            await self._catch_up()
        async with self._encoding:  # so that a crowd of polls encodes a change once
            shown, held = self.board.forecasts, self._networks.get((form, members))
            if held is None or held[0] is not shown:
                encoded = await run_in_threadpool(self._encode, shown, form, members)
                held = self._networks[form, members] = shown, encoded
        return held[1]

    async def _catch_up(self) -> None:
        """Just after a rollover, wait for the new forecasts rather than serve the old."""
        async with self._catching_up:
            if self.board.healthy and not self.board.is_current():
                await run_in_threadpool(self.board.refresh)
            if not self.board.is_current():
                raise UnavailableError("forecasts have expired, and cannot be issued again")

    def _encode(self, shown: dict[str, Issued], form: Format, members: bool) -> Encoded:
        view = self.board.view
        uncovered = {s.id: why_uncovered(s) for s in view.register if not view.covers(s)}
        body = WRITERS[form].write([_body(shown[id_], members) for id_ in sorted(shown)], uncovered)
        modified_s = max((issued.status.modified_s for issued in shown.values()), default=0)
        tag = hashlib.sha256(body).hexdigest()[:20]
        # Two stations can change within a second, so only the tag tells versions apart.
        return Encoded.of(body, WRITERS[form].media_type, tag, modified_s, dated=False)


def _body(issued: Issued, members: bool) -> bytes:
    return with_members(issued.body, issued.members) if members else issued.body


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
                answer = (await self.polls.station(match[1])).answer(Headers(scope=scope))
            except BrishtiError as error:
                answer = explain(error)
        await answer(scope, receive, send)
