"""Rain over the next few days together. Quantiles do not add, so each span has its own curve."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincc

from app.science.calibration import terms
from app.science.distribution import TOTALS_LADDER_MM, Distribution, Floats
from app.science.month_sums import HAZARD, RAIN_MM, RAIN_VARIANCE, day_figures
from app.science.normals import Normals
from app.science.raindays import Days, day_of_year

SPANS = (2, 3, 5, 7, 10)
NORMALS_EVERY_DAYS = 5

_LAST_DAYS = np.array(SPANS) - 1
_TAIL_FROM_MM = 50.0
_MOST_TILT = 4.0
_NEXT_DAY_CORRELATION = 0.2  # of two days' errors
_GRID, _GRIDS = np.arange(6), 3


def over_spans(daily: NDArray[np.floating]) -> Floats:
    """Sum [..., day] values over each span, as [..., span]. A missing day hides its totals."""
    # Rounded, so that tenths held as float32 add up to the rung that they reach.
    return np.cumsum(daily, axis=-1, dtype=np.float64)[..., _LAST_DAYS].round(5)


def usual_steps(normals: Normals, days: Days, places: NDArray[np.int64]) -> Floats:
    """Return the climatology of the totals after each day, as [..., span, rung] log odds."""
    row, past = np.divmod(day_of_year(days), NORMALS_EVERY_DAYS)
    share, table = (past / NORMALS_EVERY_DAYS)[..., None], normals.totals
    steps: Floats = (1 - share) * table[row, places] + share * table[(row + 1) % len(table), places]
    return steps.reshape(*steps.shape[:-1], len(SPANS), len(TOTALS_LADDER_MM))


def total_terms(mean_mm: Floats, normal_mm: Floats) -> Floats:
    """Return the calibration's inputs as [..., span, term], from the days' means and normals."""
    expected, normal = (np.sqrt(over_spans(daily) / SPANS) for daily in (mean_mm, normal_mm))
    return terms(expected - normal, normal)


def summed_steps(days: Distribution) -> Floats:
    """Return the totals' steps from their days alone, for days that weather models have sharpened.

    A total is dry, or else gamma, with the mean and variance that its days add up to.
    """
    figures = np.moveaxis(day_figures(days), -1, 0)
    mean, spread = over_spans(figures[RAIN_MM]), np.sqrt(figures[RAIN_VARIANCE])
    shared = np.zeros_like(spread)
    shared[..., 1:] = 2 * _NEXT_DAY_CORRELATION * spread[..., 1:] * spread[..., :-1]
    wet = -np.expm1(-over_spans(figures[HAZARD]) / (1 + _NEXT_DAY_CORRELATION)) + 1e-9
    # Of a total that is not dry.
    wet_mean = np.maximum(mean / wet, TOTALS_LADDER_MM[0])
    squared = (over_spans(spread**2 + shared) + mean**2) / wet
    scale = np.maximum(squared / wet_mean - wet_mean, 0.05 * wet_mean)
    # Gauges of whole millimetres reach a rung from half of one below it.
    rungs = np.maximum(TOTALS_LADDER_MM - days.whole_mm / 2, 0)
    reach = gammaincc((wet_mean / scale)[..., None], rungs / scale[..., None]) * wet[..., None]
    return Distribution(np.log(np.maximum(reach, 1e-300))).steps().clip(-20, 20)


def total_distribution(steps: Floats, days: Distribution) -> Distribution:
    """Return the totals' distribution from calibrated steps, made to agree with their days."""
    mean_mm, daily = over_spans(days.mean()), days.log_exceedance(TOTALS_LADDER_MM)
    wettest = np.maximum.accumulate(daily, axis=-2)[..., _LAST_DAYS, :]
    # The far tail keeps its odds, or a sliver of chance out there could carry the whole mean.
    grip = 1 / (1 + (TOTALS_LADDER_MM / (_TAIL_FROM_MM + 2 * mean_mm[..., None])) ** 2)

    def tilted(tilt: Floats) -> Distribution:
        # A total reaches an amount at least as often as any of its days.
        log_reach = Distribution.from_steps(steps + tilt[..., None] * grip).log_reach
        return Distribution(np.maximum(log_reach, wettest), days.whole_mm)

    # The odds all move together until the mean is the days' sum. A grid brackets the move, and
    # finer ones inside that bracket let a straight line finish the job.
    low, width = np.full(mean_mm.shape, -_MOST_TILT), 2 * _MOST_TILT
    for _ in range(_GRIDS):
        width /= len(_GRID) - 1
        gaps = np.log(tilted(low + width * _GRID.reshape(-1, *[1] * low.ndim)).mean() / mean_mm)
        cell = (gaps[1:-1] < 0).sum(axis=0)
        low = low + width * cell
    below, above = np.take_along_axis(gaps, np.array([cell, cell + 1]), axis=0)
    totals = tilted(low + width * np.clip(below / np.minimum(below - above, -1e-9), 0, 1))
    # And as often as any shorter total.
    return Distribution(np.maximum.accumulate(totals.log_reach, axis=-2), days.whole_mm)
