"""The station register."""

from collections.abc import Sequence

import sqlalchemy as sa

from app.core.stations import Register, Station
from app.store import jobs, setup
from app.store.dialects import upsert
from app.store.tables import stations


def load(connection: sa.Connection) -> Register:
    rows = connection.execute(stations.select()).mappings()
    return Register(Station.model_validate(dict(row)) for row in rows)


def save(connection: sa.Connection, changed: Sequence[Station]) -> None:
    known = set(connection.scalars(sa.select(stations.c.id)))
    upsert(connection, stations, [station.model_dump(mode="json") for station in changed])
    jobs.add(connection, [station.id for station in changed if station.id not in known])
    setup.mark_changed(connection, "stations")
