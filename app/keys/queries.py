"""API keys. Only their hashes are stored."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from app.errors import NotFoundError
from app.keys.access import Caller, Role, key_digest, new_key
from app.platform.tables import api_keys

_FIND = api_keys.select().where(
    api_keys.c.digest == sa.bindparam("digest"), api_keys.c.revoked_at.is_(None)
)


class KeyEntry(NamedTuple):
    id: int
    name: str
    role: str
    stations: list[str] | None
    created_at: datetime
    revoked_at: datetime | None


def create(connection: sa.Connection, holder: Caller, now: datetime) -> str:
    """Store a new key's hash, and return the key, which cannot be recovered later."""
    key = new_key()
    stations = None if holder.stations is None else sorted(holder.stations)
    entry = {"name": holder.name, "role": holder.role.value, "stations": stations}
    connection.execute(api_keys.insert(), entry | {"digest": key_digest(key), "created_at": now})
    return key


def find(connection: sa.Connection, digest: str) -> Caller | None:
    row = connection.execute(_FIND, {"digest": digest}).first()
    if row is None:
        return None
    stations = None if row.stations is None else frozenset(row.stations)
    return Caller(row.name, Role(row.role), stations)


def entries(connection: sa.Connection) -> list[KeyEntry]:
    rows = connection.execute(sa.select(*api_keys.c[KeyEntry._fields]).order_by(api_keys.c.id))
    return [KeyEntry(*row) for row in rows]


def revoke(connection: sa.Connection, key_id: int, now: datetime) -> None:
    entry = next((entry for entry in entries(connection) if entry.id == key_id), None)
    if entry is None:
        raise NotFoundError(f"no key has the id {key_id}")
    revoked = api_keys.update().values(revoked_at=entry.revoked_at or now)
    connection.execute(revoked.where(api_keys.c.id == key_id))
