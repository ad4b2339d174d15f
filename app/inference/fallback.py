"""Which reports a forecast can stand on.

It takes the latest origin at which the station or any neighbour reported rain. An older
origin means longer leads, and days past the last lead are climatology.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from app.core.lookahead import ON_TIME, last_ended_days, unfinished_days
from app.core.network import Network, Places
from app.core.raindays import DAY, Days, Issue
from app.core.record import Record
from app.core.variables import CALENDAR_DAY

Basis = Literal["observations", "neighbours", "guidance", "climatology"]

LEADS = 10
OLDEST_ORIGIN = timedelta(days=LEADS - 1)
SKILFUL_DAYS = 3  # past these, a forecast from gauges is little but the normal
LEAST_SKILL = 0.02  # below it, people are told so of a day
LEAST_CLOSE = 2  # so many close gauges can speak for a station that is overdue


class Evidence(StrEnum):
    """Who reported at the origin. Skill is tested for each case.

    "Most" is as many as half of the neighbours that the model was trained with, and that were due.
    Any gauge counts towards it and no added gauge raises it, so adding one never weakens a case.
    """

    FEW_NEIGHBOURS = "few_neighbours"
    MOST_NEIGHBOURS = "most_neighbours"
    STATION_AND_FEW = "station_and_few"
    STATION_AND_MOST = "station_and_most"


@dataclass(frozen=True)
class Footing:
    """Arrays of [day, target]."""

    age: NDArray[np.int64]  # days from the origin to the last finished rain day
    evening: NDArray[np.bool_]
    own: NDArray[np.bool_]  # the station reported at the origin
    reported: NDArray[np.int64]  # stations that did, with this one; 0 means climatology
    evidence: NDArray[np.int64]  # a place in `Evidence`
    enough_now: NDArray[np.bool_]  # the station or most neighbours reported its last rain day
    enough_lately: NDArray[np.bool_]  # they or close ones did, in the days that still give skill

    def uses(self, issue: Issue) -> NDArray[np.bool_]:
        uses: NDArray[np.bool_] = (self.reported > 0) & (self.evening == (issue is Issue.EVENING))
        return uses

    def basis(self, at: tuple[int, int] | int) -> Basis:
        if self.own[at]:
            return "observations"
        return "neighbours" if self.reported[at] else "climatology"


def issues_for(variables: Sequence[str]) -> list[Issue]:
    """An evening issue waits for the calendar day's weather, so some networks have none."""
    return list(Issue) if set(variables) & set(CALENDAR_DAY) else [Issue.MORNING]


def find_footing(
    network: Network,
    record: Record,
    days: Days,
    targets: Places,
    issue: Issue,
    later: timedelta = ON_TIME,
) -> Footing:
    """For forecasts made at the issue time of each of `days`, or `later` after its rain day."""
    record = record.between(days.min().item() - OLDEST_ORIGIN, days.max().item() + DAY)
    daily = [name in CALENDAR_DAY for name in record.variables]
    weather = np.isfinite(record.values[..., targets][daily]).sum(axis=0) > 0

    rows = record.rows(days)[:, None] - np.arange(LEADS)  # [day, age]
    evening = weather[rows]  # [day, age, target]
    evening[:, 0] &= issue is Issue.EVENING
    by_morning, by_evening = (
        _count_neighbours(network, record, rows, targets, each, later) for each in Issue
    )
    others, close, due = np.where(evening, by_evening, by_morning)
    own = ~np.isnan(record.rain[:, targets][rows])
    most = 2 * others >= due
    enough = own | (most & (others > 0))
    lately = np.asarray((enough | (close >= LEAST_CLOSE))[:, :SKILFUL_DAYS].any(axis=1))

    age = (own | (others > 0)).argmax(axis=1)
    chosen = np.arange(len(days))[:, None], age, np.arange(len(targets))
    own, reported = own[chosen], own[chosen] + others[chosen]
    evidence = 2 * own + most[chosen]
    return Footing(
        age, evening[chosen] & (reported > 0), own, reported, evidence, enough[:, 0], lately
    )


def _count_neighbours(
    network: Network,
    record: Record,
    rows: NDArray[np.int64],
    targets: Places,
    issue: Issue,
    later: timedelta,
) -> NDArray[np.int64]:
    """Count the neighbours that reported, the close ones among them, and the trained ones due.

    The result is [count, day, age, target], for [day, age] rows of the record.
    """
    days, rain, latest = record.days, ~np.isnan(record.rain), rows[:, 0]
    counts = np.zeros((3, *rows.shape, len(targets)), np.int64)
    for calendar in np.unique(network.calendar_of[targets]):
        group = network.calendar_of[targets] == calendar
        due = unfinished_days(network, days, calendar, issue)[0] == 0
        # An older origin is at least a day old, so gauges that are read later have ended it too.
        of_older = rain & (due | (last_ended_days(network, days, calendar, DAY) >= 0))
        of_latest = (rain & due)[latest]
        if later:
            ended = last_ended_days(network, days[latest], calendar, later)
            of_latest |= (rain[latest] & (ended >= 0)) | (rain[latest + 1] & (ended > 0))
        near, close = (
            each[targets[group]].T.astype(np.float32)
            for each in (network.neighbours, network.close)
        )
        for count, among in zip(counts, (near, close), strict=False):
            count[..., group] = (of_older @ among)[rows]
            count[:, 0, group] = of_latest @ among
        counts[2][..., group] = ((due & network.trained) @ near)[rows]
    return counts
