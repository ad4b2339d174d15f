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
from app.store import given, imports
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
_OWN = submissions.update().where(submissions.c.id.in_(sa.bindparam("ids")))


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
    """Stores one request, or one import's files, in the caller's transaction."""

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
        self._ids: list[int] = []
        self._changed = False
        self.tally = Tally()

    @property
    def import_id(self) -> int | None:
        """The import's id, once it has changed something."""
        return self._ids[0] if self._importing and self._changed else None

    def save(
        self, readings: Readings, source: NDArray[np.int32]
    ) -> tuple[NDArray[np.int8], Floats]:
        """Return each value's outcome, and what was stored in its place. Repeats must agree.

        `source` gives each value's place in `sources`. A station's values must come in one call.
        """
        keys, order = np.unique(readings.keys(readings.station_ids()), return_index=True)
        outcome, before = np.zeros(len(readings), np.int8), np.full(len(readings), np.nan)
        keep_corrections = self._importing and not self._overwrite
        for part in _whole_stations(readings.station[order]):
            batch = readings[rows := order[part]]
            result = merged(self._connection, batch, keep_corrections=keep_corrections)
            outcome[rows], before[rows] = result.outcome, result.before
            _, days = np.unique(station_days(keys[part]), return_index=True)
            by_day = np.maximum.reduceat(result.outcome, days)
            for each, count in zip(Outcome, np.bincount(by_day).tolist(), strict=False):
                vars(self.tally)[each.name.lower()] += count
            if not self._dry_run:
                self._store(batch, result, source[rows])
        return outcome, before

    def _store(self, batch: Readings, result: Merge, source: NDArray[np.int32]) -> None:
        connection, changes = self._connection, bool((result.outcome >= Outcome.STORED).any())
        # A report that changes nothing can only come to matter when an import is undone.
        if not (changes or self._importing or given.overlaps_an_import(connection, batch)):
            return
        if not self._ids:
            self._submit(changed=changes)
        elif changes and not self._changed:
            connection.execute(_OWN.values(changed=True), {"ids": self._ids})
        self._changed |= changes
        submission_ids = np.array(self._ids)[source]
        given.save(connection, batch, submission_ids)
        write(connection, batch, result, submission_ids)

    def _submit(self, *, changed: bool) -> None:
        about = {"received_at": self._now, "overwrite": self._overwrite, "changed": changed}
        entries = (source._asdict() | about for source in self._sources)
        self._ids = [self._connection.execute(_SUBMIT, entry).scalar_one() for entry in entries]
        if self._importing:
            self._connection.execute(_OWN.values(import_id=self._ids[0]), {"ids": self._ids})


def merged(connection: sa.Connection, batch: Readings, *, keep_corrections: bool) -> Merge:
    """Work out what sorted values would do to the store. Nothing is written."""
    stored, protected = stored_like(connection, batch), _NOTHING
    if len(stored) and keep_corrections:
        protected = imports.corrected_by_hand(connection, batch.station_ids())
    return merge(batch, stored, protected)


def write(
    connection: sa.Connection, batch: Readings, result: Merge, submission_ids: NDArray[np.int64]
) -> None:
    """Carry out a merge. `submission_ids` has an entry for each value of the batch."""
    _insert(connection, batch[result.inserts], submission_ids[result.inserts])
    _correct(connection, batch[result.updates], submission_ids[result.updates])
    _correct(connection, result.cleared, submission_ids[result.cleared_by])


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


def _insert(connection: sa.Connection, new: Readings, submission_ids: NDArray[np.int64]) -> None:
    if len(new):
        as_text = cache(date.isoformat)
        pairs = zip(new.rows(), submission_ids.tolist(), strict=True)
        rows = ((id_, as_text(day), name, value, by) for (id_, day, name, value), by in pairs)
        bulk_insert(connection, observations, rows)


def _correct(connection: sa.Connection, new: Readings, submission_ids: NDArray[np.int64]) -> None:
    if len(new):
        rows = list(zip(new.rows(), submission_ids.tolist(), strict=True))
        places = [{"id": id_, "on": day, "name": name} for (id_, day, name, _), _ in rows]
        connection.execute(_KEEP_EARLIER, places)
        values = [at | {"to": r[3], "by": by} for at, (r, by) in zip(places, rows, strict=True)]
        connection.execute(_CORRECT, values)


def _whole_stations(ids: NDArray[np.object_]) -> Iterator[slice]:
    """Cut sorted values into batches, between stations."""
    cuts = [0]
    for start in (np.flatnonzero(ids[1:] != ids[:-1]) + 1).tolist():
        if start - cuts[-1] >= _BATCH_VALUES:
            cuts.append(start)
    return (slice(a, b) for a, b in pairwise([*cuts, len(ids)]) if a < b)
