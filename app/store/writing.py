"""Storing observed values, each with its source and whatever it replaced."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from app.core.distribution import Floats
from app.core.merging import Merge, Outcome, merge
from app.core.readings import Readings, station_days
from app.store import imports
from app.store.dialects import bulk_insert
from app.store.observations import stored_like
from app.store.tables import earlier_values, observations, submissions

_BATCH_VALUES = 20_000
_NOTHING = Readings.from_rows([])

_station, _day, _variable, *_ = observations.c
_ONE_VALUE = sa.and_(
    _station == sa.bindparam("id"), _day == sa.bindparam("on"), _variable == sa.bindparam("name")
)
_KEEP_EARLIER = earlier_values.insert().from_select(
    observations.c.keys(), observations.select().where(_ONE_VALUE)
)
_CORRECT = (
    observations.update()
    .where(_ONE_VALUE)
    .values(value=sa.bindparam("to"), submission_id=sa.bindparam("by"))
)
_SUBMIT = submissions.insert().returning(submissions.c.id)


@dataclass
class Tally:
    """Observations, each one station's day, by `Outcome`."""

    unchanged: int = 0
    kept: int = 0
    stored: int = 0
    corrected: int = 0


class Submission(NamedTuple):
    source: str
    first_day: date
    last_day: date


class Writer:
    """For one transaction. A submission is recorded only once it changes something."""

    def __init__(
        self,
        connection: sa.Connection,
        sources: Sequence[Submission],
        now: datetime,
        *,
        importing: bool = False,
        overwrite: bool = False,
        dry_run: bool = False,
    ) -> None:
        self._connection, self._sources, self._now = connection, sources, now
        self._importing, self._overwrite, self._dry_run = importing, overwrite, dry_run
        self._ids = np.zeros(len(sources), np.int64)
        self.import_id: int | None = None
        self.tally = Tally()

    def save(
        self, readings: Readings, source: NDArray[np.int32]
    ) -> tuple[NDArray[np.int8], Floats]:
        """Each value's outcome, and what was stored in its place. Repeats must agree.

        `source` gives each value's place in `sources`. A day's values must come in one call.
        """
        keys, order = np.unique(readings.keys(readings.station_ids()), return_index=True)
        outcome, before = np.zeros(len(readings), np.int8), np.full(len(readings), np.nan)
        for part in _whole_stations(readings.station[order]):
            rows = order[part]
            merged = self._merge(batch := readings[rows])
            outcome[rows], before[rows] = merged.outcome, merged.before
            _, days = np.unique(station_days(keys[part]), return_index=True)
            by_day = np.maximum.reduceat(merged.outcome, days)
            for each, count in zip(Outcome, np.bincount(by_day).tolist(), strict=False):
                vars(self.tally)[each.name.lower()] += count
            if not self._dry_run:
                self._insert(batch[merged.inserts], source[rows[merged.inserts]])
                self._correct(batch[merged.updates], source[rows[merged.updates]])
                self._correct(merged.cleared, source[rows[merged.cleared_by]])
        return outcome, before

    def _merge(self, batch: Readings) -> Merge:
        stored, protected, claimed = stored_like(self._connection, batch), _NOTHING, _NOTHING
        if len(stored) and not self._importing:
            claimed = stored_like(self._connection, batch, imported=True)
        elif len(stored) and not self._overwrite:
            protected = imports.corrected_by_hand(self._connection, batch.station_ids())
        return merge(batch, stored, protected, claimed)

    def _submissions(self, source: NDArray[np.int32]) -> list[int]:
        for place in np.unique(source[self._ids[source] == 0]).tolist():
            entry = self._sources[place]._asdict() | {"received_at": self._now}
            self._ids[place] = id_ = self._connection.execute(_SUBMIT, entry).scalar_one()
            if self._importing:
                self.import_id = self.import_id or id_
                imports.add(self._connection, self.import_id, id_)
        ids: list[int] = self._ids[source].tolist()
        return ids

    def _insert(self, readings: Readings, source: NDArray[np.int32]) -> None:
        if len(readings):
            as_text, given = cache(date.isoformat), readings.rows()
            pairs = zip(given, self._submissions(source), strict=True)
            rows = ((s, as_text(day), name, value, by) for (s, day, name, value), by in pairs)
            bulk_insert(self._connection, observations, rows)

    def _correct(self, readings: Readings, source: NDArray[np.int32]) -> None:
        if len(readings):
            rows = list(zip(readings.rows(), self._submissions(source), strict=True))
            places = [{"id": id_, "on": day, "name": name} for (id_, day, name, _), _ in rows]
            self._connection.execute(_KEEP_EARLIER, places)
            values = [at | {"to": r[3], "by": by} for at, (r, by) in zip(places, rows, strict=True)]
            self._connection.execute(_CORRECT, values)


def save(
    connection: sa.Connection,
    readings: Readings,
    source: str,
    now: datetime,
    *,
    dry_run: bool = False,
) -> Tally:
    """Values that come from no file."""
    if not len(readings):
        return Tally()
    submission = Submission(source, readings.day.min().item(), readings.day.max().item())
    writer = Writer(connection, [submission], now, dry_run=dry_run)
    writer.save(readings, np.zeros(len(readings), np.int32))
    return writer.tally


def _whole_stations(ids: NDArray[np.object_]) -> Iterator[slice]:
    """Cut sorted values into batches, between stations."""
    cuts = [0]
    for start in (np.flatnonzero(ids[1:] != ids[:-1]) + 1).tolist():
        if start - cuts[-1] >= _BATCH_VALUES:
            cuts.append(start)
    return (slice(a, b) for a, b in pairwise([*cuts, len(ids)]) if a < b)
