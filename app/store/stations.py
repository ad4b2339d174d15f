"""The station register."""

import secrets
from collections.abc import Sequence

import sqlalchemy as sa

from app.core.stations import Register, Station
from app.store.dialects import upsert
from app.store.tables import stations, versions

_VERSION = sa.select(versions.c.token).where(versions.c.name == stations.name)


def load(connection: sa.Connection) -> Register:
    rows = connection.execute(stations.select()).mappings()
    return Register(Station.model_validate(dict(row)) for row in rows)


def save(connection: sa.Connection, changed: Sequence[Station]) -> None:
    upsert(connection, stations, [station.model_dump(mode="json") for station in changed])
    # Random, not a count: after a rollback, a count would come round again for other contents.
    upsert(connection, versions, [{"name": stations.name, "token": secrets.token_hex(8)}])


def version(connection: sa.Connection) -> str:
    return connection.scalar(_VERSION) or ""
