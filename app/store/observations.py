"""Reading observed values, and every value that they replaced."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from app.core.readings import Readings
from app.core.variables import MODELLED, RAIN
from app.store.tables import earlier_values, observations, submissions

_LISTED_DAYS = 1_000

_station, _day, _variable, _value, _submission = observations.c
_VALUES = sa.select(_station, _day, _variable, _value).where(_station.in_(sa.bindparam("ids")))
_BETWEEN = _VALUES.where(
    _day.between(sa.bindparam("first"), sa.bindparam("last")), _submission > sa.bindparam("after")
)
_NAMED = _BETWEEN.where(_variable.in_(sa.bindparam("names")))
_LAST_SUBMISSION = sa.select(sa.func.max(submissions.c.id))
_WRITTEN = sa.select(
    sa.func.min(submissions.c.first_day), sa.func.max(submissions.c.last_day)
).where(submissions.c.id > sa.bindparam("after"))
_ON_DAYS = _VALUES.where(_day.in_(sa.bindparam("days")))


class Change(NamedTuple):
    variable: str
    value: float | None
    received_at: datetime
    source: str


def load(
    connection: sa.Connection, ids: Sequence[str], first: date, last: date, after: int = -1
) -> Readings:
    """With `after`, only the values written since that submission."""
    found = connection.execute(_BETWEEN, {"ids": ids, "first": first, "last": last, "after": after})
    return Readings.from_rows(found.all())


def load_named(
    connection: sa.Connection, ids: Sequence[str], names: Sequence[str], first: date, last: date
) -> Readings:
    chosen = {"ids": ids, "names": names, "first": first, "last": last, "after": -1}
    return Readings.from_rows(connection.execute(_NAMED, chosen).all())


def last_submission(connection: sa.Connection) -> int:
    return connection.scalar(_LAST_SUBMISSION) or 0


def last_received(connection: sa.Connection) -> datetime | None:
    times = sa.select(submissions.c.received_at).where(submissions.c.changed)
    moment: datetime | None = connection.scalar(times.order_by(submissions.c.id.desc()).limit(1))
    return moment


def days_written(connection: sa.Connection, after: int) -> tuple[date, date]:
    """Every value written since that submission lies between these days."""
    first, last = connection.execute(_WRITTEN, {"after": after}).one()
    return first or date.min, last or date.max


def days_between(
    connection: sa.Connection, ids: Sequence[str], first: date, last: date
) -> tuple[date, date] | None:
    """The first and last of these days on which any of the stations has a value."""
    ends = sa.select(sa.func.min(_day), sa.func.max(_day))
    start, end = connection.execute(ends.where(_station.in_(ids), _day.between(first, last))).one()
    return (start, end) if start else None


def reporting(connection: sa.Connection, ids: Sequence[str]) -> list[str]:
    """Those of these stations that have any value."""
    return [id_ for id_ in ids if connection.scalar(sa.select(sa.exists().where(_station == id_)))]


def has_read_rain(connection: sa.Connection, station_id: str) -> bool:
    """Say whether the station's own gauge has ever told of a day's rain."""
    mark = observations.alias("mark")
    marked = mark.c.variable == MODELLED, mark.c.value == 1
    modelled = sa.exists().where(mark.c.station_id == _station, mark.c.day == _day, *marked)
    of_rain = _variable.in_((RAIN, "trace", "rained")), _value.is_not(None)
    read = sa.exists().where(_station == station_id, *of_rain, ~modelled)
    return bool(connection.scalar(sa.select(read)))


def variables_held(
    connection: sa.Connection, ids: Sequence[str], first: date, last: date
) -> set[str]:
    chosen = _station.in_(ids), _day.between(first, last), _value.is_not(None)
    return set(connection.scalars(sa.select(_variable).where(*chosen).distinct()))


def stored_like(connection: sa.Connection, given: Readings) -> Readings:
    """Whatever is stored on these days. Two far-apart days do not fetch all between."""
    days, ids = np.unique(given.day).tolist(), given.station_ids()
    if len(days) > _LISTED_DAYS:
        return load(connection, ids, days[0], days[-1])
    return Readings.from_rows(connection.execute(_ON_DAYS, {"ids": ids, "days": days}).all())


def days_held(
    connection: sa.Connection, station_id: str, first: date, last: date, limit: int
) -> list[date]:
    held = sa.select(_day).where(_station == station_id, _day.between(first, last))
    return list(connection.scalars(held.distinct().order_by(_day).limit(limit)))


def history(connection: sa.Connection, station_id: str, day: date) -> list[Change]:
    """Every value that the day has had, oldest first."""
    values = sa.union_all(
        *(
            sa.select(table.c.variable, table.c.value, table.c.submission_id).where(
                table.c.station_id == station_id, table.c.day == day
            )
            for table in (earlier_values, observations)
        )
    ).subquery()
    changes = (
        sa.select(values.c.variable, values.c.value, *submissions.c["received_at", "source"])
        .join_from(values, submissions, values.c.submission_id == submissions.c.id)
        .where(submissions.c.undone_at.is_(None))
        .order_by(submissions.c.id, values.c.variable)
    )
    return [Change(*row) for row in connection.execute(changes)]
