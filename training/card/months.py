"""The card's figures for outlooks and for silent gauges, each beside the calendar month's mean."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.models import card
from app.models.estimator import Estimator
from app.models.forecaster import Forecaster
from app.models.manifest import Period
from app.models.monthly import SAME_MONTH
from app.models.outlooks import lookback, outlook
from app.science.distribution import Floats
from app.science.gap_features import SOURCES
from app.science.gauges import Gauges
from app.science.month_sums import TREND, WET_VARIANCE, Sums
from app.science.months import YEAR_MONTHS, Months, lengths, month_of_year
from app.science.raindays import Issue
from app.science.reader import Reports
from app.science.record import Record
from app.science.routing import CLASS_EDGES_MM
from app.science.summary import Summary
from training.dataset import Split
from training.monthly.choices import silent_days
from training.monthly.fit import whole_months
from training.monthly.normals import calendar_mean, outcomes

MID_MONTH_DAY = 15
VARYING_MONTHS = 8
LEAST_MONTHS = 6


class Said(NamedTuple):
    """[month, station, 2], for dry days and for rain. A model alone has no range."""

    mean: Floats
    low: Floats | None = None
    high: Floats | None = None

    @classmethod
    def of(cls, sums: Sums) -> "Said":
        rain = np.moveaxis(sums.rain_range().round(1), -1, 0)
        pairs = (sums.dry_days, sums.rain_mm), *zip(sums.dry_range(), rain, strict=True)
        return cls(*(np.stack(pair, axis=-1) for pair in pairs))


def monthly_scores(
    forecaster: Forecaster, estimator: Estimator, data: Split, known: Record, truth: Record
) -> card.MonthlyScores:
    months, network = whole_months(data.scored), estimator.network
    outcome, calendar = (
        _as_dry(wet, months) for wet in (outcomes(truth, months), calendar_mean(data.clean, months))
    )
    spread = network.normals.months[..., WET_VARIANCE].mean(axis=1)
    varying = np.sort(np.argsort(spread)[-VARYING_MONTHS:])
    said = _outlooks(forecaster, estimator, data, known, months) | _alone(estimator, known, months)
    days: list[card.DayScore] = []
    for source in estimator.models.days:
        silent = silent_days(estimator, known, months, source)
        sums = estimator.months(known, silent, months, network.everyone)
        said[f"silent_{SOURCES[source]}"] = Said.of(sums)
        days += _classes(estimator, known, truth, data.scored, source)
    counted = np.isin(month_of_year(months), varying)
    return card.MonthlyScores(
        varying_months=(varying + 1).tolist(),
        trend=_by_figure(network.normals.months[..., TREND].any(axis=(0, 1))),
        months_ahead=_by_figure((estimator.models.tables.month_ahead > 0).sum(axis=0)),
        blend={
            f"{SOURCES[source]}.{name}": _by_figure(estimator.models.tables.month_blend[source, at])
            for source in estimator.models.days
            for at, name in enumerate(SAME_MONTH)
            if source & (1 << at)
        },
        months=[
            row
            for job, each in said.items()
            for row in _month_scores(job, each, outcome, calendar, counted, network.ids)
        ],
        days=days,
    )


def _by_figure(values: Any) -> dict[card.Figure, Any]:
    return dict(zip(card.FIGURES, values.tolist(), strict=True))


def _as_dry(wet_and_rain: Floats, months: Months) -> Floats:
    wet, rain = np.moveaxis(wet_and_rain, -1, 0)
    return np.stack([lengths(months)[:, None] - wet, rain], axis=-1)


def _outlooks(
    forecaster: Forecaster, estimator: Estimator, data: Split, known: Record, months: Months
) -> dict[str, Said]:
    """From the morning issue of each month's 15th."""
    network, leads = estimator.network, {"mid_month": 0, "next_month": 1, "year_ahead": YEAR_MONTHS}
    gauges = Gauges.of_days(data.record)
    said = np.empty((len(months) + YEAR_MONTHS, len(Said._fields), len(leads), len(network.ids), 2))
    for row, month in enumerate(np.arange(months[0] - YEAR_MONTHS, months[-1] + 1)):
        origin = np.array([month], "M8[D]") + MID_MONTH_DAY - 1
        span = origin[0].item() - lookback(estimator), origin[0].item()
        reports = Reports(known.between(*span), gauges.between(*span))
        for calendar in range(len(network.calendars)):
            targets = np.flatnonzero(network.calendar_of == calendar)
            daily = forecaster.forecast(reports.usable, origin, targets, Issue.MORNING)
            sums = outlook(estimator, reports, span[1], targets, Issue.MORNING, daily).sums
            said[row][..., targets, :] = np.array(Said.of(sums))[:, list(leads.values())]
    return {
        job: Said(*said[YEAR_MONTHS - ahead :][: len(months), :, place].swapaxes(0, 1))
        for place, (job, ahead) in enumerate(leads.items())
    }


def _alone(estimator: Estimator, known: Record, months: Months) -> dict[str, Said]:
    """Each Gaussian process by itself, whether it is served or not."""
    everyone = estimator.network.everyone
    return {
        f"process_{name}": Said(
            _as_dry(
                estimator.by_model(name, known, months, everyone, YEAR_MONTHS * (name == "ahead")),
                months,
            )
        )
        for name in estimator.models.months
    }


def _month_scores(
    job: str,
    said: Said,
    outcome: Floats,
    calendar: Floats,
    counted: NDArray[np.bool_],
    ids: list[str],
) -> Iterator[card.MonthScore]:
    for column, figure in enumerate(card.FIGURES):
        for place, station in enumerate(ids):
            at = slice(None), place, column
            truth, both = outcome[at], np.array([said.mean[at], calendar[at]])
            known = np.isfinite(both + truth).all(axis=0)
            if known.sum() < LEAST_MONTHS or not np.ptp(truth[known]):
                continue
            rmse = np.sqrt(((both - truth)[:, known] ** 2).mean(axis=1)).round(3)
            with np.errstate(all="ignore"):  # an estimate that never varies explains nothing
                r2 = np.nan_to_num(np.corrcoef(truth[known], both[:, known])[0, 1:] ** 2).round(4)
            held = None
            if said.low is not None and said.high is not None and (known & counted).any():
                inside = (said.low[at] <= truth) & (truth <= said.high[at])
                held = inside[known & counted].mean().round(4)
            yield card.MonthScore(
                job=job,
                figure=figure,
                station=station,
                months=int(known.sum()),
                rmse=rmse[0],
                calendar_rmse=rmse[1],
                r2=r2[0],
                calendar_r2=r2[1],
                in_range=held,
            )


def _classes(
    estimator: Estimator, known: Record, truth: Record, period: Period, source: int
) -> Iterator[card.DayScore]:
    scored, network = truth.between(period.first, period.last), estimator.network
    day, place = np.nonzero(~np.isnan(scored.rain))
    days = scored.days[day]
    rain, used = estimator.days(known, days, place, np.zeros(len(day), bool), source)
    normal = estimator.normal_days(days, place)
    happened = np.digitize(scored.rain[day, place], CLASS_EDGES_MM)
    right = np.array([Summary.of(each).classes.argmax(-1) == happened for each in (rain, normal)])
    for at, station in enumerate(network.ids):
        if (its := (place == at) & (used == source)).any():
            ours, usually = right[:, its].mean(axis=1).round(4)
            yield card.DayScore(
                source=SOURCES[source],
                station=station,
                days=int(its.sum()),
                accuracy=ours,
                climatology_accuracy=usually,
            )
