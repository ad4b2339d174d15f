from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.forecasts.compose import next_change
from app.science.raindays import DAY, Calendar, Issue, day_of_year
from tests.helpers import moment

BMD = Calendar("Asia/Dhaka", 6)
ZONES = ["Asia/Dhaka", "Australia/Sydney", "America/Santiago", "Pacific/Kiritimati", "Etc/GMT+12"]
calendars = st.builds(Calendar, st.sampled_from(ZONES), st.integers(0, 23), st.integers(0, 59))
moments = st.datetimes(datetime(2000, 1, 1), datetime(2030, 1, 1), timezones=st.just(UTC))


@pytest.mark.parametrize(
    ("now", "origin", "issue"),
    [
        ("2024-06-17T05:59:59+06:00", 16, Issue.EVENING),
        ("2024-06-17T06:00:00+06:00", 17, Issue.MORNING),
        ("2024-06-17T23:59:59+06:00", 17, Issue.MORNING),
        ("2024-06-18T00:00:00+06:00", 17, Issue.EVENING),
    ],
)
def test_the_issue_turns_at_the_reading_hour_and_at_midnight(now, origin, issue):
    assert BMD.latest_issue(moment(now)) == (date(2024, 6, origin), issue)


def test_a_rain_day_follows_the_wall_clock_through_daylight_saving():
    sydney, day = Calendar("Australia/Sydney", 9), date(2023, 10, 1)
    assert sydney.rain_day_end(day) - sydney.rain_day_end(day - DAY) == timedelta(hours=23)


@given(calendars, moments)
def test_now_lies_in_the_day_after_the_last_finished_one(calendar, now):
    day = calendar.last_rain_day(now)
    assert calendar.rain_day_end(day) <= now < calendar.rain_day_end(day + DAY)


@given(calendars, moments, st.integers(0, 72))
def test_nothing_changes_before_the_next_change(calendar, now, hours):
    grace = timedelta(hours=hours)
    until = next_change(calendar, grace, now)
    last = until - timedelta(microseconds=1)
    assert until > now
    assert calendar.latest_issue(last) == calendar.latest_issue(now)
    assert calendar.last_rain_day(last - grace) == calendar.last_rain_day(now - grace)


def test_leap_years_keep_their_seasons():
    days = np.array(["2024-02-28", "2024-02-29", "2024-03-01", "2023-03-01", "2024-12-31"], "M8[D]")
    assert day_of_year(days).tolist() == [58, 59, 59, 59, 364]
