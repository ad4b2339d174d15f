"""Adding days up into a month's dry days and rain, with their ranges.

Each day that was not observed brings five figures that add: its chance of being wet, its mean
rain, the variance of each, and its hazard, which is -ln P(no rain). Days share their weather,
so a month's last three are scaled from what independent days would give.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb, gammainc, gammaincinv

from app.science.borrowing import BorrowedTable
from app.science.distribution import LADDER_MM, Distribution, Floats
from app.science.gauges import DRY_BELOW_MM, added_mm
from app.science.months import LONGEST_MONTH_DAYS
from app.science.moved_table import MovedTable
from app.science.normals import Normals, Table

FIGURES = WET, RAIN_MM, WET_VARIANCE, RAIN_VARIANCE, HAZARD = range(5)
MEANS, VARIANCES = slice(WET_VARIANCE), slice(WET_VARIANCE, HAZARD)
TREND = slice(len(FIGURES), len(FIGURES) + 2)  # in the normals, what recent years add to the means

RANGE, RANGE_LEVELS = 0.8, (0.1, 0.9)
TERCILES = ("below", "near", "above")

_RESTS_ON = [WET, RAIN_MM, WET, RAIN_MM, RAIN_MM]
_DRY_RUNG = LADDER_MM.tolist().index(DRY_BELOW_MM)
_COUNTS = np.arange(LONGEST_MONTH_DAYS + 1)
_WAYS = comb(_COUNTS[:, None], _COUNTS)
# The mean square gained at each rung, with the days between two rungs put halfway.
_SQUARES = np.diff(((LADDER_MM + np.append(LADDER_MM[1:], 500)) / 2) ** 2, prepend=0)
_TINY = 1e-9


def day_figures(rain: Distribution) -> Floats:
    """Return the five additive `FIGURES` of each day's distribution, as [..., figure]."""
    reach, mean = np.exp(rain.log_reach), rain.mean()
    wet, variance = reach[..., _DRY_RUNG], np.maximum(reach @ _SQUARES - mean**2, _TINY)
    hazard = -np.log1p(_TINY - reach[..., int(rain.whole_mm)])
    return np.stack([wet, mean, wet * (1 - wet), variance, hazard], axis=-1)


def usual_figures(normals: Normals, whole_mm: bool) -> Table:
    """Return climatology's `day_figures`, as [day of the year, station, figure].

    A station that borrows normals borrows these too.
    """
    steps = normals.steps
    if isinstance(steps, MovedTable):
        borrowed = usual_figures(replace(normals, steps=steps.borrowed), whole_mm)
        return replace(steps, borrowed=borrowed, field="factors")
    own = steps.of_trained if isinstance(steps, BorrowedTable) else steps[:]
    # A day at a time, to spare memory.
    days = (Distribution.from_steps(day.astype(np.float64), whole_mm) for day in own)
    figures = np.array([day_figures(day) for day in days])
    return BorrowedTable(figures, steps.lenders) if isinstance(steps, BorrowedTable) else figures


@dataclass(frozen=True)
class Sums:
    """Each month's observed dry days and rain, and figures for the rest, as [month, station]."""

    dry_seen: NDArray[np.int64]
    rain_seen_mm: Floats
    open_days: NDArray[np.int64]  # not known to be wet or dry
    figures: Floats  # of all that was not observed, in a last axis

    @classmethod
    def of(
        cls, seen: NDArray[np.float32], inside: NDArray[np.bool_], figures: Floats, scales: Floats
    ) -> Self:
        """Sum the observed days, and the figures of the other days, into months.

        `seen` is `Gauges` by month. `figures` and `scales` are [month, day, station, figure].
        `scales` are right for a whole month. Those of spread fade to none for a single day.
        """
        rain, wet, _ = seen
        unseen = np.isnan(np.stack([wet, rain], axis=-1)) & inside[..., None, None]
        days = unseen.sum(axis=1)
        power = np.log(np.maximum(days, 1)) / np.log(inside.sum(axis=1))[:, None, None]
        power = power[..., _RESTS_ON]
        power[..., MEANS] = 1
        added = (figures * scales ** power[:, None] * unseen[..., _RESTS_ON]).sum(axis=1)
        return cls((wet == 0).sum(axis=1), added_mm(rain), days[..., WET], added)

    @property
    def dry_days(self) -> Floats:
        dry: Floats = (self.open_days - self.figures[..., WET]).clip(0, self.open_days)
        return self.dry_seen + dry

    @property
    def rain_mm(self) -> Floats:
        return self.rain_seen_mm + np.maximum(self.figures[..., RAIN_MM], 0)

    def dry_range(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the low and high ends of the 80% range of dry days.

        It is the fewest counts that hold 80% of the chance, widened to hold the expected count.
        """
        expected = self.dry_days
        variance = self.figures[..., WET_VARIANCE]
        chances = count_chances(self.open_days, expected - self.dry_seen, variance)
        ranked = -np.sort(-chances, axis=-1)
        needed = (np.cumsum(ranked, axis=-1) < RANGE).sum(axis=-1, keepdims=True)
        in_range = chances >= np.take_along_axis(ranked, needed, axis=-1)
        low, high = (
            in_range.argmax(axis=-1),
            LONGEST_MONTH_DAYS - in_range[..., ::-1].argmax(axis=-1),
        )
        shown = expected.round(1)
        return (
            np.minimum(self.dry_seen + low, np.floor(shown).astype(np.int64)),
            np.maximum(self.dry_seen + high, np.ceil(shown).astype(np.int64)),
        )

    def rain_range(self) -> Floats:
        return self.rain_quantiles(np.array(RANGE_LEVELS))

    def rain_quantiles(self, levels: Floats) -> Floats:
        none, shape, scale = self._rest()
        rest: Floats = scale * gammaincinv(shape, np.maximum(levels - none, 0) / (1 - none))
        return self.rain_seen_mm[..., None] + rest

    def rain_chances(self, edges_mm: Floats) -> Floats:
        """Return the chances of a total below, between and above two edges."""
        none, shape, scale = self._rest()
        left = edges_mm - self.rain_seen_mm[..., None]
        up_to = none + (1 - none) * gammainc(shape, np.maximum(left, 0) / scale)
        # A total on an edge is near normal, as no rain is in a month that seldom has any.
        up_to *= np.stack([left[..., 0] > 0, left[..., 1] >= 0], axis=-1)
        chances: Floats = np.abs(np.diff(up_to.round(2), axis=-1, prepend=0, append=1))
        return chances.round(2)

    def _rest(self) -> tuple[Floats, Floats, Floats]:
        """Return the unobserved rain's chance of being none, and its gamma shape and scale."""
        mean, variance, hazard = (
            np.maximum(self.figures[..., [figure]], _TINY)
            for figure in (RAIN_MM, RAIN_VARIANCE, HAZARD)
        )
        some = -np.expm1(-hazard)
        shape = 1 / np.clip((variance / mean**2 + 1) * some - 1, 0.005, 10)
        return 1 - some, shape, mean / some / shape


def count_chances(days: NDArray[np.int64], mean: Floats, variance: Floats) -> Floats:
    """Return the chances of 0 to 31 dry days out of `days`, in a last axis.

    Pólya's urn: the beta-binomial, extended to counts that vary less than a binomial's.
    """
    days, mean, variance = days[..., None], mean[..., None], variance[..., None]
    share = (mean / np.maximum(days, 1)).clip(_TINY, 1 - _TINY)
    ratio = variance / np.maximum(days * share * (1 - share), _TINY)
    correlation = np.minimum((np.maximum(ratio, 0.1) - 1) / np.maximum(days - 1, 1), 0.5)
    drawn = _COUNTS[:-1] * correlation / (1 - correlation)
    dry, wet = (
        np.insert(np.cumprod(np.maximum(each + drawn, 0), axis=-1), 0, 1, axis=-1)
        for each in (share, 1 - share)
    )
    weights = _WAYS[days[..., 0]] * dry * np.take_along_axis(wet, days - _COUNTS, axis=-1)
    chances: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return chances
