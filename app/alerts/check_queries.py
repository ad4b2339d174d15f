"""What the last check for alerts found at each station."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import sqlalchemy as sa

from app.platform.dialects import upsert
from app.platform.tables import watches

# One that is `unheard` has been quiet too long to fall silent now. A `new` one has yet to start.
Gauge = Literal["reporting", "silent", "unheard", "new"]

_CHOSEN = watches.select().where(watches.c.station_id.in_(sa.bindparam("ids")))


class LastCheck(NamedTuple):
    station_id: str
    revision: int  # of the forecast
    gauge: Gauge


def load(connection: sa.Connection, ids: Sequence[str]) -> dict[str, LastCheck]:
    return {row.station_id: LastCheck(*row) for row in connection.execute(_CHOSEN, {"ids": ids})}


def gauges(connection: sa.Connection) -> dict[str, Gauge]:
    return {row.station_id: row.gauge for row in connection.execute(watches.select())}


def save(connection: sa.Connection, last_checks: Sequence[LastCheck]) -> None:
    upsert(connection, watches, [each._asdict() for each in last_checks])


def forget_silence(connection: sa.Connection) -> None:
    """Have each station that has lately fallen silent announced again."""
    connection.execute(watches.update().where(watches.c.gauge == "silent").values(gauge="unheard"))
