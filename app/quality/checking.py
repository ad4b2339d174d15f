"""Flags on stored values, and on values that are about to be stored."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

import numpy as np

from app.observations import queries as observation_queries
from app.observations.merging import merge
from app.observations.reading import read_record
from app.observations.storage import blocks
from app.platform.database import Connection
from app.quality.days_off import folded_flags
from app.quality.flags import Flag
from app.quality.plain_checks import contradiction_flags, plain_flags
from app.quality.seasonal_checks import repeat_flags, seasonal_flags
from app.runtime import Runtime, View
from app.science.network import Places
from app.science.peers import Peers
from app.science.raindays import DAY
from app.science.reader import RecordReader, is_model_output
from app.science.readings import Readings, station_days
from app.science.repeats import MEMORY
from app.science.variables import CODES, NAMES, RAIN, SO_FAR, WEATHER

JUDGED = (RAIN, SO_FAR, *WEATHER)

# Bounds the memory of checking a long record, which is read for the whole network.
_STATION_DAYS_AT_ONCE, _FEWEST_DAYS, _MOST_DAYS = 1_200_000, 120, 1_200

_NOTHING = Readings.from_rows([])
_DAY_EXTREMES = ("temp_min_c", "temp_max_c")


def days_at_once(view: View) -> timedelta:
    days = _STATION_DAYS_AT_ONCE // max(len(view.forecaster.network.ids), 1)
    return timedelta(min(max(days, _FEWEST_DAYS), _MOST_DAYS))


def list_flags(runtime: Runtime, name: str | None, first: date, last: date) -> list[Flag]:
    """List the flags of one station, or of all."""
    with runtime.database.read() as connection:
        view = runtime.view(connection)
        ids = [view.register.find(name).id] if name else [s.id for s in view.register if s.active]
        span = observation_queries.days_between(connection, ids, first, last)
        return sorted(
            flag
            for start, end in (_stretches(*span, days_at_once(view)) if span else ())
            for flag in _flags(connection, view, ids, JUDGED, start, end, _NOTHING)
        )


def rain_flags(
    connection: Connection, view: View, ids: Sequence[str], first: date, last: date
) -> list[Flag]:
    return _flags(connection, view, ids, (RAIN, SO_FAR), first, last, _NOTHING)


def flags_on(
    connection: Connection,
    view: View,
    readings: Readings,
    since: np.datetime64 | None = None,
    *,
    stored: bool = False,
) -> list[Flag]:
    """Return the flags on the readings from `since` on, which may be `stored` or still to be."""
    readings, flags = readings[np.argsort(readings.day, kind="stable")], []
    start = 0 if since is None else int(np.searchsorted(readings.day, since))
    while start < len(readings):
        first = readings.day[start].item()
        earliest, end = np.searchsorted(
            readings.day, np.array([first - MEMORY, first + days_at_once(view)], "M8[D]")
        )
        part, last = readings[start:end], readings.day[end - 1].item()
        names = [NAMES[code] for code in np.unique(part.variable)]
        ids, coming = part.station_ids(), _NOTHING if stored else readings[earliest:end]
        if found := _flags(connection, view, ids, names, first, last, coming):
            cells = Readings.from_rows([(f.station, f.date, f.field, f.value) for f in found])
            given = np.isin(cells.keys(ids), part.keys(ids))
            flags += [flag for flag, wanted in zip(found, given, strict=True) if wanted]
        start = end
    return sorted(flags)


def _stretches(first: date, last: date, length: timedelta) -> Iterator[tuple[date, date]]:
    while first <= last:
        yield first, min(first + length - DAY, last)
        first += length


def _flags(
    connection: Connection,
    view: View,
    ids: Sequence[str],
    names: Sequence[str],
    first: date,
    last: date,
    coming: Readings,
) -> list[Flag]:
    """Check these stations' days as they will stand with the `coming` values."""
    network, variables = view.forecaster.network, (*view.manifest.variables, SO_FAR)
    unmodelled = [name for name in names if name in WEATHER and name not in variables]
    unmodelled += _DAY_EXTREMES * any(name in names for name in _DAY_EXTREMES)
    others, flags = (RAIN, *dict.fromkeys(unmodelled)), []
    if len(places := np.array([network.places[i] for i in ids if i in network.places], np.int64)):
        stored = view.record_cache.reader(connection, variables, first - MEMORY, last)
        reader = _with_coming(connection, stored, coming)
        seasonal = partial(seasonal_flags, network=network, places=places, first=first)
        flags += [flag for flag in seasonal(reader) if flag.field != SO_FAR]
        flags += _of_rain_so_far(reader, places, first, seasonal)
        flags += _plain(reader, network.peers, places, first)
    if len(places := _places(ids, outside := [station.id for station in view.uncovered])):
        stored = read_record(connection, outside, (RAIN, SO_FAR), first - MEMORY, last)
        reader = _with_coming(connection, stored, coming)
        flags += _plain(reader, view.uncovered_peers, places, first)
    if unmodelled:  # these checks need no other station
        stored = read_record(connection, ids, others, first - MEMORY, last)
        reader = _with_coming(connection, stored, coming)
        own = *repeat_flags(reader, first), *contradiction_flags(reader, first)
        flags += [flag for flag in own if flag.field != RAIN]
    # A value keeps its first flag.
    return list({flag[:3]: flag for flag in reversed(flags) if flag.field in names}.values())


def _places(ids: Sequence[str], among: Sequence[str]) -> Places:
    wanted = set(ids)
    return np.array([place for place, id_ in enumerate(among) if id_ in wanted], np.int64)


def _plain(reader: RecordReader, peers: Peers, places: Places, first: date) -> list[Flag]:
    check = partial(plain_flags, peers=peers, places=places, first=first)
    flags = check(reader) + _of_rain_so_far(reader, places, first, check)
    return flags + folded_flags(reader.at(places), first)


def _of_rain_so_far(
    reader: RecordReader, places: Places, first: date, check: Callable[[RecordReader], list[Flag]]
) -> list[Flag]:
    """Flag rain so far, on days without a total, where such a total would be flagged."""
    own, unfinished = reader.at(
        places, slice((first - reader.grid.first).days, None)
    ).so_far_as_rain()
    wet = np.argwhere(unfinished & (own.stored.rain > 0)).tolist()
    days = {(own.grid.station_ids[column], first + row * DAY) for row, column in wet}
    return [
        flag._replace(field=SO_FAR)
        for flag in (check(reader.so_far_as_rain()[0]) if days else ())
        if flag.check in ("range", "neighbours") and (flag.station, flag.date) in days
    ]


def _with_coming(connection: Connection, stored: RecordReader, coming: Readings) -> RecordReader:
    """Add the values that are about to be stored, and take out those that they will clear."""
    if not len(coming):
        return stored
    ids = stored.grid.station_ids
    # Model output is not checked, and leaves every reading as it is.
    coming = coming[(coming.station_places(ids) >= 0) & ~is_model_output(coming)]
    days = station_days(coming.keys(ids))
    rows = stored.grid.rows(coming.day).clip(0, len(stored.qualified) - 1)
    clearing = stored.qualified[rows, coming.station_places(ids)]
    clearing |= np.isin(days, days[coming.variable == CODES["trace"]])
    cleared = _NOTHING
    if clearing.any():
        batch = coming[clearing]
        batch = batch[np.unique(batch.keys(batch.station_ids()), return_index=True)[1]]
        present = blocks.decode(blocks.at(connection, blocks.keys_of(batch))).present
        cleared = merge(batch, present).cleared
    return replace(stored, grid=stored.grid.updated(Readings.join([cleared, coming])))
