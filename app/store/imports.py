"""Imports. One is a submission for each file, and has its first one's id."""

from collections.abc import Sequence
from datetime import date, datetime
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from app.core.readings import Readings
from app.core.variables import MODELLED
from app.store.tables import earlier_values, observations, submissions


class Import(NamedTuple):
    id: int
    received_at: datetime
    sources: list[str]
    first_day: date | None
    last_day: date | None
    undone_at: datetime | None


def _same_day(one: sa.FromClause, other: sa.FromClause) -> sa.ColumnElement[bool]:
    return sa.and_(one.c.station_id == other.c.station_id, one.c.day == other.c.day)


_current, _earlier = observations.c, earlier_values.c
_SAME_VALUE = _same_day(observations, earlier_values) & (_current.variable == _earlier.variable)

_mark = observations.alias("mark")
_WAS_MODEL_OUTPUT = sa.and_(
    _same_day(_mark, earlier_values),
    _mark.c.variable == MODELLED,
    _mark.c.value.is_distinct_from(1),
    _mark.c.submission_id > _earlier.submission_id,
)
_BY_HAND = (
    sa.select(*_current["station_id", "day", "variable", "value"])
    .join_from(earlier_values, observations, _SAME_VALUE)
    .join(submissions, submissions.c.id == _current.submission_id)
    .where(_earlier.station_id.in_(sa.bindparam("ids")), submissions.c.import_id.is_(None))
    .where(_earlier.value.is_distinct_from(_current.value), ~sa.exists().where(_WAS_MODEL_OUTPUT))
)


def corrected_by_hand(connection: sa.Connection, ids: Sequence[str]) -> Readings:
    """Values that come from no file, and that replaced another reading."""
    return Readings.from_rows(connection.execute(_BY_HAND, {"ids": ids}).all())


def mark_changed(connection: sa.Connection, import_ids: Sequence[int]) -> None:
    """Record that these imports have changed the store, so that they are listed."""
    if import_ids:
        parts = submissions.update().where(submissions.c.import_id.in_(import_ids))
        connection.execute(parts.values(changed=True))


def latest(connection: sa.Connection, limit: int, at_most: int | None = None) -> list[Import]:
    """Return those that changed something, newest first, with ids up to `at_most`."""
    id_ = submissions.c.import_id
    chosen = sa.select(id_).where(id_.is_not(None) if at_most is None else id_ <= at_most)
    chosen = chosen.where(submissions.c.changed)
    ids = connection.scalars(chosen.distinct().order_by(id_.desc()).limit(limit)).all()
    parts = submissions.select().where(id_.in_(ids)).order_by(id_.desc(), submissions.c.source)
    found = []
    for number, group in groupby(connection.execute(parts), lambda row: row.import_id):
        first, *_ = rows = list(group)
        days = [day for row in rows for day in (row.first_day, row.last_day) if day]
        ends = min(days, default=None), max(days, default=None)
        sources = [row.source for row in rows]
        found.append(Import(number, first.received_at, sources, *ends, first.undone_at))
    return found
