"""Loggers' readings, kept for a while so that later ones can complete their rain days.

A row holds what one request or import gave for one station, as `loggers.READING`s.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from app.platform.tables import logger_readings
from app.science.loggers import DAY_S, READING, Log, updated

KEPT_FOR = timedelta(days=40)

# A rain day and the reading before it lie within this of any of its readings.
NEARBY_S = 2 * DAY_S + DAY_S // 2

_row = logger_readings.c


class Earlier(NamedTuple):
    log: Log
    received_at: datetime | None  # of the latest


def load(connection: sa.Connection, station_id: str, coming: Log) -> Earlier:
    """Return the stored readings that may share a rain day with the coming ones."""
    first_s, last_s = int(coming["end_s"].min()) - NEARBY_S, int(coming["end_s"].max()) + NEARBY_S
    near = _row.station_id == station_id, _row.last_s >= first_s, _row.first_s <= last_s
    rows = sa.select(_row.received_at, _row.first_s, _row.body).where(*near).order_by(_row.id)
    parts, end_s, received_at = [np.zeros(0, READING)], -np.inf, None
    for received_at, start_s, body in connection.execute(rows):  # noqa: B007
        log = np.frombuffer(body, READING)
        # Most follow the last in time, and so replace nothing.
        parts = [*parts, log] if start_s >= end_s else [updated(np.concatenate(parts), log)]
        end_s = max(end_s, log["end_s"][-1])
    return Earlier(np.concatenate(parts), received_at)


def worth_keeping(log: Log, now: datetime) -> Log:
    """Return the readings that another file may add to: the first, the last and recent ones."""
    ends_s = log["end_s"]
    since_s = min(ends_s.max() - NEARBY_S, (now - KEPT_FOR).timestamp())
    return np.compress((ends_s <= ends_s.min() + NEARBY_S) | (ends_s >= since_s), log)


def save(
    connection: sa.Connection, logs: Mapping[str, Log], now: datetime, import_id: int | None = None
) -> None:
    for station_id, log in logs.items():
        old = _row.station_id == station_id, _row.received_at < now - KEPT_FOR
        connection.execute(logger_readings.delete().where(*old))
        span = {"first_s": int(log["start_s"].min()), "last_s": int(log["end_s"].max())}
        about = {"station_id": station_id, "import_id": import_id, "received_at": now}
        connection.execute(logger_readings.insert(), about | span | {"body": log.tobytes()})


def delete(connection: sa.Connection, import_id: int) -> None:
    connection.execute(logger_readings.delete().where(_row.import_id == import_id))
