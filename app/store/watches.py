"""What the last check for alerts found at each station."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import sqlalchemy as sa

from app.store.dialects import upsert
from app.store.tables import watches

# One that is `unheard` has been quiet too long to fall silent now. A `new` one has yet to start.
Gauge = Literal["reporting", "silent", "unheard", "new"]

_CHOSEN = watches.select().where(watches.c.station_id.in_(sa.bindparam("ids")))


class Watched(NamedTuple):
    station_id: str
    revision: int  # of the forecast
    gauge: Gauge


def load(connection: sa.Connection, ids: Sequence[str]) -> dict[str, Watched]:
    return {row.station_id: Watched(*row) for row in connection.execute(_CHOSEN, {"ids": ids})}


def gauges(connection: sa.Connection) -> dict[str, Gauge]:
    return {row.station_id: row.gauge for row in connection.execute(watches.select())}


def save(connection: sa.Connection, watched: Sequence[Watched]) -> None:
    upsert(connection, watches, [each._asdict() for each in watched])


def forget_silence(connection: sa.Connection) -> None:
    """Have each station that has lately fallen silent announced again."""
    connection.execute(watches.update().where(watches.c.gauge == "silent").values(gauge="unheard"))
