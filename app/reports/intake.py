"""Taking in reported observations."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from app.errors import Fault, FieldError
from app.forecasts.cache import ForecastCache
from app.observations import logger_queries
from app.observations.bounds import impossible
from app.observations.storage.writing import Draft, Submission, Tally
from app.platform.database import Connection
from app.quality.checking import flags_on
from app.quality.flags import Flag
from app.reports.logged_days import changed_days
from app.runtime import Runtime
from app.science.loggers import Log
from app.science.readings import Readings
from app.science.stations import Station
from app.webhooks.corrections import announce_corrections

# A larger request is worked out before its transaction, so that it holds up no other.
_SMALL_VALUES = 1_000

# The forecasts of more stations than this are left to the jobs.
_MOST_REISSUED = 100


class Receipt(NamedTuple):
    tally: Tally
    flags: list[Flag]


@dataclass(frozen=True)
class _Request:
    readings: Readings
    source: str
    field_at: Callable[[int], str]
    answer: Future[Tally] = field(default_factory=Future)


class Intake:
    """Stores reports. Those that arrive together share a transaction, and its wait for the disk."""

    def __init__(self, forecast_cache: ForecastCache, on_stored: Callable[[], None]) -> None:
        self._forecast_cache = forecast_cache
        self._runtime = forecast_cache.runtime
        self._on_stored = on_stored
        self._waiting: deque[_Request] = deque()
        self._storing = False
        self._changed = threading.Condition()

    def store(self, readings: Readings, source: str, field: Callable[[int], str]) -> Tally:
        """Store all of a request or none. `field` names a value's place in it, for messages."""
        if not len(readings):
            return Tally()
        if len(readings) > _SMALL_VALUES:
            self._require_possible(readings, field)
            tally = load_record(self._runtime, readings, source)
        else:
            tally = self._store_with_others(_Request(readings, source, field))
        self._on_stored()
        return tally

    def report(self, readings: Readings, source: str, field: Callable[[int], str]) -> Receipt:
        """Store a request, check its values, and reissue its stations' forecasts."""
        return self._checked(self.store(readings, source, field), readings)

    def report_log(self, station: Station, log: Log, source: str) -> Receipt:
        """Keep a logger's readings, and report the rain days that they change."""
        if not len(log):
            return Receipt(Tally(), [])
        now, tally = self._runtime.clock(), Tally()
        with self._runtime.database.write() as connection:
            earlier = logger_queries.load(connection, station.id, log)
            logger_queries.save(connection, {station.id: log}, now)
            if len(readings := changed_days(station, earlier, log, now)):
                self._require_possible(readings, lambda row: f"{readings.day[row]}'s total")
                _commit(
                    self._runtime, connection, draft := _draft(connection, [(readings, source)])
                )
                tally = draft.tally()
        self._on_stored()
        return self._checked(tally, readings)

    def _checked(self, tally: Tally, readings: Readings) -> Receipt:
        with self._runtime.database.read() as connection:
            flags = flags_on(connection, self._runtime.view(connection), readings, stored=True)
        if 0 < len(ids := readings.station_ids()) <= _MOST_REISSUED:
            self._forecast_cache.reissue(ids)
        return Receipt(tally, flags)

    def rehearse(self, readings: Readings, field: Callable[[int], str]) -> Receipt:
        """Say what `report` would, and store nothing."""
        self._require_possible(readings, field)
        if not len(readings):
            return Receipt(Tally(), [])
        with self._runtime.database.read() as connection:
            tally = _draft(connection, [(readings, "")]).tally()
            return Receipt(tally, flags_on(connection, self._forecast_cache.view, readings))

    def _causes(self, readings: Readings) -> dict[int, str]:
        return impossible(readings, self._forecast_cache.view.register, self._runtime.clock())

    def _require_possible(self, readings: Readings, field: Callable[[int], str]) -> None:
        if causes := self._causes(readings):
            raise FieldError([Fault(field(row), causes[row]) for row in sorted(causes)])

    def _store_with_others(self, request: _Request) -> Tally:
        """Wait until another thread has stored the request, or else store all that are waiting."""
        with self._changed:
            self._waiting.append(request)
            self._changed.wait_for(lambda: request.answer.done() or not self._storing)
            if request.answer.done():
                return request.answer.result()
            self._storing = True
        try:
            self._store_waiting()
        finally:
            with self._changed:
                self._storing = False
                self._changed.notify_all()
        return request.answer.result()

    def _store_waiting(self) -> None:
        requests = self._take_waiting()
        answers: list[tuple[_Request, Tally]] = []
        try:
            turns = [
                kept for turn in _in_turns(requests) if (kept := self._refuse_impossible(turn))
            ]
            if not turns:
                return
            with self._runtime.database.write() as connection:
                for turn in turns:
                    draft = _draft(connection, [(each.readings, each.source) for each in turn])
                    _commit(self._runtime, connection, draft)
                    answers += [(request, draft.tally(n)) for n, request in enumerate(turn)]
        except Exception as error:  # those that came meanwhile would only meet it again
            for request in (*requests, *self._take_waiting()):
                if not request.answer.done():
                    request.answer.set_exception(error)
        else:
            for request, tally in answers:
                request.answer.set_result(tally)

    def _refuse_impossible(self, turn: list[_Request]) -> list[_Request]:
        """Answer the requests that hold an impossible value, and return the others."""
        # One check of them all costs no more than a check of one.
        if self._causes(Readings.join(request.readings for request in turn)):
            for request in turn:
                try:
                    self._require_possible(request.readings, request.field_at)
                except FieldError as error:
                    request.answer.set_exception(error)
        return [request for request in turn if not request.answer.done()]

    def _take_waiting(self) -> list[_Request]:
        return [self._waiting.popleft() for _ in range(len(self._waiting))]


def load_record(runtime: Runtime, readings: Readings, source: str) -> Tally:
    """Store many sound readings, whole or not at all."""
    with runtime.database.read() as connection:
        draft = _draft(connection, [(readings, source)])
    with runtime.database.write() as connection:
        _commit(runtime, connection, draft)
    return draft.tally()


def _commit(runtime: Runtime, connection: Connection, draft: Draft) -> None:
    draft.commit(connection, runtime.clock())
    announce_corrections(runtime, connection, draft.corrected)


def _draft(connection: Connection, parts: Sequence[tuple[Readings, str]]) -> Draft:
    """Work out what these readings and their sources would change. No two may share a station."""
    sources = [Submission(source, r.day.min().item(), r.day.max().item()) for r, source in parts]
    draft, places = Draft(connection, sources), np.arange(len(parts), dtype=np.int32)
    readings = Readings.join(each for each, _ in parts)
    draft.add(connection, readings, places.repeat([len(each) for each, _ in parts]))
    return draft


def _in_turns(requests: Sequence[_Request]) -> list[list[_Request]]:
    """Group requests so that each comes after every earlier one that shares a station with it."""
    turns: list[list[_Request]] = []
    next_free: dict[str, int] = {}
    for request in requests:
        ids = request.readings.station_ids()
        if (turn := max(next_free.get(id_, 0) for id_ in ids)) == len(turns):
            turns.append([])
        turns[turn].append(request)
        next_free |= dict.fromkeys(ids, turn + 1)
    return turns
