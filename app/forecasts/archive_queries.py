"""Past forecasts' figures, one for each station, origin and issue."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from app.platform.dialects import upsert
from app.platform.tables import archive


class Archived(NamedTuple):
    origin: date
    station_id: str
    issue: str
    revision: int
    model_version: str
    figures: bytes
    curves: bytes | None  # release 0.3.0 kept none


def save(connection: sa.Connection, entries: Sequence[Archived]) -> None:
    upsert(connection, archive, [entry._asdict() for entry in entries])


def prune(connection: sa.Connection, before: date) -> None:
    connection.execute(archive.delete().where(archive.c.origin < before))


def load(connection: sa.Connection, ids: Sequence[str], first: date, last: date) -> list[Archived]:
    chosen = archive.c.origin.between(first, last), archive.c.station_id.in_(ids)
    return [Archived(*row) for row in connection.execute(archive.select().where(*chosen))]
