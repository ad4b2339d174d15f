"""Zeros that stand for gaps. Month-by-month archives are often filled with them."""

import numpy as np
from numpy.typing import NDArray

from app.imports.readers.cells import Parsed
from app.imports.readers.table import Column
from app.science.distribution import Floats
from app.science.months import month_of_year
from app.science.raindays import Days

MONTH_OF_ZEROS = "a month of zeros in the rainy season is a gap, and was not stored"

# A calendar month is rainy if it had this much in nine of ten years that had any.
RAINY_MM = 50
LEAST_MONTHS = 5

# These are never zero where 99 values in 100 lie above `CLEAR_OF_ZERO`.
_NEVER_ZERO = ("temp_mean_c", "temp_min_c", "temp_max_c", "dew_point_c", "humidity_pct")
CLEAR_OF_ZERO = 5


def months_of_zeros(rain_mm: Floats, months: Days, stations: Column | None) -> NDArray[np.bool_]:
    """Say which months of [month, day] rain are gaps that were filled with zeros.

    A station with few years is judged by all of the file's.
    """
    totals = np.where(np.isfinite(rain_mm), rain_mm, 0).sum(axis=1)
    zeros = (totals == 0) & (rain_mm == 0).any(axis=1) & ~np.isinf(rain_mm).any(axis=1)
    season, gaps = np.where(np.isnat(months), -1, month_of_year(months)), np.zeros_like(zeros)
    station = stations.codes if stations else np.zeros(len(months), np.int32)
    for month in np.unique(season[zeros & (season >= 0)]):
        rows = np.flatnonzero(season == month)
        wet = rows[totals[rows] > 0]
        for code in np.unique(station[rows[zeros[rows]]]):
            own = wet[station[wet] == code]
            sample = totals[own if len(own) >= LEAST_MONTHS else wet]
            if len(sample) >= LEAST_MONTHS and np.quantile(sample, 0.1) >= RAINY_MM:
                gaps[rows[station[rows] == code]] = True
    return np.asarray(gaps & zeros)


def without_stray_zeros(parsed: Parsed) -> Parsed:
    name, values, cause = parsed
    others = values[np.isfinite(values) & (values != 0)]
    if name not in _NEVER_ZERO or not len(others) or np.quantile(others, 0.01) <= CLEAR_OF_ZERO:
        return parsed
    stray = "0 lies far below the file's other values, and so marks a missing one"
    return Parsed(name, np.where(values == 0, np.inf, values), lambda row: cause(row) or stray)
