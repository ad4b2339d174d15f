"""The bundles that have been activated, as a stack: rolling back takes off the top one."""

from datetime import datetime

import sqlalchemy as sa

from app.platform import state
from app.platform.tables import activations


def stack(connection: sa.Connection) -> list[str]:
    """Return the versions that have been activated, the active one last."""
    return list(connection.scalars(sa.select(activations.c.version).order_by(activations.c.id)))


def push(connection: sa.Connection, version: str, now: datetime) -> None:
    connection.execute(activations.insert(), {"version": version, "activated_at": now})
    state.mark_changed(connection, "stations")


def pop(connection: sa.Connection) -> None:
    top = connection.scalar(sa.select(sa.func.max(activations.c.id)))
    connection.execute(activations.delete().where(activations.c.id == top))
    state.mark_changed(connection, "stations")
