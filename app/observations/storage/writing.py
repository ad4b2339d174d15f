"""Storing observed values, each with its source and whatever it replaced.

The work is done in a `Draft`, which needs no lock. Its commit is short.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from app.observations.merging import Merge, Outcome, merge, speaks_of
from app.observations.storage import blocks, given
from app.observations.storage.blocks import PENDING_ID, Encoded, Key, Route, Versions
from app.platform import job_queue, state
from app.platform.job_queue import Kind
from app.platform.tables import submissions
from app.science.distribution import Floats
from app.science.reader import is_model_output
from app.science.readings import Readings, station_days
from app.science.variables import CODES, MODELLED

_BATCH_VALUES = 20_000
_NOTHING = Readings.from_rows([])

_SUBMIT = submissions.insert().returning(submissions.c.id, sort_by_parameter_order=True)


@dataclass
class Tally:
    """Counts of observations, each one station's day, by `Outcome`."""

    unchanged: int = 0
    kept: int = 0
    stored: int = 0
    corrected: int = 0


class Submission(NamedTuple):
    source: str
    first_day: date | None
    last_day: date | None
    relayed: bool = False


class Draft:
    """The changes that some requests, or one import's files, would make to the record."""

    def __init__(
        self,
        connection: sa.Connection,
        sources: Sequence[Submission],
        *,
        importing: bool = False,
        overwrite: bool = False,
    ) -> None:
        self._sources, self._importing, self._overwrite = sources, importing, overwrite
        posted_or_imported = Route.IMPORTED if importing else Route.POSTED
        routes = [Route.RELAYED if each.relayed else posted_or_imported for each in sources]
        self._routes, self._seen = np.array(routes, np.uint8), state.tokens(connection)
        self.import_id: int | None = None  # once it is committed, even if it changed nothing
        self.corrected: dict[str, tuple[date, date]] = {}  # each station's first and last such day
        self._blocks: dict[Key, Encoded] = {}
        self._given: list[given.Encoded] = []
        self._days = np.zeros((len(sources), len(Outcome)), np.int64)
        self._changes = np.zeros(len(sources), bool)

    @property
    def changed(self) -> bool:
        return bool(self._changes.any())

    def tally(self, source: int | None = None) -> Tally:
        """Count the days of one source, or of all."""
        return Tally(*(self._days.sum(axis=0) if source is None else self._days[source]).tolist())

    def add(
        self, connection: sa.Connection, readings: Readings, source: NDArray[np.int32]
    ) -> tuple[NDArray[np.int8], Floats]:
        """Return each value's outcome, and what was stored in its place. Repeats must agree.

        `source` gives each value's place in `sources`. A station's values must come in one call.
        """
        keys, order = np.unique(readings.keys(readings.station_ids()), return_index=True)
        outcome, before = np.zeros(len(readings), np.int8), np.full(len(readings), np.nan)
        for part in _whole_stations(readings.station[order]):
            rows = order[part]
            batch, sources = readings[rows], source[rows].astype(np.int64)
            merged = self._apply(connection, batch, sources)
            outcome[rows], before[rows] = merged.outcome, merged.before
            _, days = np.unique(station_days(keys[part]), return_index=True)
            np.add.at(self._days, (sources[days], np.maximum.reduceat(merged.outcome, days)), 1)
            replacing = batch[merged.outcome == Outcome.CORRECTED]
            for id_ in replacing.station_ids():
                its = replacing.day[replacing.station == id_]
                self.corrected[id_] = its.min().item(), its.max().item()
            self._given += given.encode(batch, sources)
        return outcome, before

    def commit(self, connection: sa.Connection, now: datetime) -> int | None:
        """Store it, in a write transaction. Return the import's id, if it changed anything."""
        tokens = state.tokens(connection)
        state.require_same_store(tokens, self._seen)
        if tokens.changes != self._seen.changes:
            self._redo(connection, blocks.changed_since(connection, self._seen.changes))
        changed = self.changed
        if not self._given:
            return None
        # A report that changes nothing can only come to matter when an import is undone.
        if not (changed or self._importing or given.overlaps_an_import(connection, self._given)):
            return None
        about = {"received_at": now, "overwrite": self._overwrite}
        entries = [
            source._asdict() | about | {"changed": changed if self._importing else changes}
            for source, changes in zip(self._sources, self._changes.tolist(), strict=True)
        ]
        ids = connection.scalars(_SUBMIT, entries).all()
        if self._importing:
            parts = submissions.update().where(submissions.c.id.in_(ids))
            connection.execute(parts.values(import_id=ids[0]))
            self.import_id = ids[0]
        given.save(connection, self._given, ids)
        if changed:
            job_queue.ask(connection, Kind.REPORT, list({each.station_id for each in self._given}))
        blocks.save(connection, self._blocks, state.count_change(connection), ids)
        return ids[0] if self._importing and changed else None

    def _apply(
        self, connection: sa.Connection, batch: Readings, sources: NDArray[np.int64]
    ) -> Merge:
        keys = blocks.keys_of(batch)
        versions, merged = applied(
            blocks.decode(blocks.at(connection, keys)),
            batch,
            PENDING_ID + sources,
            self._routes[sources],
            keep_better=self._importing and not self._overwrite,
        )
        self._blocks |= blocks.encode(versions, keys)
        self._changes[sources[merged.outcome >= Outcome.STORED]] = True
        return merged

    def _redo(self, connection: sa.Connection, written_meanwhile: set[Key]) -> None:
        """Work out again the blocks that others have changed. The counts stay the first ones."""
        overtaken = written_meanwhile & self._blocks.keys()
        for station_id in {id_ for id_, _ in overtaken}:
            parts = [each for each in self._given if each.station_id == station_id]
            values = [given.decode(station_id, each.body) for each in parts]
            sources = np.repeat([each.source for each in parts], [*map(len, values)])
            readings = Readings.join(values)
            numbers = [number for id_, number in overtaken if id_ == station_id]
            rows = np.argsort(readings.keys([station_id]))
            rows = rows[np.isin(blocks.numbers_of(readings.day[rows]), numbers)]
            self._apply(connection, readings[rows], sources[rows])


def applied(
    versions: Versions,
    batch: Readings,
    submission_ids: NDArray[np.int64],
    routes: NDArray[np.uint8],
    *,
    keep_better: bool,
) -> tuple[Versions, Merge]:
    """Return the versions with a sorted batch merged in. It has a submission for each value.

    With `keep_better`, nothing replaces a correction made by hand, nor a relay a gauge's own.
    """
    nearby = np.flatnonzero(np.isin(versions.readings.day, batch.day))
    stored, relayed, yielding = versions[nearby], routes == Route.RELAYED, None
    if keep_better:
        yielding = speaks_of(batch, _corrected_by_hand(stored))
        if relayed.any():
            yielding |= relayed & speaks_of(batch, _gauges_own(stored))
    merged = merge(batch, stored.present, yielding, gaps=bool(routes.any()))
    written, ids = merged.inserts | merged.updates, batch.station_ids()
    # A gauge that bears out a relay's value takes it over, so that no relay can then change it.
    relays = stored.readings[~stored.replaced & (stored.route == Route.RELAYED)]
    if len(relays):
        same = (batch.value == merged.before) & (merged.outcome != Outcome.KEPT)
        written |= same & ~relayed & np.isin(batch.keys(ids), relays.keys(ids))
    new = Readings.join([batch[written], merged.cleared])
    replaced = versions.replaced.copy()
    if (written & ~merged.inserts).any() or len(merged.cleared):
        replaced[nearby] |= np.isin(stored.readings.keys(ids), new.keys(ids))
    by = np.concatenate([np.flatnonzero(written), merged.cleared_by])
    added = Versions(new, submission_ids[by], routes[by], np.zeros(len(new), bool))
    return Versions.join(replace(versions, replaced=replaced), added), merged


def _gauges_own(versions: Versions) -> Readings:
    present = versions[~versions.replaced]
    own = (present.route != Route.RELAYED) & ~np.isnan(present.readings.value)
    return present.readings[own & ~is_model_output(present.readings)]


def _corrected_by_hand(versions: Versions) -> Readings:
    """Return the present values that come from no file, and that replaced another reading."""
    if not versions.replaced.any():
        return _NOTHING
    readings, present = versions.readings, ~versions.replaced
    keys = readings.keys(readings.station_ids())
    distinct, key = np.unique(keys, return_inverse=True)
    days, day = np.unique(station_days(keys), return_inverse=True)
    value = np.nan_to_num(readings.value, nan=np.inf)
    present_value = np.zeros(len(distinct))
    present_value[key[present]] = value[present]
    # What was written before the day's mark of model output was cleared was no reading.
    unmarked = present & (readings.variable == CODES[MODELLED]) & (readings.value != 1)
    readings_from = np.zeros(len(days), np.int64)
    readings_from[day[unmarked]] = versions.submission[unmarked]
    other_reading = (value != present_value[key]) & (versions.submission >= readings_from[day])
    other_reading &= versions.route != Route.RELAYED
    return readings[present & (versions.route == Route.POSTED) & np.isin(key, key[other_reading])]


def _whole_stations(ids: NDArray[np.object_]) -> Iterator[slice]:
    """Cut sorted values into batches, between stations."""
    cuts = [0]
    for start in (np.flatnonzero(ids[1:] != ids[:-1]) + 1).tolist():
        if start - cuts[-1] >= _BATCH_VALUES:
            cuts.append(start)
    return (slice(a, b) for a, b in pairwise([*cuts, len(ids)]) if a < b)
