"""Flags on stored values, and reviewers' verdicts on them."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from app.core.errors import ConflictError, NotFoundError
from app.core.flags import Flag, find_flags, find_so_far_flags
from app.core.raindays import DAY
from app.core.readings import Readings
from app.core.repeats import MEMORY
from app.core.screening import Verdict
from app.core.variables import NAMES, RAIN, SO_FAR, WEATHER
from app.forecasting.desk import Desk, View
from app.forecasting.issue import issue
from app.store import forecasts, observations, verdicts, watches
from app.store.database import Connection
from app.store.forecasts import Issued

JUDGED = (RAIN, SO_FAR, *WEATHER)

# Bounds the memory of checking a long record.
DAYS_AT_ONCE = timedelta(days=1_200)
_NOTHING = Readings.from_rows([])


class Decision(NamedTuple):
    date: date
    field: str
    verdict: Verdict
    value: float | None  # that the reviewer saw
    reason: str | None


def list_flags(desk: Desk, name: str | None, first: date, last: date) -> list[Flag]:
    """Of one station, or of all."""
    with desk.database.read() as connection:
        view = desk.view(connection)
        ids = [view.register.find(name).id] if name else view.forecaster.network.ids
        held = observations.days_between(connection, ids, first, last)
        return sorted(
            flag
            for start, end in (_stretches(*held) if held else ())
            for flag in _flags(connection, view, ids, JUDGED, start, end, _NOTHING)
        )


def rain_flags(
    connection: Connection, view: View, ids: Sequence[str], first: date, last: date
) -> list[Flag]:
    return _flags(connection, view, ids, (RAIN, SO_FAR), first, last, _NOTHING)


def flags_on(
    connection: Connection, view: View, readings: Readings, since: np.datetime64 | None = None
) -> list[Flag]:
    """Those that the readings from `since` on will have once stored. Call it before writing."""
    readings, flags = readings[np.argsort(readings.day, kind="stable")], []
    start = 0 if since is None else int(np.searchsorted(readings.day, since))
    while start < len(readings):
        first = readings.day[start].item()
        earliest, end = np.searchsorted(
            readings.day, np.array([first - MEMORY, first + DAYS_AT_ONCE], "M8[D]")
        )
        part, last = readings[start:end], readings.day[end - 1].item()
        names = [NAMES[code] for code in np.unique(part.variable)]
        ids, coming = part.station_ids(), readings[earliest:end]
        if found := _flags(connection, view, ids, names, first, last, coming):
            cells = Readings.from_rows([(f.station, f.date, f.field, f.value) for f in found])
            given = np.isin(cells.keys(ids), part.keys(ids))
            flags += [flag for flag, wanted in zip(found, given, strict=True) if wanted]
        start = end
    return sorted(flags)


def judge(desk: Desk, name: str, decisions: Sequence[Decision], source: str) -> list[Issued]:
    """Store all of the decisions or none, and reissue the station in the same transaction."""
    with desk.database.write() as connection:
        view, now = desk.view(connection), desk.clock()
        id_, network = view.register.find(name).id, view.forecaster.network
        if not decisions:
            return []
        days = [decision.date for decision in decisions]
        values, rulings = stored_values(connection, id_, min(days), max(days)), []
        for day, field, verdict, seen, reason in decisions:
            if (value := values.get((day, field))) is None:
                raise NotFoundError(f"{id_} has no {field} on {day}")
            if seen is not None and np.float32(seen) != np.float32(value):
                raise ConflictError(f"{id_}'s {field} on {day} is now {value:g}, not {seen:g}")
            rulings.append(verdicts.Ruling(id_, day, field, value, verdict, reason, source, now))
        verdicts.save(connection, rulings)
        watches.wake(connection, [id_])
        if id_ not in network.places:
            return []
        forecasts.outdate(connection, network.around([id_]))
        return issue(desk, connection, view, view.live.read(connection, now), [id_], now)


def stored_values(
    connection: Connection, station_id: str, first: date, last: date
) -> dict[tuple[date, str], float]:
    """By day and field. A trace without an amount stands as no rain, as forecasts take it."""
    rows = observations.load(connection, [station_id], first, last).rows()
    values = {(day, field): value for _, day, field, value in rows if value is not None}
    traces = (day for (day, field), value in values.items() if field == "trace" and value)
    return {(day, RAIN): 0.0 for day in traces} | values


def _stretches(first: date, last: date) -> Iterator[tuple[date, date]]:
    while first <= last:
        yield first, min(first + DAYS_AT_ONCE - DAY, last)
        first += DAYS_AT_ONCE


def _flags(
    connection: Connection,
    view: View,
    ids: Sequence[str],
    names: Sequence[str],
    first: date,
    last: date,
    coming: Readings,
) -> list[Flag]:
    network, modelled = view.forecaster.network, view.manifest.variables
    places = np.array([network.places[id_] for id_ in ids if id_ in network.places], np.int64)
    if not len(places):
        return []
    weather = [name for name in names if name in WEATHER]
    variables = list(dict.fromkeys([*modelled, *weather])) if weather else [RAIN]
    record = view.held.read(connection, variables, first - MEMORY, last).updated(coming).record()
    judged = verdicts.standing(connection, first, last)
    flags = find_flags(record, network, places, first, judged)
    if SO_FAR in names:
        stored = observations.load_named(connection, network.ids, [SO_FAR], first, last)
        if len(so_far := Readings.join([stored, coming])):
            flags += find_so_far_flags(record, so_far, network, places, first, judged)
    return flags
