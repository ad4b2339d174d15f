"""This month and the next twelve: what was observed, what is forecast and what is usual."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from app.models.estimator import Estimator
from app.models.forecaster import AHEAD, LOOKBACK, Outcome
from app.science.lookahead import known_at
from app.science.month_sums import MEANS, Sums, day_figures
from app.science.months import LONGEST_MONTH_DAYS, YEAR_MONTHS, Months
from app.science.network import Places
from app.science.raindays import DAY, Issue
from app.science.reader import Reports

Basis = Literal["normal", "trend", "recent_months", "days"]
BASES: tuple[Basis, ...] = get_args(Basis)

MONTHS_AHEAD = np.arange(YEAR_MONTHS + 1)


@dataclass(frozen=True)
class Outlook:
    """The outlook for this month and the next twelve, as arrays of [month, target]."""

    months: Months
    sums: Sums
    normal: Sums
    basis: NDArray[np.int64]  # places in `BASES`, with a last axis for dry days and for rain
    observed: NDArray[np.int64]  # each of these three counts days
    estimated: NDArray[np.int64]
    forecast: NDArray[np.int64]


def lookback(estimator: Estimator) -> timedelta:
    """Return how much of the record a forecast and its outlook need."""
    looks_far = estimator.models.tables.month_ahead.any()
    return timedelta(days=len(MONTHS_AHEAD) * LONGEST_MONTH_DAYS) if looks_far else LOOKBACK


def outlook(
    estimator: Estimator, reports: Reports, day: date, targets: Places, issue: Issue, daily: Outcome
) -> Outlook:
    """Return the outlook at the issue time of `day`, for stations that share a calendar.

    `daily` is their daily forecast.
    """
    network, today = estimator.network, day + DAY * (issue is Issue.EVENING)
    calendar, needed_from = network.calendar_of[targets[0]], day - lookback(estimator)
    record = known_at(network, reports.usable, day, calendar, issue, needed_from)
    months = np.datetime64(today, "M") + MONTHS_AHEAD
    days = estimator.month_days(record, reports.gauges.at(targets), months, targets, day)

    # A day that is only climatology says no more than the month's normal.
    target, lead = np.nonzero((daily.rain.log_reach != daily.normal.log_reach).any(axis=-1)[0])
    dates = np.datetime64(day) + AHEAD[lead]
    month = (dates.astype("M8[M]") - months[0]).astype(np.int64)
    at = month, (dates - months[month]).astype(np.int64), target
    forecast = np.zeros(days.source.shape, bool)
    forecast[at], days.figures[at] = True, day_figures(daily.rain)[0, target, lead]
    days.scales[(*at, MEANS)] = 1

    sums, normal = days.sums(), estimator.normal(months, targets)
    counts = [days.count(each) for each in (np.isfinite(days.seen[0]), days.source > 0, forecast)]
    basis = (estimator.trend(months, targets) != 0) * BASES.index("trend")
    if (weights := estimator.models.tables.month_ahead[:, None]).any():
        said = estimator.by_model("ahead", record, months[1:], targets, MONTHS_AHEAD[1:])
        shift = weights * np.nan_to_num(said - normal.figures[1:, :, MEANS])
        figures = sums.figures.copy()
        figures[1:, :, MEANS] += shift
        sums, basis[1:][shift != 0] = replace(sums, figures=figures), BASES.index("recent_months")
    basis[np.any(counts, axis=0)] = BASES.index("days")
    return Outlook(months, sums, normal, basis, *counts)
