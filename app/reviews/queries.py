"""Queries for the station-days that were put before a reviewer."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from app.platform.dialects import upsert
from app.platform.tables import reviews

_station, _day, _status = reviews.c["station_id", "day", "status"]
_RECENT = reviews.select().where(_station.in_(sa.bindparam("ids")), _day >= sa.bindparam("first"))
_DECIDED = _RECENT.where(_status != "open", _status != "lapsed")
_OPEN_BEFORE = reviews.select().where(_status == "open", _day < sa.bindparam("first"))


class Stored(NamedTuple):
    day: date
    station_id: str
    status: str
    risk: float
    body: bytes


def save(connection: sa.Connection, changed: Sequence[Stored]) -> None:
    upsert(connection, reviews, [review._asdict() for review in changed])


def decided(connection: sa.Connection, ids: Sequence[str], first: date) -> list[Stored]:
    return [Stored(*row) for row in connection.execute(_DECIDED, {"ids": ids, "first": first})]


def unfinished(connection: sa.Connection, ids: Sequence[str], first: date) -> list[Stored]:
    """Return the stations' reviews from `first` on, and any earlier ones that are still open."""
    chosen = {"ids": ids, "first": first}
    queries = _RECENT, _OPEN_BEFORE.where(_station.in_(sa.bindparam("ids")))
    return [Stored(*row) for query in queries for row in connection.execute(query, chosen)]


def count_open(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).where(_status == "open")).scalar_one()


def worst_first(
    connection: sa.Connection,
    status: str | None,
    station_id: str | None,
    days: tuple[date, date],
    limit: int,
) -> tuple[list[bytes], int]:
    """Return a page of reviews, the highest risk first, and how many match in all."""
    given = {_status: status, _station: station_id}
    chosen = [_day.between(*days), *(column == value for column, value in given.items() if value)]
    page = sa.select(reviews.c.body).where(*chosen).order_by(reviews.c.risk.desc(), _day, _station)
    total = connection.execute(sa.select(sa.func.count()).where(*chosen)).scalar_one()
    return list(connection.scalars(page.limit(limit))), total
