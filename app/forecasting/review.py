"""Reviewers' verdicts on stored values."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from app.core.errors import ConflictError, NotFoundError
from app.core.flags import Status
from app.core.reader import judged_values
from app.core.screening import Verdict
from app.forecasting.desk import Desk
from app.store import jobs, observations, verdicts
from app.store.database import Connection
from app.store.jobs import Kind


class Decision(NamedTuple):
    date: date
    field: str
    verdict: Verdict
    value: float | None  # that the reviewer saw
    reason: str | None
    status: Status | None = None  # that the reviewer saw


def judge(desk: Desk, name: str, decisions: Sequence[Decision], source: str) -> None:
    """Store all of the decisions or none."""
    with desk.database.write() as connection:
        view, now = desk.view(connection), desk.clock()
        id_ = view.register.find(name).id
        if not decisions:
            return
        days = [decision.date for decision in decisions]
        values, rulings = stored_values(connection, id_, min(days), max(days)), []
        statuses = verdicts.latest(connection, min(days), max(days))
        for day, field, verdict, seen, reason, seen_status in decisions:
            if (value := values.get((day, field))) is None:
                raise NotFoundError(f"{id_} has no {field} on {day}")
            if seen is not None and np.float32(seen) != np.float32(value):
                raise ConflictError(f"{id_}'s {field} on {day} is now {value:g}, not {seen:g}")
            status = statuses.get((id_, day, field, value), "open")
            if seen_status and status not in (seen_status, verdict):
                raise ConflictError(f"{id_}'s {field} on {day} is now {status}, not {seen_status}")
            rulings.append(verdicts.Ruling(id_, day, field, value, verdict, reason, source, now))
        verdicts.save(connection, rulings)
        jobs.ask(connection, Kind.REPORT, [id_])


def stored_values(
    connection: Connection, station_id: str, first: date, last: date
) -> dict[tuple[date, str], float]:
    return judged_values(observations.load(connection, [station_id], first, last))
