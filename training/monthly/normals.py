"""What is usual in each calendar month: wet days, rain, their spread and their trend."""

from collections.abc import Sequence

import numpy as np

from app.science.distribution import Floats
from app.science.gauges import Gauges, ObservedMonths
from app.science.month_sums import HAZARD, MEANS, RAIN_MM, VARIANCES, usual_figures
from app.science.months import YEAR_MONTHS, Months, lengths, month_days, month_of_year, month_range
from app.science.normals import Normals
from app.science.raindays import day_of_year
from app.science.record import Record
from app.science.stations import Station, distances_km
from training.examples import Rows

REGION_KM = 100.0

# So many years of a station's own months weigh as much as its smooth daily normals.
SMOOTH_YEARS = 15.0

# Until a record shows its own, a month varies this much more than independent days would.
USUAL_INFLATION = 1.6
INFLATION_YEARS = 5.0

TREND_HALF_LIFE_YEARS = 10.0

_PASSES = 4


def outcomes(record: Record, months: Months) -> Floats:
    """Wet days and rain as [month, station, 2]; NaN for an incomplete month."""
    seen = ObservedMonths.of(Gauges.of_days(record), months)
    return np.stack([lengths(months)[:, None] - seen.dry_days, seen.rain_mm], axis=-1)


def by_year(record: Record) -> Floats:
    """`outcomes` for each of a month's days, as [year, month of the year, station, 2]."""
    months = month_range(record.first.replace(month=1), record.last.replace(month=12))
    daily = outcomes(record, months) / lengths(months)[:, None, None]
    return daily.reshape(-1, YEAR_MONTHS, *daily.shape[1:])


def calendar_mean(record: Record, months: Months) -> Floats:
    """The plain mean of each calendar month's `outcomes`, against which models are scored."""
    mean = _mean(by_year(record))[month_of_year(months)]
    return mean * lengths(months)[:, None, None]


def month_normals(
    record: Record, stations: Sequence[Station], daily: Normals, whole_mm: bool
) -> Rows:
    """The table for `Normals.months`. Its trend is recent years' departure from the normal."""
    region = np.exp(-distances_km(stations, stations) / REGION_KM)
    seen, smooth = by_year(record), _from_daily_normals(daily, whole_mm)
    years = np.isfinite(seen).sum(axis=0)
    own = years * np.nan_to_num(_over_common_years(seen, region))
    mean = (own + SMOOTH_YEARS * smooth[..., MEANS]) / (years + SMOOTH_YEARS)
    mean = np.maximum(mean, smooth[..., MEANS] / 4)  # the common years' shift can pass zero

    # A single station has too few years to show its spread, so its region's are pooled.
    length = lengths(np.arange(YEAR_MONTHS).astype("M8[M]"))[:, None, None]
    independent = smooth[..., VARIANCES]
    ratios = np.nansum((seen - mean) ** 2, axis=0) * length / independent
    prior = INFLATION_YEARS * USUAL_INFLATION
    variance = independent * (region @ ratios + prior) / (region @ years + INFLATION_YEARS)
    rainless = (seen[..., [RAIN_MM]] == 0).sum(axis=0)
    likely = np.exp(-smooth[..., [HAZARD]] * length / USUAL_INFLATION)
    none = (rainless + INFLATION_YEARS * likely) / (years[..., :1] + INFLATION_YEARS)

    age = np.arange(len(seen))[::-1, None, None, None]
    weights = 0.5 ** (age / TREND_HALF_LIFE_YEARS) * np.isfinite(seen)
    recent = np.nansum(weights * (seen - mean), axis=0) / (weights.sum(axis=0) + SMOOTH_YEARS)
    table = np.concatenate([mean, variance, -np.log(none) / length, recent], axis=-1)
    return table.astype(np.float32)


def _mean(seen: Floats) -> Floats:
    years = np.isfinite(seen).sum(axis=0)
    mean: Floats = np.nansum(seen, axis=0) / np.where(years > 0, years, np.nan)
    return mean


def _from_daily_normals(daily: Normals, whole_mm: bool) -> Floats:
    """The mean of its days' figures, as [month of the year, station, figure]."""
    days, inside = month_days(np.arange(YEAR_MONTHS).astype("M8[M]"))
    usual = usual_figures(daily, whole_mm)
    mean: Floats = usual[day_of_year(days)].mean(axis=1, where=inside[..., None, None])
    return mean


def _over_common_years(seen: Floats, region: Floats) -> Floats:
    """Each station's mean as if it had reported in all of its region's years."""
    mean = _mean(seen)
    for _ in range(_PASSES):
        anomaly = seen - mean
        # A year that only far stations saw is drawn towards normal.
        regional = region @ np.nan_to_num(anomaly) / (region @ np.isfinite(anomaly) + 0.3)
        mean = _mean(seen - regional) + regional.mean(axis=0)
    return mean
