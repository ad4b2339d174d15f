"""Which reports a forecast can stand on.

It takes the latest origin at which the station or any neighbour reported rain. An older
origin means longer leads, and days past the last lead are climatology.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from app.science.lookahead import ON_TIME, last_ended_days, unfinished_days
from app.science.network import TARGETS_AT_ONCE, Network, Places
from app.science.peers import PEER_KM
from app.science.raindays import DAY, Days, Issue
from app.science.record import Record
from app.science.screening import Mask
from app.science.stations import in_parts
from app.science.variables import CALENDAR_DAY

Basis = Literal["observations", "neighbours", "guidance", "climatology"]
Counts = NDArray[np.int64]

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
class Coverage:
    """Which reports each forecast stands on, as arrays of [day, target]."""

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
    """Return the issues that a network with these variables has.

    An evening issue waits for the calendar day's weather, so some networks have none.
    """
    return list(Issue) if set(variables) & set(CALENDAR_DAY) else [Issue.MORNING]


def find_coverage(
    network: Network,
    record: Record,
    days: Days,
    targets: Places,
    issue: Issue,
    later: timedelta = ON_TIME,
) -> Coverage:
    """Choose each forecast's origin, and count who reported at it.

    The forecasts are made at the issue time of each of `days`, or `later` after its rain day.
    """
    first, last = days.min().item() - OLDEST_ORIGIN, days.max().item() + DAY
    mine, rain = record.part(first, last, targets), record.reported(first, last, slice(1))[0]
    daily = [name in CALENDAR_DAY for name in record.variables]
    weather = np.isfinite(mine.values[daily]).sum(axis=0) > 0

    rows = mine.rows(days)[:, None] - np.arange(LEADS)  # [day, age]
    evening = weather[rows]  # [day, age, target]
    evening[:, 0] &= issue is Issue.EVENING
    own = rain[:, targets][rows]
    origins = _Origins(network, mine.days, rows, later)
    others, due = origins.count_neighbours(rain, targets, evening)
    most = 2 * others >= due
    enough = own | (most & (others > 0))
    lately = np.asarray(enough[:, :SKILFUL_DAYS].any(axis=1))
    # Close gauges are looked for only where they could change the answer.
    undecided = np.flatnonzero((~lately & (others >= LEAST_CLOSE).any(axis=1)).any(axis=0))
    for part in in_parts(undecided, TARGETS_AT_ONCE) if len(undecided) else ():
        close = origins.count_close(rain, targets[part], evening[..., part])
        lately[:, part] |= (close[:, :SKILFUL_DAYS] >= LEAST_CLOSE).any(axis=1)

    age = (own | (others > 0)).argmax(axis=1)
    chosen = np.arange(len(days))[:, None], age, np.arange(len(targets))
    own, reported = own[chosen], own[chosen] + others[chosen]
    evidence = 2 * own + most[chosen]
    return Coverage(
        age, evening[chosen] & (reported > 0), own, reported, evidence, enough[:, 0], lately
    )


@dataclass(frozen=True)
class _Origins:
    """The origins that forecasts might take, for counting who reported at each.

    `rain` is [day, station], true where reported. `evening` and counts are [day, age, target].
    """

    network: Network
    days: Days
    rows: NDArray[np.int64]  # [day, age], in `days`
    later: timedelta

    def count_neighbours(self, rain: Mask, targets: Places, evening: Mask) -> tuple[Counts, Counts]:
        """Count the neighbours that reported, and the trained ones that were due."""
        network, sites = self.network, self.network.sites
        by_group = [sites.count(each) for each in (rain, self._or_next(rain), network.trained)]
        among = network.reaches(targets, sites.first_of_group)
        reported, due = self._count(by_group, sites.first_of_group, among, targets, evening)
        # A target is in one of its groups, and is no neighbour of its own.
        return reported - rain[:, targets][self.rows], due - network.trained[targets]

    def count_close(self, rain: Mask, targets: Places, evening: Mask) -> Counts:
        """Count the close neighbours that reported."""
        others = np.flatnonzero(rain.any(axis=0))
        close = np.hypot(*self.network.offsets_km(targets, others)) <= PEER_KM
        among, theirs = close & (targets[:, None] != others), rain[:, others]
        marks = theirs, self._or_next(theirs), self.network.trained[others]
        reported: Counts = self._count(marks, others, among, targets, evening)[0]
        return reported

    def _or_next(self, rain: Mask) -> Mask:
        """Say who reported each latest day or the one after."""
        either: Mask = rain[self.rows[:, 0]] | rain[self.rows[:, 0] + 1]
        return either

    def _count(
        self,
        marks: Sequence[NDArray[Any]],
        others: Places,
        among: Mask,
        targets: Places,
        evening: Mask,
    ) -> Counts:
        """Return two counts: of the reports that had ended, and of the trained stations due.

        `marks` say how many at each of `others` reported each day, reported `_or_next`, and were
        trained on. `among` is [target, other].
        """
        network, days, rows, latest = self.network, self.days, self.rows, self.rows[:, 0]
        rain, or_next, trained = marks
        counts = np.zeros((len(Issue), 2, *rows.shape, len(targets)), np.int64)
        for calendar in np.unique(network.calendar_of[targets]):
            group = network.calendar_of[targets] == calendar
            near = among[group].T.astype(np.float32)
            # An older origin is at least a day old, so gauges that are read later have ended it.
            ended_since = last_ended_days(network, days, calendar, DAY, others) >= 0
            for (reported, awaited), issue in zip(counts, Issue, strict=True):
                due = unfinished_days(network, days, calendar, issue, others)[0] == 0
                of_latest = (rain * due)[latest]
                if self.later:
                    ended = last_ended_days(network, days[latest], calendar, self.later, others)
                    of_latest = np.select(
                        [ended > 0, ended == 0], [or_next, rain[latest]], of_latest
                    )
                reported[..., group] = ((rain * (due | ended_since)) @ near)[rows]
                reported[:, 0, group] = of_latest @ near
                awaited[..., group] = ((trained * due) @ near)[rows]
        by_morning, by_evening = counts
        by_issue: Counts = np.where(evening, by_evening, by_morning)
        return by_issue
