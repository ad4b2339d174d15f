"""Reviewers' verdicts on values. Every one is kept, and the latest on a value stands."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

import sqlalchemy as sa

from app.platform import state
from app.platform.tables import verdicts
from app.science.readings import Readings, Row
from app.science.screening import Verdict, Verdicts


class Ruling(NamedTuple):
    station_id: str
    day: date
    variable: str
    value: float
    verdict: Verdict
    reason: str | None
    source: str
    given_at: datetime


_ALL = sa.select(*verdicts.c[Ruling._fields]).order_by(verdicts.c.id)
_BETWEEN = _ALL.where(verdicts.c.day.between(sa.bindparam("first"), sa.bindparam("last")))


def save(connection: sa.Connection, rulings: Sequence[Ruling]) -> None:
    if rulings:
        connection.execute(verdicts.insert(), [ruling._asdict() for ruling in rulings])
        state.mark_changed(connection, "verdicts")


def latest(connection: sa.Connection, first: date, last: date) -> dict[Row, Verdict]:
    """Return the last verdict on each value that has one."""
    rows = connection.execute(_BETWEEN, {"first": first, "last": last})
    return {(row.station_id, row.day, row.variable, row.value): row.verdict for row in rows}


def standing(connection: sa.Connection, first: date, last: date) -> Verdicts:
    found = latest(connection, first, last)
    judged = ([at for at in found if found[at] == each] for each in ("accepted", "rejected"))
    return Verdicts(*map(Readings.from_rows, judged)) if found else Verdicts.none()


def history(connection: sa.Connection, station_id: str, day: date) -> list[Ruling]:
    on_day = _ALL.where(verdicts.c.station_id == station_id, verdicts.c.day == day)
    return [Ruling(*row) for row in connection.execute(on_day)]
