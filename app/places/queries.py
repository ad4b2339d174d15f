"""Queries for the station register."""

from collections.abc import Sequence

import sqlalchemy as sa

from app.platform import job_queue, state
from app.platform.dialects import upsert
from app.platform.tables import stations
from app.science.stations import Register, Station


def load(connection: sa.Connection) -> Register:
    rows = connection.execute(stations.select()).mappings()
    return Register(Station.model_validate(dict(row)) for row in rows)


def save(connection: sa.Connection, changed: Sequence[Station]) -> None:
    known = set(connection.scalars(sa.select(stations.c.id)))
    upsert(connection, stations, [station.model_dump(mode="json") for station in changed])
    job_queue.add(connection, [station.id for station in changed if station.id not in known])
    state.mark_changed(connection, "stations")
