"""Each station's live forecast, already encoded."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from app.store.dialects import upsert
from app.store.tables import forecasts

# Replicas' clocks differ a little; without this they would undo each other's rollovers.
CLOCK_SKEW_S = 60

_CHOSEN = forecasts.c.station_id.in_(sa.bindparam("ids"))
_LOAD = forecasts.select().where(_CHOSEN)
_OUTDATE = forecasts.update().where(~forecasts.c.outdated).values(outdated=True)
_OUTDATE_CHOSEN = _OUTDATE.where(_CHOSEN)


class Status(NamedTuple):
    """Times are Unix seconds, which a poll can compare without building a datetime."""

    outdated: bool  # its inputs have changed
    valid_from_s: float
    valid_to_s: float  # when the clock alone may change it
    modified_s: int
    revision: int
    digest: str  # of its content, without the revision and issue time

    def holds_at(self, now_s: float) -> bool:
        return self.valid_from_s - CLOCK_SKEW_S <= now_s < self.valid_to_s

    def due_at(self, now_s: float) -> bool:
        return self.outdated or not self.holds_at(now_s)


class Issued(NamedTuple):
    station_id: str
    status: Status
    body: bytes
    members: bytes  # for each day, a JSON object of their estimates
    outlook: bytes  # a JSON list of months
    prospect: bytes | None  # a `PROSPECT`, once this release has issued it


_STATUSES = sa.select(*forecasts.c[("station_id", *Status._fields)])


def statuses(connection: sa.Connection) -> dict[str, Status]:
    return {row[0]: Status(*row[1:]) for row in connection.execute(_STATUSES)}


def load(connection: sa.Connection, ids: Sequence[str]) -> dict[str, Issued]:
    rows = connection.execute(_LOAD, {"ids": ids})
    return {row[0]: Issued(row[0], Status(*row[1:-4]), *row[-4:]) for row in rows}


def save(connection: sa.Connection, issued: Sequence[Issued]) -> None:
    rows = [
        dict(zip(forecasts.c.keys(), (id_, *status, *blobs), strict=True))
        for id_, status, *blobs in issued
    ]
    upsert(connection, forecasts, rows)


def outdate(connection: sa.Connection, ids: Sequence[str]) -> None:
    connection.execute(_OUTDATE_CHOSEN, {"ids": ids})


def outdate_all(connection: sa.Connection) -> None:
    connection.execute(_OUTDATE)
