"""Answering polls from memory: no model, no query and no encoding."""

import asyncio
import time
import zlib
from enum import IntEnum, auto

from fastapi.concurrency import run_in_threadpool

from app.api.caching import Encoded
from app.api.sheets import as_csv
from app.errors import UnavailableError
from app.forecasts.cache import ForecastCache
from app.forecasts.formats import CSV, JSON, WRITERS, Format
from app.forecasts.outage import held_over
from app.forecasts.queries import Issued
from app.forecasts.schemas import with_members
from app.outlooks.month_items import outlook_body
from app.outlooks.schemas import Outlook
from app.science.stations import Station

_ROLLOVER_WAIT_S = 5
_AGE_STEP_S = 5  # how often a held-over forecast is encoded again


class Content(IntEnum):
    FORECAST = auto()
    MEMBERS = auto()  # the forecast, with them
    OUTLOOK = auto()
    OUTLOOK_CSV = auto()

    @property
    def media_type(self) -> str:
        return CSV if self is Content.OUTLOOK_CSV else JSON


class Polls:
    def __init__(self, forecast_cache: ForecastCache) -> None:
        self.forecast_cache = forecast_cache
        self._stations: dict[tuple[str, Content], tuple[Issued, Encoded]] = {}
        self._networks: dict[tuple[Format, Content], tuple[object, Encoded]] = {}
        self._encoding = asyncio.Lock()
        self._held_over: tuple[int, dict[str, Issued]] = 0, {}

    async def station(self, name: str, part: Content) -> Encoded:
        station = self.forecast_cache.view.register.find(name)
        issued = None if self.forecast_cache.cut_off else self.forecast_cache.current(station.id)
        if issued is None:
            issued = await self.issued(station)
        held = self._stations.get((station.id, part))
        if held is None or held[0] is not issued:
            current = issued is self.forecast_cache.forecasts.get(station.id)
            status, body = issued.status, as_part(part, *issued[2:5])
            tag = f"{status.revision}-{status.digest}-{zlib.crc32(body):08x}"
            held = issued, Encoded.of(body, part.media_type, tag, status.modified_s, dated=current)
            self._stations[station.id, part] = held
        return held[1]

    async def network(self, form: Format, part: Content) -> Encoded:
        shown = await self.shown()
        async with self._encoding:  # so that a crowd of polls encodes a change once
            held = self._networks.get((form, part))
            if held is None or held[0] is not shown:
                encoded = await run_in_threadpool(self._encode, shown, form, part)
                held = self._networks[form, part] = shown, encoded
        return held[1]

    async def issued(self, station: Station) -> Issued:
        self.forecast_cache.view.require_covered(station)
        shown = await self.shown(station.id)
        self.forecast_cache.view.require_covered(station)
        if station.id not in shown:
            raise UnavailableError(f"{station.id} has no forecast, and none can be issued")
        return shown[station.id]

    async def shown(self, station_id: str | None = None) -> dict[str, Issued]:
        """Return the forecasts once all are current, or this station's. Failing that, the last."""
        forecast_cache, deadline_s = self.forecast_cache, time.monotonic() + _ROLLOVER_WAIT_S
        while not forecast_cache.cut_off:
            if forecast_cache.current(station_id) if station_id else forecast_cache.is_current():
                return forecast_cache.forecasts
            if time.monotonic() > deadline_s:
                break
            await asyncio.sleep(0.02)
        now = forecast_cache.runtime.clock()
        if self._held_over[0] != (turn := int(now.timestamp()) // _AGE_STEP_S):
            aged = (
                (id_, held_over(issued, now)) for id_, issued in forecast_cache.forecasts.items()
            )
            self._held_over = turn, {id_: issued for id_, issued in aged if issued}
        if not self._held_over[1]:
            raise UnavailableError("forecasts have expired, and cannot be issued again")
        return self._held_over[1]

    def _encode(self, shown: dict[str, Issued], form: Format, part: Content) -> Encoded:
        bodies = [as_part(part, *shown[id_][2:5]) for id_ in sorted(shown)]
        body = WRITERS[form].write(bodies, self.forecast_cache.view)
        modified_s = max((issued.status.modified_s for issued in shown.values()), default=0)
        return Encoded.by_content(body, WRITERS[form].media_type, modified_s)


def as_part(part: Content, forecast: bytes, members: bytes, outlook: bytes) -> bytes:
    """Return the part of an issued forecast that a poll asks for."""
    if part is Content.FORECAST:
        return forecast
    if part is Content.MEMBERS:
        return with_members(forecast, members)
    body = outlook_body(forecast, outlook)
    return as_csv(Outlook, body) if part is Content.OUTLOOK_CSV else body
