"""Added gauges' own normals, and what shows that one's record has changed."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from app.platform.dialects import upsert
from app.platform.tables import own_normals, record_blocks

_block = record_blocks.c


class Fitted(NamedTuple):
    station_id: str
    inputs: str  # what it was fitted from
    body: bytes | None  # `own_normals.MOVES`; None where the record is too short


class Extent(NamedTuple):
    first: date
    last: date
    version: int  # the last change to it


def load(connection: sa.Connection) -> dict[str, bytes]:
    found = sa.select(*own_normals.c["station_id", "body"]).where(own_normals.c.body.is_not(None))
    return {row.station_id: row.body for row in connection.execute(found)}


def inputs(connection: sa.Connection) -> dict[str, str]:
    found = sa.select(*own_normals.c["station_id", "inputs"])
    return {row.station_id: row.inputs for row in connection.execute(found)}


def save(connection: sa.Connection, fitted: Sequence[Fitted]) -> None:
    upsert(connection, own_normals, [each._asdict() for each in fitted])


def extents(connection: sa.Connection, before_block: int) -> dict[str, Extent]:
    """Return the extent of each station's record in the blocks before this one."""
    figures = (
        sa.func.min(_block.first_day),
        sa.func.max(_block.last_day),
        sa.func.max(_block.version),
    )
    found = sa.select(_block.station_id, *figures).where(_block.number < before_block)
    rows = connection.execute(found.group_by(_block.station_id))
    return {id_: Extent(*rest) for id_, *rest in rows if rest[0]}
