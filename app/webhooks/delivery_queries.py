"""The outbox: a row for each event and receiver, which is also its delivery log.

Times are Unix seconds by the system's clock, which is the one that receivers share.
"""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from app.platform.dialects import upsert
from app.platform.tables import deliveries, events, webhooks
from app.webhooks.event_queries import Event

Status = Literal["pending", "delivered", "failed"]

_webhook, _cursor, _status, _due = deliveries.c["webhook_id", "cursor", "status", "due_s"]
_NOW = sa.bindparam("now", type_=sa.Double)
# A heartbeat is sent even during a pause, to find out whether the receiver is back.
_IS_DUE = sa.and_(
    _due <= _NOW,  # only a pending one has that time
    _webhook == webhooks.c.id,
    _cursor == events.c.cursor,
    (webhooks.c.paused_until_s <= _NOW) | (events.c.type == "heartbeat"),
)
_WAITING = sa.select(webhooks.c.id).where(webhooks.c.active, sa.exists().where(_IS_DUE))
_WITH_EVENT = sa.select(deliveries, *events.c["id", "type", "body"]).join_from(deliveries, events)
_ONE = sa.and_(_webhook == sa.bindparam("to"), _cursor == sa.bindparam("of"))


class Delivery(NamedTuple):
    webhook_id: str
    cursor: int
    status: Status
    queued_s: float
    due_s: float | None  # its next attempt, or the end of a worker's claim on it
    tries: int  # since it was queued
    attempts: list[dict[str, Any]]


class Outgoing(NamedTuple):
    delivery: Delivery
    event_id: str
    type: str
    body: bytes


def queue(connection: sa.Connection, pairs: Sequence[tuple[str, int]], now_s: float) -> None:
    """Queue a delivery for each (webhook id, cursor) pair. The pairs must be new."""
    rows = [Delivery(*pair, "pending", now_s, now_s, 0, [])._asdict() for pair in pairs]
    upsert(connection, deliveries, rows)


def queue_again(
    connection: sa.Connection, webhook_id: str, cursors: Sequence[int], now_s: float
) -> None:
    """Queue these events for a webhook, even if they were queued before. Their logs are kept."""
    existing = set(connection.scalars(sa.select(_cursor).where(_webhook == webhook_id)))
    queue(connection, [(webhook_id, cursor) for cursor in cursors if cursor not in existing], now_s)
    if again := [{"to": webhook_id, "of": cursor} for cursor in cursors if cursor in existing]:
        fresh = {"status": "pending", "queued_s": now_s, "due_s": now_s, "tries": 0}
        connection.execute(deliveries.update().where(_ONE).values(fresh), again)


def waiting(connection: sa.Connection, now_s: float) -> list[str]:
    """Return the ids of the active webhooks that have a delivery due."""
    return list(connection.scalars(_WAITING, {"now": now_s}))


def due(
    connection: sa.Connection, webhook_id: str, now_s: float, urgent: Collection[str], limit: int
) -> list[Outgoing]:
    found = _WITH_EVENT.where(_webhook == webhook_id, _IS_DUE)
    found = found.order_by(events.c.type.in_(urgent).desc(), _cursor).limit(limit)
    return _outgoing(connection.execute(found, {"now": now_s}))


def update(connection: sa.Connection, changed: Sequence[Delivery]) -> None:
    """Save changed deliveries, skipping any whose webhook has been deleted meanwhile."""
    rows = [
        {"to": d.webhook_id, "of": d.cursor} | dict(zip(d._fields[2:], d[2:], strict=True))
        for d in changed
    ]
    if rows:
        connection.execute(deliveries.update().where(_ONE), rows)


def hasten(
    connection: sa.Connection, webhook_id: str, types: Collection[str], after_s: float, now_s: float
) -> None:
    """Make a webhook's deliveries of these types due now, if they were due after `after_s`."""
    of_type = sa.exists().where(events.c.cursor == _cursor, events.c.type.in_(types))
    chosen = deliveries.update().where(_webhook == webhook_id, _due > after_s, of_type)
    connection.execute(chosen.values(due_s=now_s))


def log(
    connection: sa.Connection, webhook_id: str, status: Status | None, before: int, limit: int
) -> list[Outgoing]:
    """Return a webhook's deliveries before the cursor `before`, the latest first."""
    found = _WITH_EVENT.where(_webhook == webhook_id, _cursor < before)
    found = found.where(_status == status) if status else found
    return _outgoing(connection.execute(found.order_by(_cursor.desc()).limit(limit)))


def failed(connection: sa.Connection, webhook_id: str) -> list[int]:
    found = sa.select(_cursor).where(_webhook == webhook_id, _status == "failed")
    return list(connection.scalars(found))


def undelivered(connection: sa.Connection, types: Collection[str]) -> list[bytes]:
    """Return the events of these types that some receiver has yet to take."""
    waits = sa.exists().where(_cursor == events.c.cursor, _status != "delivered")
    return list(connection.scalars(sa.select(events.c.body).where(events.c.type.in_(types), waits)))


def depth(connection: sa.Connection) -> tuple[int, int, float | None]:
    """Return the counts of pending and failed deliveries, and the oldest pending's queue time."""
    count, waits = sa.func.count(), deliveries.c.due_s.is_not(None)
    oldest = sa.func.min(deliveries.c.queued_s).filter(waits)
    figures = sa.select(count.filter(waits), count.filter(deliveries.c.status == "failed"), oldest)
    waiting, failed, oldest_s = connection.execute(figures).one()
    return waiting, failed, oldest_s


def of_event(connection: sa.Connection, event_id: str) -> list[int]:
    return list(connection.scalars(sa.select(events.c.cursor).where(events.c.id == event_id)))


def since(
    connection: sa.Connection, start: datetime, types: Collection[str], *, exercises: bool
) -> Iterator[Event]:
    found = events.select().where(events.c.created_at >= start, events.c.type.in_(types))
    rows = connection.execute(found if exercises else found.where(~events.c.exercise))
    return (Event(*row) for row in rows)


def _outgoing(rows: sa.Result[*tuple[Any, ...]]) -> list[Outgoing]:
    return [Outgoing(Delivery(*row[:-3]), *row[-3:]) for row in rows]
