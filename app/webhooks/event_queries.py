"""The event log. There is one writer at a time, so cursors rise in the order of commits."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from app.platform.tables import deliveries, events

_cursor, _type, _at = events.c["cursor", "type", "created_at"]
_LAST = sa.select(sa.func.max(_cursor))


class Event(NamedTuple):
    cursor: int
    id: str
    type: str
    exercise: bool
    created_at: datetime
    body: bytes


def append(connection: sa.Connection, new: Sequence[Event]) -> None:
    connection.execute(events.insert(), [event._asdict() for event in new])


def last_cursor(connection: sa.Connection) -> int:
    return connection.scalar(_LAST) or 0


def first_cursor(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.min(_cursor))) or 1


def last_time(connection: sa.Connection, kind: str, after: int) -> datetime | None:
    latest = sa.select(_at).where(_type == kind, _cursor > after).order_by(_cursor.desc()).limit(1)
    moment: datetime | None = connection.scalar(latest)
    return moment


def between(
    connection: sa.Connection, after: int, last: int, types: Collection[str], limit: int
) -> list[Event]:
    found = events.select().where(_cursor > after, _cursor <= last, _type.in_(types))
    return [Event(*row) for row in connection.execute(found.order_by(_cursor).limit(limit))]


def prune(connection: sa.Connection, before: datetime) -> None:
    """Delete the events from before this time, with their deliveries.

    The last event stays, so that cursors go on from it.
    """
    kept = sa.select(_cursor).where(_at >= before).order_by(_cursor).limit(1)
    first = connection.scalar(kept) or last_cursor(connection)
    connection.execute(deliveries.delete().where(deliveries.c.cursor < first))
    connection.execute(events.delete().where(_cursor < first))
