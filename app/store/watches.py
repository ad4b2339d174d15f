"""How far each station has been watched for alerts."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import sqlalchemy as sa

from app.store.dialects import upsert
from app.store.tables import alerts, forecasts, watches

# One that is `unheard` has been quiet too long to fall silent now. A `new` one has yet to start.
Gauge = Literal["reporting", "silent", "unheard", "new"]

_WAKE = watches.update().where(watches.c.due_s > 0).values(due_s=0)
_WAKE_CHOSEN = _WAKE.where(watches.c.station_id.in_(sa.bindparam("ids")))
_WAKE_ALERTED = (
    watches.update()
    .where(watches.c.due_s > 1)
    .where(
        watches.c.station_id.in_(sa.select(alerts.c.station_id).where(alerts.c.status == "active"))
    )
    .values(due_s=1)
)
_LOAD = sa.select(watches, forecasts.c.revision).outerjoin_from(
    watches, forecasts, watches.c.station_id == forecasts.c.station_id
)


class Watched(NamedTuple):
    station_id: str
    due_s: float  # when the clock alone calls for another look
    revision: int  # of the forecast at the last look
    gauge: Gauge


def load(connection: sa.Connection) -> dict[str, Watched]:
    """One whose forecast has been revised since is due at once, after those that were woken."""
    return {
        id_: Watched(id_, due_s if latest in (None, revision) else min(due_s, 1), revision, gauge)
        for id_, due_s, revision, gauge, latest in connection.execute(_LOAD)
    }


def save(connection: sa.Connection, watched: Sequence[Watched]) -> None:
    upsert(connection, watches, [each._asdict() for each in watched])


def wake(connection: sa.Connection, ids: Sequence[str]) -> None:
    """Call for a look at these stations, and then at all with an alert, which may lean on them."""
    connection.execute(_WAKE_CHOSEN, {"ids": ids})
    if ids:
        connection.execute(_WAKE_ALERTED)


def wake_all(connection: sa.Connection) -> None:
    connection.execute(_WAKE)


def forget_silence(connection: sa.Connection) -> None:
    """Have each station that has lately fallen silent announced again."""
    connection.execute(watches.update().where(watches.c.gauge == "silent").values(gauge="unheard"))
