"""The guard against look-ahead: which days had ended at an issue's time."""

from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from app.science.network import Network, Places
from app.science.raindays import DAY, Days, Issue
from app.science.record import Record
from app.science.variables import CALENDAR_DAY

# A forecast that knows only what had ended at its issue's time, as in training and in scores.
ON_TIME = timedelta(0)

_EVERYONE = slice(None)


def unfinished_days(
    network: Network, origins: Days, calendar: int, issue: Issue, places: Places | slice = _EVERYONE
) -> NDArray[np.int64]:
    """Count the days up to the origin that have not ended at the issue time.

    Indexed [rain day or calendar day, origin, station], for an issue made on one calendar.
    A neighbour that reads its gauge later is a day behind.
    """
    own, least = network.calendars[calendar], int(issue is Issue.MORNING)
    behind = np.zeros((2, len(origins), len(network.calendars)), np.int64)
    behind[1] = least
    for place, other in enumerate(network.calendars):
        if other == own:
            continue
        for row, origin in enumerate(origins.tolist()):
            moment = own.issue_time(origin, issue)
            behind[0, row, place] = max((origin - other.last_rain_day(moment)).days, 0)
            behind[1, row, place] = max((origin + DAY - other.today(moment)).days, least)
    return behind[..., network.calendar_of[places]]


def last_ended_days(
    network: Network,
    origins: Days,
    calendar: int,
    later: timedelta,
    places: Places | slice = _EVERYONE,
) -> NDArray[np.int64]:
    """Return the last rain day that each station has ended, `later` after each origin's own end.

    It is in days after the origin, and at most 1, as [origin, station]. On the issue's own
    calendar it is the origin.
    """
    own = network.calendars[calendar]
    ended = np.zeros((len(origins), len(network.calendars)), np.int64)
    for place, other in enumerate(network.calendars):
        for row, origin in enumerate(origins.tolist() if other != own else ()):
            last = other.last_rain_day(own.rain_day_end(origin) + later)
            ended[row, place] = min((last - origin).days, 1)
    return ended[:, network.calendar_of[places]]


def latest_rows(
    network: Network,
    record: Record,
    origins: Days,
    calendar: int,
    issue: Issue,
    later: timedelta = ON_TIME,
    places: Places | slice = _EVERYONE,
) -> NDArray[np.int64]:
    """Return the record's last row that a forecast may use, as [variable, origin, station].

    A forecast that is made `later` than the origin's end also takes the rain days that gauges on
    other calendars have ended and reported since. The record must then run a day past the origins.
    It holds the stations at `places`.
    """
    origin_rows = record.rows(origins)[:, None]
    rows = origin_rows - unfinished_days(network, origins, calendar, issue, places)
    if later and len(network.calendars) > 1:
        ended = origin_rows + last_ended_days(network, origins, calendar, later, places)
        for row in (ended - 1, ended):
            reported = ~np.isnan(np.take_along_axis(record.rain, row, axis=0))
            rows[0] = np.where(reported, np.maximum(row, rows[0]), rows[0])
    return rows[[int(name in CALENDAR_DAY) for name in record.variables]]


def known_at(
    network: Network,
    record: Record,
    origin: date,
    calendar: int,
    issue: Issue,
    needed_from: date = date.min,
) -> Record:
    """Return the record without any value whose period had not ended at the issue time.

    It is copied only if it holds such a value, and then from `needed_from` on.
    """
    latest = latest_rows(network, record, np.array([origin], "M8[D]"), calendar, issue)
    start = max(int(latest.min()) + 1, 0)
    unfinished = np.arange(start, record.values.shape[1])[:, None] > latest
    if not (unfinished & ~np.isnan(record.values[:, start:])).any():
        return record
    first = max(record.first, min(needed_from, record.first + start * DAY))
    known = record.between(first, record.last)
    known.values[:, -unfinished.shape[1] :][unfinished] = np.nan
    return known
