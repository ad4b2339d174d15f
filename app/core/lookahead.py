"""The guard against look-ahead: which days had ended at an issue's time."""

from dataclasses import replace
from datetime import date

import numpy as np
from numpy.typing import NDArray

from app.core.network import Network
from app.core.raindays import DAY, Days, Issue
from app.core.record import Record
from app.core.variables import CALENDAR_DAY


def unfinished_days(
    network: Network, origins: Days, calendar: int, issue: Issue
) -> NDArray[np.int64]:
    """How many days up to the origin have not ended at the issue time.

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
    return behind[..., network.calendar_of]


def latest_rows(
    network: Network, record: Record, origins: Days, calendar: int, issue: Issue
) -> NDArray[np.int64]:
    """The record's last usable row, as [variable, origin, station]."""
    period = [int(name in CALENDAR_DAY) for name in record.variables]
    return (
        record.rows(origins)[:, None] - unfinished_days(network, origins, calendar, issue)[period]
    )


def known_at(network: Network, record: Record, origin: date, calendar: int, issue: Issue) -> Record:
    """The record without any value whose period had not ended at the issue time."""
    latest = latest_rows(network, record, np.array([origin], "M8[D]"), calendar, issue)
    ended = np.arange(record.values.shape[1])[:, None] <= latest
    return replace(record, values=np.where(ended, record.values, np.float32(np.nan)))
