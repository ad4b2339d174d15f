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

from app.core.lookahead import unfinished_days
from app.core.network import Network, Places
from app.core.raindays import Days, Issue
from app.core.record import Record
from app.core.variables import CALENDAR_DAY

Basis = Literal["observations", "neighbours", "climatology"]

LEADS = 10
OLDEST_ORIGIN = timedelta(days=LEADS - 1)
SKILFUL_DAYS = 3  # past these, a forecast from gauges is little but the normal
LEAST_SKILL = 0.02  # below it, people are told so of a day


class Evidence(StrEnum):
    """Who reported at the origin. Skill is tested for each case."""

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
    network: Network, record: Record, days: Days, targets: Places, issue: Issue
) -> Footing:
    """For forecasts made at the issue time of each of `days`."""
    record = record.between(days.min().item() - OLDEST_ORIGIN, days.max().item())
    rain = ~np.isnan(record.rain)
    daily = [name in CALENDAR_DAY for name in record.variables]
    weather = np.isfinite(record.values[..., targets][daily]).sum(axis=0) > 0

    rows = record.rows(days)[:, None] - np.arange(LEADS)  # [day, age]
    evening = weather[rows]  # [day, age, target]
    evening[:, 0] &= issue is Issue.EVENING
    by_morning, by_evening = (_neighbours_in(network, record, targets, each) for each in Issue)
    others = np.where(evening, by_evening[rows], by_morning[rows])
    own = rain[:, targets][rows]
    age = (own | (others > 0)).argmax(axis=1)

    chosen = np.arange(len(days))[:, None], age, np.arange(len(targets))
    own, others = own[chosen], others[chosen]
    most = 2 * others >= network.neighbours[targets].sum(axis=1)
    reported = own + others
    return Footing(age, evening[chosen] & (reported > 0), own, reported, 2 * own + most)


def _neighbours_in(
    network: Network, record: Record, targets: Places, issue: Issue
) -> NDArray[np.int64]:
    """How many neighbours' rain of each day had fallen and arrived, as [day, target]."""
    days = record.days
    counts = np.zeros((len(days), len(targets)), np.int64)
    for calendar in np.unique(network.calendar_of[targets]):
        group = network.calendar_of[targets] == calendar
        finished = unfinished_days(network, days, calendar, issue)[0] == 0
        usable = (finished & ~np.isnan(record.rain)).astype(np.float32)
        counts[:, group] = usable @ network.neighbours[targets[group]].T
    return counts
