"""A token that changes with the stations, the bundle or an undo, so workers drop their copies."""

import secrets

import sqlalchemy as sa

from app.store.dialects import upsert
from app.store.tables import stations, versions

_TOKEN = sa.select(versions.c.token).where(versions.c.name == stations.name)


def token(connection: sa.Connection) -> str:
    return connection.scalar(_TOKEN) or ""


def mark_changed(connection: sa.Connection) -> None:
    # Random, not a count: after a rollback, a count would come round again for other contents.
    upsert(connection, versions, [{"name": stations.name, "token": secrets.token_hex(8)}])
