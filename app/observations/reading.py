"""Readers of the stored record, for days or stations that a worker does not hold in memory."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from app.observations import queries, verdict_queries
from app.platform.database import Connection
from app.science.distribution import Floats
from app.science.floor import SoFar
from app.science.raindays import DAY, Calendar, Days
from app.science.reader import RainSoFar, RecordReader
from app.science.variables import RAIN, SO_FAR


def read_record(
    connection: Connection, ids: Sequence[str], variables: Sequence[str], first: date, last: date
) -> RecordReader:
    """Read these stations' days from the store. `variables` must start with rain."""
    grid = queries.load_grid(connection, ids, variables, first, last)
    return RecordReader(grid, verdict_queries.standing(connection, first, last))


def read_rain(
    connection: Connection, ids: Sequence[str], first: date, last: date
) -> tuple[RecordReader, RainSoFar]:
    """Return a reader of the days' rain, and their rain so far as [day, station]."""
    stored = queries.load(connection, ids, first, last)
    judged = verdict_queries.standing(connection, first, last)
    reader = RecordReader.of(stored, (RAIN, SO_FAR), ids, (first, last), judged)
    return reader, RainSoFar.of(reader, stored)


def as_floor(reported: RainSoFar, calendars: Sequence[Calendar], days: Days) -> SoFar | None:
    """Turn [day, station] reports of the rain days after `days` into a forecast's floor."""
    rain_mm = np.nan_to_num(reported.rain_mm)
    if not rain_mm.any():
        return None
    share_left: Floats = np.zeros(rain_mm.shape)
    for row, column in np.argwhere(rain_mm > 0).tolist():
        day, end_of = days[row].item(), calendars[column].rain_day_end
        start_s, end_s = end_of(day).timestamp(), end_of(day + DAY).timestamp()
        share_left[row, column] = (end_s - reported.as_of_s[row, column]) / (end_s - start_s)
    return SoFar(rain_mm, np.nan_to_num(share_left).clip(0, 1))
