"""The stored areas."""

from collections.abc import Sequence

import sqlalchemy as sa

from app.areas.schemas import Definition
from app.platform import state
from app.platform.tables import areas


def load(connection: sa.Connection, area_id: str | None = None) -> list[Definition]:
    found = sa.select(areas.c.body).where(*([areas.c.id == area_id] if area_id else []))
    return [*map(Definition.model_validate_json, connection.scalars(found))]


def ids(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(areas.c.id)))


def add(connection: sa.Connection, new: Sequence[Definition]) -> None:
    rows = [{"id": each.id, "body": each.model_dump_json().encode()} for each in new]
    connection.execute(areas.insert(), rows)
    state.mark_changed(connection, "areas")


def delete(connection: sa.Connection, area_id: str) -> None:
    connection.execute(areas.delete().where(areas.c.id == area_id))
    state.mark_changed(connection, "areas")
