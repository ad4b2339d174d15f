"""What a logger's new readings change in the record."""

from datetime import date, datetime

import numpy as np

from app.observations.logger_queries import Earlier
from app.science import loggers
from app.science.loggers import Log
from app.science.raindays import DAY
from app.science.readings import Readings, Row
from app.science.stations import Station
from app.science.variables import AS_OF, RAIN, SO_FAR


def changed_days(station: Station, earlier: Earlier, coming: Log, now: datetime) -> Readings:
    """Return the values of the days that the readings change, or lie in.

    Other days are left alone, or each reading would undo a correction of the day before.
    """
    calendar = station.calendar

    def by_day(log: Log, moment: datetime) -> dict[date, dict[str, float]]:
        added = loggers.add_up(log, calendar, moment)
        values = added.values(np.datetime64(calendar.last_rain_day(moment) + DAY))
        return {
            day: {name: float(its[row]) for name, its in values.items() if not np.isnan(its[row])}
            for row, day in enumerate(added.days.tolist())
        }

    before = by_day(earlier.log, earlier.received_at or now)
    after = by_day(loggers.updated(earlier.log, coming), now)
    own = set(loggers.rain_days_of(calendar, coming["end_s"]).tolist())
    rows: list[Row] = []
    for day in sorted({*before, *after}):
        was, values = before.get(day, {}), after.get(day, {})
        if day in own or values != was:
            # What the logger said before, and says no more, is taken back.
            gone = dict.fromkeys(name for name in (RAIN, SO_FAR, AS_OF) if name in was)
            rows += [(station.id, day, name, v) for name, v in (gone | values).items()]
    return Readings.from_rows(rows)
