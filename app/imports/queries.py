"""Queries for imports. An import is one submission for each file, and has the first one's id."""

from collections.abc import Sequence
from datetime import date, datetime
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from app.platform.tables import submissions


class Import(NamedTuple):
    id: int
    received_at: datetime
    sources: list[str]
    first_day: date | None
    last_day: date | None
    undone_at: datetime | None


def mark_changed(connection: sa.Connection, import_ids: Sequence[int]) -> None:
    """Record that these imports have changed the store, so that they are listed."""
    if import_ids:
        parts = submissions.update().where(submissions.c.import_id.in_(import_ids))
        connection.execute(parts.values(changed=True))


def latest(connection: sa.Connection, limit: int, at_most: int | None = None) -> list[Import]:
    """Return the imports that changed something, newest first, with ids up to `at_most`."""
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
