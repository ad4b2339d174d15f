"""Alerts as they stand, and every message that was published about them."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from app.platform.dialects import upsert
from app.platform.tables import alert_messages as messages
from app.platform.tables import alerts

_ACTIVE = alerts.c.status == "active"


class Stored(NamedTuple):
    id: str
    station_id: str | None
    status: str
    updated_at: datetime
    body: bytes


class Message(NamedTuple):
    alert_id: str
    sequence: int
    sent_at: datetime
    expires_at: datetime
    cap_reference: str | None  # how later CAP messages name this one
    body: bytes
    cap: bytes | None
    forecast: bytes | None  # the one that caused the alert, in its first message


def save(connection: sa.Connection, changed: Sequence[Stored], sent: Sequence[Message]) -> None:
    upsert(connection, alerts, [alert._asdict() for alert in changed])
    upsert(connection, messages, [message._asdict() for message in sent])


def active(connection: sa.Connection, ids: Sequence[str] | None = None) -> list[bytes]:
    chosen = [] if ids is None else [alerts.c.station_id.in_(ids)]
    return list(connection.scalars(sa.select(alerts.c.body).where(_ACTIVE, *chosen)))


def active_in_areas(connection: sa.Connection) -> list[bytes]:
    found = sa.select(alerts.c.body).where(_ACTIVE, alerts.c.station_id.is_(None))
    return list(connection.scalars(found))


def updated_between(
    connection: sa.Connection, station_id: str | None, start: datetime, end: datetime, limit: int
) -> list[bytes]:
    """Return the alerts last updated from `start` to `end`, the latest first."""
    chosen = [alerts.c.station_id == station_id] if station_id else []
    found = sa.select(alerts.c.body).where(alerts.c.updated_at.between(start, end), *chosen)
    return list(connection.scalars(found.order_by(alerts.c.updated_at.desc()).limit(limit)))


def history(connection: sa.Connection, alert_id: str) -> list[Message]:
    found = messages.select().where(messages.c.alert_id == alert_id).order_by(messages.c.sequence)
    return [Message(*row) for row in connection.execute(found)]


def unexpired_references(
    connection: sa.Connection, ids: Sequence[str], now: datetime
) -> dict[str, list[str]]:
    found = sa.select(*messages.c["alert_id", "cap_reference"]).where(
        messages.c.alert_id.in_(ids), messages.c.expires_at > now, messages.c.cap.is_not(None)
    )
    references: dict[str, list[str]] = {}
    for alert_id, reference in connection.execute(found.order_by(messages.c.sequence)):
        references.setdefault(alert_id, []).append(reference)
    return references


def latest_with_cap(connection: sa.Connection, expiring_after: datetime) -> list[bytes]:
    """Return each alert's last CAP message, the latest first, unless the alert ended early."""
    later = messages.alias("later")
    replaced = sa.exists().where(
        later.c.alert_id == messages.c.alert_id,
        later.c.sequence > messages.c.sequence,
        later.c.cap.is_not(None) | (later.c.expires_at < messages.c.expires_at),
    )
    found = sa.select(messages.c.body).where(
        messages.c.expires_at > expiring_after, messages.c.cap.is_not(None), ~replaced
    )
    order = messages.c.sent_at.desc(), messages.c.sequence.desc(), messages.c.alert_id
    return list(connection.scalars(found.order_by(*order)))
