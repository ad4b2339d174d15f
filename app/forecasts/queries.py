"""Each station's live forecast, already encoded."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from app.platform.dialects import upsert
from app.platform.job_queue import CLOCK_SKEW_S
from app.platform.tables import forecasts


class Status(NamedTuple):
    """A stored forecast's revision and validity. Times are Unix seconds, quick to compare."""

    valid_from_s: float
    valid_to_s: float  # when the clock alone may change it
    modified_s: int
    revision: int
    digest: str  # of its content, without the revision and issue time
    inputs: int  # it knows every change to the store up to this one
    published: int  # the change that last altered it

    def holds_at(self, now_s: float) -> bool:
        return self.valid_from_s - CLOCK_SKEW_S <= now_s < self.valid_to_s


class Issued(NamedTuple):
    station_id: str
    status: Status
    body: bytes
    members: bytes  # for each day, a JSON object of their estimates
    outlook: bytes  # a JSON list of months
    curves: bytes  # a `CURVES`


_CHOSEN = forecasts.c.station_id.in_(sa.bindparam("ids"))
_STATUS = ("station_id", *Status._fields)
_STATUSES = sa.select(*forecasts.c[_STATUS]).where(_CHOSEN)
_WHOLE = sa.select(*forecasts.c[(*_STATUS, *Issued._fields[2:])]).where(_CHOSEN)
_PUBLISHED = sa.select(forecasts.c.station_id).where(forecasts.c.published > sa.bindparam("after"))
_RENEW = forecasts.update().where(forecasts.c.station_id == sa.bindparam("id"))


def statuses(connection: sa.Connection, ids: Sequence[str]) -> dict[str, Status]:
    return {row[0]: Status(*row[1:]) for row in connection.execute(_STATUSES, {"ids": ids})}


def load(connection: sa.Connection, ids: Sequence[str]) -> dict[str, Issued]:
    """Load forecasts, without any that a migration or a restore has voided."""
    rows = connection.execute(_WHOLE, {"ids": ids}) if ids else ()
    return {row[0]: Issued(row[0], Status(*row[1:-4]), *row[-4:]) for row in rows if row.digest}


def published_after(connection: sa.Connection, change: int) -> list[str]:
    return list(connection.scalars(_PUBLISHED, {"after": change}))


def save(connection: sa.Connection, issued: Sequence[Issued]) -> None:
    names = *_STATUS, *Issued._fields[2:]
    rows = [dict(zip(names, (id_, *status, *blobs), strict=True)) for id_, status, *blobs in issued]
    upsert(connection, forecasts, rows)


def renew(connection: sa.Connection, unchanged: Sequence[Issued]) -> None:
    """Store forecasts whose published content stays as it is."""
    rows = [{"id": f.station_id, "curves": f.curves} | f.status._asdict() for f in unchanged]
    if rows:
        connection.execute(_RENEW, rows)
