"""Reviewers' verdicts on stored values."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from app.errors import ConflictError, NotFoundError
from app.observations import queries as observation_queries
from app.observations import verdict_queries
from app.platform import job_queue
from app.platform.database import Connection
from app.platform.job_queue import Kind
from app.quality.flags import Status
from app.runtime import Runtime
from app.science.reader import judged_values
from app.science.screening import Verdict


class Decision(NamedTuple):
    date: date
    field: str
    verdict: Verdict
    value: float | None  # that the reviewer saw
    reason: str | None
    status: Status | None = None  # that the reviewer saw


def judge(runtime: Runtime, name: str, decisions: Sequence[Decision], source: str) -> None:
    """Store a reviewer's verdicts on a station's values, all of them or none."""
    with runtime.database.write() as connection:
        view, now = runtime.view(connection), runtime.clock()
        id_ = view.register.find(name).id
        if not decisions:
            return
        days = [decision.date for decision in decisions]
        values, rulings = stored_values(connection, id_, min(days), max(days)), []
        statuses = verdict_queries.latest(connection, min(days), max(days))
        for day, field, verdict, seen, reason, seen_status in decisions:
            if (value := values.get((day, field))) is None:
                raise NotFoundError(f"{id_} has no {field} on {day}")
            if seen is not None and np.float32(seen) != np.float32(value):
                raise ConflictError(f"{id_}'s {field} on {day} is now {value:g}, not {seen:g}")
            status = statuses.get((id_, day, field, value), "open")
            if seen_status and status not in (seen_status, verdict):
                raise ConflictError(f"{id_}'s {field} on {day} is now {status}, not {seen_status}")
            rulings.append(
                verdict_queries.Ruling(id_, day, field, value, verdict, reason, source, now)
            )
        verdict_queries.save(connection, rulings)
        job_queue.ask(connection, Kind.REPORT, [id_])


def stored_values(
    connection: Connection, station_id: str, first: date, last: date
) -> dict[tuple[date, str], float]:
    return judged_values(observation_queries.load(connection, [station_id], first, last))
