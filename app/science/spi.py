"""The Standardized Precipitation Index (McKee et al. 1993).

Totals that end in one calendar month are fitted with a gamma distribution, beside a chance
of no rain. The index is the normal deviate with the same chance of being lower.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import gammainc, ndtri

from app.science.distribution import Floats
from app.science.months import YEAR_MONTHS, Months, month_of_year

SCALES = (1, 3, 6, 12)
PARAMETERS = ("no_rain", "shape", "scale")

LEAST_YEARS = 20
LEAST_RAINY_YEARS = 4

# One in a thousand. No record is long enough to tell rarer months apart.
LIMIT = 3.09


def running_totals(rain_mm: Floats) -> Floats:
    """Sum [month, station] rain over each of `SCALES`, as [month, station, scale].

    A missing month leaves its totals missing.
    """
    padded = np.pad(rain_mm, [(SCALES[-1] - 1, 0), (0, 0)], constant_values=np.nan)
    latest_first = sliding_window_view(padded, SCALES[-1], axis=0)[..., ::-1]
    return np.cumsum(latest_first, axis=-1)[..., np.array(SCALES) - 1]


def fit_spi(totals_mm: Floats, months: Months) -> Floats:
    """Fit SPI's parameters, as [month of the year, station, scale, parameter].

    They are zeros where the record is too thin.
    """
    fitted = np.zeros((YEAR_MONTHS, *totals_mm.shape[1:], len(PARAMETERS)))
    for month in range(YEAR_MONTHS):
        sample = totals_mm[month_of_year(months) == month]
        years, rainy = np.isfinite(sample).sum(axis=0), (sample > 0).sum(axis=0)
        with np.errstate(all="ignore"):
            mean = np.nansum(sample, axis=0) / rainy
            # Thom's (1958) approximation to the maximum likelihood.
            skew = np.log(mean) - np.log(np.where(sample > 0, sample, 1)).sum(axis=0) / rainy
            shape = (1 + np.sqrt(1 + 4 * skew / 3)) / (4 * skew)
            found = np.stack([1 - rainy / years, shape, mean / shape], axis=-1)
        enough = (years >= LEAST_YEARS) & (rainy >= LEAST_RAINY_YEARS) & (skew > 1e-6)
        fitted[month, enough] = found[enough]
    return fitted


def spi(totals_mm: Floats, months: Months, fitted: Floats) -> Floats:
    """Return the index as [month, station, scale], with NaN where a total or its fit is missing."""
    no_rain, shape, scale = np.moveaxis(fitted[month_of_year(months)], -1, 0)
    below = gammainc(shape, totals_mm / np.where(scale > 0, scale, np.nan))
    index: Floats = ndtri(no_rain + (1 - no_rain) * below).clip(-LIMIT, LIMIT)
    return index
