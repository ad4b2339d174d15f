"""Observed values, and every value that they replaced."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from app.core.quality import displaced
from app.core.readings import Readings, station_days
from app.store.dialects import bulk_insert
from app.store.tables import earlier_values, observations, submissions

Progress = Callable[[Sequence[slice]], Iterable[slice]]

_BATCH_VALUES = 20_000
_LISTED_DAYS = 1_000

_station, _day, _variable, _value, _submission = observations.c
_VALUES = sa.select(_station, _day, _variable, _value).where(_station.in_(sa.bindparam("ids")))
_BETWEEN = _VALUES.where(
    _day.between(sa.bindparam("first"), sa.bindparam("last")), _submission > sa.bindparam("after")
)
_NAMED = _BETWEEN.where(_variable.in_(sa.bindparam("names")))
_LAST_SUBMISSION = sa.select(sa.func.max(submissions.c.id))
_WRITTEN = sa.select(
    sa.func.min(submissions.c.first_day), sa.func.max(submissions.c.last_day)
).where(submissions.c.id > sa.bindparam("after"))
_ON_DAYS = _VALUES.where(_day.in_(sa.bindparam("days")))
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


@dataclass
class Tally:
    """Observations, each one station's day. One that both adds and corrects is corrected."""

    stored: int = 0
    corrected: int = 0
    unchanged: int = 0


class Change(NamedTuple):
    variable: str
    value: float | None
    received_at: datetime
    source: str


def load(
    connection: sa.Connection, ids: Sequence[str], first: date, last: date, after: int = -1
) -> Readings:
    """With `after`, only the values written since that submission."""
    found = connection.execute(_BETWEEN, {"ids": ids, "first": first, "last": last, "after": after})
    return Readings.from_rows(found.all())


def load_named(
    connection: sa.Connection, ids: Sequence[str], names: Sequence[str], first: date, last: date
) -> Readings:
    chosen = {"ids": ids, "names": names, "first": first, "last": last, "after": -1}
    return Readings.from_rows(connection.execute(_NAMED, chosen).all())


def last_submission(connection: sa.Connection) -> int:
    return connection.scalar(_LAST_SUBMISSION) or 0


def days_written(connection: sa.Connection, after: int) -> tuple[date, date]:
    """Every value written since that submission lies between these days."""
    first, last = connection.execute(_WRITTEN, {"after": after}).one()
    return first or date.min, last or date.max


def days_between(
    connection: sa.Connection, ids: Sequence[str], first: date, last: date
) -> tuple[date, date] | None:
    """The first and last of these days on which any of the stations has a value."""
    ends = sa.select(sa.func.min(_day), sa.func.max(_day))
    start, end = connection.execute(ends.where(_station.in_(ids), _day.between(first, last))).one()
    return (start, end) if start else None


def reporting(connection: sa.Connection, ids: Sequence[str]) -> list[str]:
    """Those of these stations that have any value."""
    return [id_ for id_ in ids if connection.scalar(sa.select(sa.exists().where(_station == id_)))]


def save(
    connection: sa.Connection,
    readings: Readings,
    source: str,
    now: datetime,
    *,
    dry_run: bool = False,
    progress: Progress = iter,
) -> Tally:
    """Store what is new or different. Repeats within `readings` must agree."""

    @cache
    def submission() -> int:
        insert = submissions.insert().returning(submissions.c.id)
        days = {"first_day": readings.day.min().item(), "last_day": readings.day.max().item()}
        entry = {"received_at": now, "source": source} | days
        return int(connection.execute(insert, entry).scalar_one())

    ids = readings.station_ids()
    _, first = np.unique(readings.keys(ids), return_index=True)
    readings, tally = readings[first], Tally()
    for part in progress(_whole_stations(readings)):
        batch = readings[part]
        stored = _stored_like(connection, batch)
        if len(stored):
            batch = Readings.join([batch, displaced(batch, stored)])
        keys = batch.keys(ids)
        new, changed = _compare(batch, keys, stored, ids)
        days = station_days(keys)
        corrected, touched = (len(np.unique(days[which])) for which in (changed, new | changed))
        tally.corrected += corrected
        tally.stored += touched - corrected
        tally.unchanged += len(np.unique(days)) - touched
        if new.any() and not dry_run:
            _insert(connection, batch[new], submission())
        if changed.any() and not dry_run:
            _correct(connection, batch[changed], submission())
    return tally


def days_held(
    connection: sa.Connection, station_id: str, first: date, last: date, limit: int
) -> list[date]:
    held = sa.select(_day).where(_station == station_id, _day.between(first, last))
    return list(connection.scalars(held.distinct().order_by(_day).limit(limit)))


def history(connection: sa.Connection, station_id: str, day: date) -> list[Change]:
    """Every value that the day has had, oldest first."""
    values = sa.union_all(
        *(
            sa.select(table.c.variable, table.c.value, table.c.submission_id).where(
                table.c.station_id == station_id, table.c.day == day
            )
            for table in (earlier_values, observations)
        )
    ).subquery()
    changes = (
        sa.select(values.c.variable, values.c.value, *submissions.c["received_at", "source"])
        .join_from(values, submissions, values.c.submission_id == submissions.c.id)
        .order_by(submissions.c.id, values.c.variable)
    )
    return [Change(*row) for row in connection.execute(changes)]


def _whole_stations(readings: Readings) -> list[slice]:
    """Cut sorted readings into batches, between stations."""
    cuts = [0]
    for start in (np.flatnonzero(readings.station[1:] != readings.station[:-1]) + 1).tolist():
        if start - cuts[-1] >= _BATCH_VALUES:
            cuts.append(start)
    return [slice(a, b) for a, b in pairwise([*cuts, len(readings)]) if a < b]


def _stored_like(connection: sa.Connection, batch: Readings) -> Readings:
    """Whatever is stored on the batch's days. Two far-apart days do not fetch all between."""
    days = np.unique(batch.day).tolist()
    if len(days) > _LISTED_DAYS:
        return load(connection, batch.station_ids(), days[0], days[-1])
    found = connection.execute(_ON_DAYS, {"ids": batch.station_ids(), "days": days})
    return Readings.from_rows(found.all())


def _compare(
    batch: Readings, keys: NDArray[np.int64], stored: Readings, ids: Sequence[str]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which of the batch's values are new, and which differ from the stored ones."""
    _, ours, theirs = np.intersect1d(keys, stored.keys(ids), True, return_indices=True)
    new, changed = ~np.isnan(batch.value), np.zeros(len(batch), dtype=bool)
    new[ours] = False
    changed[ours] = ~np.isclose(batch.value[ours], stored.value[theirs], 0, 0, equal_nan=True)
    return new, changed


def _insert(connection: sa.Connection, readings: Readings, submission: int) -> None:
    as_text = cache(date.isoformat)
    rows = ((s, as_text(day), name, value, submission) for s, day, name, value in readings.rows())
    bulk_insert(connection, observations, rows)


def _correct(connection: sa.Connection, readings: Readings, submission: int) -> None:
    rows = list(readings.rows())
    places = [{"id": station, "on": day, "name": name} for station, day, name, _ in rows]
    connection.execute(_KEEP_EARLIER, places)
    values = [at | {"to": row[3], "by": submission} for at, row in zip(places, rows, strict=True)]
    connection.execute(_CORRECT, values)
