"""When a station's days end.

Rain day D is the 24 hours that end at the station's hour on D. Every other variable
dated D describes the calendar day D.
"""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

Clock = Callable[[], datetime]
Days = NDArray[np.datetime64]

DAY = timedelta(days=1)
EARLIEST_DAY = date(1800, 1, 1)
YEAR_DAYS = 365


class Issue(StrEnum):
    MORNING = "morning"  # knows rain to the origin, and the rest to the day before
    EVENING = "evening"  # knows everything to the origin


class Calendar(NamedTuple):
    """The days of all stations that share a time zone and a reading time."""

    timezone: str
    rain_day_hour: int
    rain_day_minute: int = 0

    @property
    def reading_time(self) -> str:
        return f"{self.rain_day_hour:02}:{self.rain_day_minute:02}"

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(self.timezone))

    def rain_day_end(self, day: date) -> datetime:
        return self._at(day, time(self.rain_day_hour, self.rain_day_minute))

    def calendar_day_end(self, day: date) -> datetime:
        return self._at(day + DAY, time.min)

    def issue_time(self, origin: date, issue: Issue) -> datetime:
        """Return the moment by which every period that this issue uses has ended."""
        if issue is Issue.MORNING:
            return self.rain_day_end(origin)
        return self.calendar_day_end(origin)

    def today(self, now: datetime) -> date:
        return self.local(now).date()

    def last_rain_day(self, now: datetime) -> date:
        """Return the latest rain day that has ended."""
        today = self.today(now)
        return today if self.rain_day_end(today) <= now else today - DAY

    def latest_issue(self, now: datetime) -> tuple[date, Issue]:
        origin = self.last_rain_day(now)
        return origin, Issue.EVENING if self.calendar_day_end(origin) <= now else Issue.MORNING

    def _at(self, day: date, clock: time) -> datetime:
        # In UTC, because Python compares times of one zone by the wall clock.
        return datetime.combine(day, clock, ZoneInfo(self.timezone)).astimezone(UTC)


def system_clock() -> datetime:
    return datetime.now(UTC)


def day_range(first: date, last: date) -> Days:
    return np.arange(np.datetime64(first, "D"), np.datetime64(last, "D") + 1)


def day_of_year(days: Days) -> NDArray[np.int64]:
    """Return each day's place in a 365-day year, from 0. 29 February shares 1 March's."""
    years = days.astype("datetime64[Y]")
    elapsed = (days - years).astype(np.int64)
    leap = ((years + 1).astype("datetime64[D]") - years).astype(np.int64) > YEAR_DAYS
    place: NDArray[np.int64] = elapsed - (leap & (elapsed > 59))
    return place
