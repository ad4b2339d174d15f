"""The network's last months in memory, so that a report need not read them again."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.models.forecaster import SCREENED_LOOKBACK
from app.observations import queries, verdict_queries
from app.observations.reading import read_record
from app.observations.storage import blocks
from app.platform import state
from app.platform.database import Connection
from app.platform.state import Tokens
from app.science.raindays import DAY, Clock
from app.science.reader import RecordReader, Reports
from app.science.record import Grid, Record
from app.science.repeats import Lags, repeats
from app.science.routing import CLASS_EDGES_MM
from app.science.screening import Verdicts
from app.science.variables import RAIN_QUALIFIERS, SO_FAR

# A station's last rain day may lie this far from UTC's date.
_ZONE_SLACK = timedelta(days=3)

# Bounds the memory of screening a large network.
_STATIONS_AT_ONCE = 500


class Snapshot(NamedTuple):
    """The screened record that live forecasts are made from. It never changes."""

    reports: Reports
    inputs: int  # it holds every change to the store up to this one
    lowered_at: int  # forecasts from before this change may stand on heavy rain that is gone


class RecordCache:
    """The recent record. Only the stations that have changed are read and screened again."""

    def __init__(
        self, ids: Sequence[str], variables: Sequence[str], lookback: timedelta, clock: Clock
    ) -> None:
        self._ids, self._places = ids, {id_: place for place, id_ in enumerate(ids)}
        self._model_variables, self._variables = variables, (*variables, SO_FAR)
        self._lookback, self._clock = lookback, clock
        self._updating = threading.Lock()
        self._grid: Grid | None = None  # changed in place
        self._lags: Lags = np.zeros(0, np.int16)
        self._verdicts = Verdicts.none()
        self._seen: Tokens | None = None
        self._unread: set[str] = set()
        self._snapshot: Snapshot | None = None

    def take_over(self, old: "RecordCache") -> None:
        """Start from another's values, so that adding a station does not have all read again."""
        with old._updating:
            if old._grid is None or old._variables != self._variables or not old._ids:
                return
            columns = np.array([old._places.get(id_, 0) for id_ in self._ids], np.int64)
            values = old._grid.values.take(columns, axis=-1)
            self._grid = replace(old._grid, station_ids=self._ids, values=values)
            self._lags = old._lags.take(columns, axis=-1)
            self._verdicts, self._seen = old._verdicts, old._seen
            self._unread = (self._places.keys() - old._places.keys()) | old._unread

    def snapshot(self, connection: Connection, tokens: Tokens) -> Snapshot:
        with self._updating:
            self._update(connection, tokens)
            assert self._snapshot
            return self._snapshot

    def reader(
        self, connection: Connection, variables: Sequence[str], first: date, last: date
    ) -> RecordReader:
        """Return a reader of the whole network, from memory where that has these days."""
        start, end = self._days()
        if not (start <= first <= last <= end and set(variables) <= set(self._variables)):
            return read_record(connection, self._ids, variables, first, last)
        with self._updating:
            self._update(connection, state.tokens(connection))
            assert self._grid
            return self._read(self._grid, variables, first, last)

    def _days(self) -> tuple[date, date]:
        """Return the first and last day to keep. They span whole blocks, and so seldom move."""
        today = self._clock().date()
        first = blocks.number_of(today - SCREENED_LOOKBACK - _ZONE_SLACK)
        last = blocks.number_of(today + _ZONE_SLACK)
        return blocks.first_day_of(first), blocks.first_day_of(last + 1) - DAY

    def _read(self, grid: Grid, variables: Sequence[str], first: date, last: date) -> RecordReader:
        values = grid.values[:, (first - grid.first).days : (last - grid.first).days + 1]
        if tuple(variables) != self._variables:
            names = *self._variables, *RAIN_QUALIFIERS
            values = values[[names.index(name) for name in (*variables, *RAIN_QUALIFIERS)]]
        return RecordReader(Grid(first, variables, grid.station_ids, values), self._verdicts)

    def _update(self, connection: Connection, tokens: Tokens) -> None:
        grid, seen, (first, last) = self._grid, self._seen, self._days()
        changed, before = self._unread & self._places.keys(), self._snapshot
        if grid is None or seen is None or (grid.first, grid.last) != (first, last):
            grid, seen, before = Grid.empty(self._variables, self._ids, first, last), None, None
            self._lags = np.zeros((len(self._model_variables), *grid.values.shape[1:]), np.int16)
            changed = set(self._ids)
        elif tokens.changes > seen.changes:
            numbers = range(blocks.number_of(first), blocks.number_of(last) + 1)
            written = blocks.changed_since(connection, seen.changes)
            changed |= {id_ for id_, number in written if number in numbers and id_ in self._places}
        else:
            tokens = seen  # another thread has been here since the caller read them
        if seen is None or seen.verdicts != tokens.verdicts:
            earlier, self._verdicts = (
                self._verdicts,
                verdict_queries.standing(connection, first, last),
            )
            judged = (earlier.accepted, earlier.rejected, *vars(self._verdicts).values())
            changed |= {id_ for each in judged for id_ in each.station_ids() if id_ in self._places}
        places = np.array(sorted(map(self._places.__getitem__, changed)), np.int64)
        for start in range(0, len(places), _STATIONS_AT_ONCE):
            self._load(connection, grid, places[start : start + _STATIONS_AT_ONCE])
        self._snapshot = self._next_snapshot(before, grid, places, tokens.changes)
        self._grid, self._seen, self._unread = grid, tokens, set()

    def _load(self, connection: Connection, grid: Grid, places: NDArray[np.int64]) -> None:
        ids, days = [self._ids[place] for place in places.tolist()], (grid.first, grid.last)
        theirs = queries.load_grid(connection, ids, self._variables, *days)
        grid.values[..., places] = theirs.values
        reader = self._read(theirs, self._model_variables, *days)
        self._lags[..., places] = repeats(reader.observed(rejected=True))

    def _next_snapshot(
        self, before: Snapshot | None, grid: Grid, changed: NDArray[np.int64], inputs: int
    ) -> Snapshot:
        last = min(self._clock().date() + _ZONE_SLACK, grid.last)
        first = max(last - self._lookback - 2 * _ZONE_SLACK, grid.first)

        def screened(places: NDArray[np.int64]) -> Reports:
            rows = slice((first - grid.first).days, (last - grid.first).days + 1)
            recent = Grid(first, grid.variables, self._ids, grid.values[:, rows]).at(places)
            reader = self._read(recent, self._model_variables, first, last)
            return reader.for_forecast(self._lags[:, rows][..., places])

        if before is None or before.reports.usable.last != last:
            return Snapshot(screened(np.arange(len(self._ids))), inputs, inputs)
        if not len(changed):
            return before._replace(inputs=inputs)
        old, new = before.reports, screened(changed)
        was_mm = old.usable.rain[:, changed]
        lowered = ((was_mm >= CLASS_EDGES_MM[-1]) & ~(new.usable.rain >= was_mm)).any()
        reports = Reports(
            replace(old.usable, values=_with_columns(old.usable, changed, new.usable)),
            replace(old.gauges, values=_with_columns(old.gauges, changed, new.gauges)),
            _model_output(old, changed, new),
        )
        return Snapshot(reports, inputs, inputs if lowered else before.lowered_at)


def _with_columns(whole: Record, places: NDArray[np.int64], part: Record) -> NDArray[np.float32]:
    values = whole.values.copy()
    values[..., places] = part.values
    return values


def _model_output(old: Reports, places: NDArray[np.int64], new: Reports) -> Record | None:
    if old.model_output is None and new.model_output is None:
        return None
    values = old.model_output.values.copy() if old.model_output else old.usable.values + np.nan
    values[..., places] = new.model_output.values if new.model_output else np.nan
    return replace(old.usable, values=values)
