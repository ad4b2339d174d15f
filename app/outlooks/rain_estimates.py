"""Estimates of the days and months that a gauge missed. None is ever stored."""

from dataclasses import dataclass
from datetime import date, timedelta
from itertools import compress
from typing import Any, Literal

import numpy as np

from app.models.estimator import EVERY_SOURCE, Estimator
from app.outlooks.month_items import month_items
from app.outlooks.observed_months import station_gauges
from app.outlooks.schemas import EstimatedDays, EstimatedMonths
from app.runtime import Runtime
from app.science.features import HISTORY
from app.science.gap_features import NEIGHBOURS, SOURCES
from app.science.gauges import DRY_BELOW_MM, Gauges
from app.science.lookahead import known_at
from app.science.month_sums import RANGE_LEVELS
from app.science.months import Months, bounds
from app.science.network import Places
from app.science.raindays import DAY
from app.science.record import Record
from app.science.repeats import MEMORY
from app.science.routing import classified
from app.science.stations import Station
from app.science.summary import Summary, mean_mm
from app.science.variables import VARIABLES

# What to leave out as though it had never been reported: the station's rain, or all of it.
Ignored = Literal["rain", "station"]

LONGEST_TOTAL = timedelta(days=VARIABLES["rain_days"].high)


@dataclass(frozen=True)
class _Inputs:
    estimator: Estimator
    record: Record
    gauges: Gauges  # the station's alone, on the wanted days that have ended
    target: Places
    allowed: int
    about: dict[str, Any]


def estimated_days(
    runtime: Runtime, station: Station, first: date, last: date, ignored: Ignored | None
) -> EstimatedDays:
    known = _inputs(runtime, station, first, last, ignored)
    rain_mm, _, rained = known.gauges.values[..., 0]
    days = known.gauges.days[missed := np.isnan(rain_mm)]
    places = known.target.repeat(len(days))
    rain, source = known.estimator.days(
        known.record, days, places, rained[missed] == 1, known.allowed
    )
    summary, ranges = Summary.of(rain), rain.quantiles(RANGE_LEVELS).round(2)
    normals = mean_mm(known.estimator.normal_days(days, places))
    dry = (1 - rain.exceedance([DRY_BELOW_MM])[:, 0]).round(4)
    columns = days, source, dry, summary.mean, ranges, normals, summary.classes
    items = [
        {
            "date": day,
            "basis": SOURCES[basis],
            "dry_chance": chance,
            "rain_mm": {"mean": mean, "low": low, "high": high, "normal": normal},
            "intensity": classified(classes),
        }
        for day, basis, chance, mean, (low, high), normal, classes in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]
    return EstimatedDays.model_validate(known.about | {"days": items})


def estimated_months(
    runtime: Runtime, station: Station, wanted: Months, ignored: Ignored | None
) -> EstimatedMonths:
    """Estimate the wanted months that have ended with a missed day.

    The month under way has its outlook instead.
    """
    known = _inputs(runtime, station, *bounds(wanted), ignored)
    estimator, items = known.estimator, []
    if len(months := wanted[wanted < np.datetime64(known.gauges.last + DAY, "M")]):
        days = estimator.month_days(
            known.record, known.gauges, months, known.target, known.gauges.last, known.allowed
        )
        (every,) = month_items(
            months,
            estimator.months(known.record, days, months, known.target),
            estimator.normal(months, known.target),
            days.count(np.isfinite(days.seen[0])),
            days_estimated=days.count(days.source > 0),
            basis=np.array(SOURCES)[days.main_source],
        )
        items = list(compress(every, days.count(days.source >= 0)[:, 0]))
    return EstimatedMonths.model_validate(known.about | {"months": items})


def _inputs(
    runtime: Runtime, station: Station, first: date, last: date, ignored: Ignored | None
) -> _Inputs:
    with runtime.database.read() as connection:
        view, now = runtime.view(connection), runtime.clock()
        estimator, network = view.estimator_for(station), view.forecaster.network
        origin, issue = station.calendar.latest_issue(now)
        last = min(last, origin)
        gauges = station_gauges(connection, view, station, first, last + LONGEST_TOTAL).between(
            first, last
        )
        if ignored:
            gauges.values[:] = np.nan
        # The network is read only around the missed days.
        missed = gauges.days[np.isnan(gauges.values[:2, :, 0]).any(axis=0)].tolist() or [last]
        start, end = missed[0] - HISTORY, missed[-1]
        reader = view.record_cache.reader(connection, view.manifest.variables, start - MEMORY, end)
    place = network.places[station.id]
    record = reader.for_hindcast(network.peers).usable
    about = {
        "station": station.id,
        "simulated": runtime.simulated,
        "model_version": view.manifest.version,
        "trained_station": bool(network.trained[place]),
        "threshold_mm": DRY_BELOW_MM,
    }
    return _Inputs(
        estimator,
        known_at(network, record, origin, network.calendar_of[place], issue),
        gauges,
        np.array([place]),
        NEIGHBOURS if ignored == "station" else EVERY_SOURCE,
        about,
    )
