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
from app.forecasting.issue import issue
from app.store import forecasts, observations, verdicts, watches
from app.store.database import Connection
from app.store.forecasts import Issued


class Decision(NamedTuple):
    date: date
    field: str
    verdict: Verdict
    value: float | None  # that the reviewer saw
    reason: str | None
    status: Status | None = None  # that the reviewer saw


def judge(desk: Desk, name: str, decisions: Sequence[Decision], source: str) -> list[Issued]:
    """Store all of the decisions or none, and reissue the station in the same transaction."""
    with desk.database.write() as connection:
        view, now = desk.view(connection), desk.clock()
        id_, network = view.register.find(name).id, view.forecaster.network
        if not decisions:
            return []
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
        watches.wake(connection, [id_])
        if id_ not in network.places:
            return []
        forecasts.outdate(connection, network.around([id_]))
        return issue(desk, connection, view, view.live.read(connection, now), [id_], now)


def stored_values(
    connection: Connection, station_id: str, first: date, last: date
) -> dict[tuple[date, str], float]:
    return judged_values(observations.load(connection, [station_id], first, last))
