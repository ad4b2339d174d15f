"""Queries for webhooks, the receivers of events."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from app.platform.dialects import upsert
from app.platform.tables import deliveries, webhooks


class Webhook(NamedTuple):
    id: str
    url: str
    events: list[str]
    exercises: bool
    active: bool
    created_at: datetime
    secret: str
    old_secret: str | None = None
    old_until_s: float = 0
    paused_until_s: float = 0  # as its receiver has asked
    rules: list[str] | None = None
    levels: list[str] | None = None
    stations: list[str] | None = None
    areas: list[str] | None = None


def load(connection: sa.Connection) -> dict[str, Webhook]:
    rows = connection.execute(webhooks.select().order_by(webhooks.c.created_at, webhooks.c.id))
    return {row.id: Webhook(*row) for row in rows}


def save(connection: sa.Connection, webhook: Webhook) -> None:
    upsert(connection, webhooks, [webhook._asdict()])


def disable(connection: sa.Connection, webhook_id: str) -> None:
    connection.execute(webhooks.update().where(webhooks.c.id == webhook_id).values(active=False))


def pause(connection: sa.Connection, webhook_id: str, until_s: float) -> None:
    """Pause a webhook's deliveries until `until_s`. A time that has passed ends the pause."""
    chosen = webhooks.update().where(webhooks.c.id == webhook_id)
    connection.execute(chosen.values(paused_until_s=until_s))


def delete(connection: sa.Connection, webhook_id: str) -> None:
    connection.execute(deliveries.delete().where(deliveries.c.webhook_id == webhook_id))
    connection.execute(webhooks.delete().where(webhooks.c.id == webhook_id))
