"""Rain that has already fallen in the day under way, as a floor under its forecast.

No record of parts of days was at hand to calibrate this, so it only ever raises a forecast. The
day's amount is the higher of two:

- The forecast plus a lift, which is the rain so far times the share of the day that is left. Early
  in the day, the rain so far comes on top of the forecast. Late in the day, it was part of it.
- The rain so far plus the rest. A day that has reached so much goes on as the forecast's days of
  that much would, for the share of the day that is left. This one leads in an unforeseen storm.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from app.science.distribution import TOTALS_LADDER_MM, Distribution, Floats

# A curve with no chance of any rain.
NO_RAIN = -100 - TOTALS_LADDER_MM

_LEAST_SHARE = 1e-3

# The steps in which the mean adds up what the rest gains over the lifted forecast.
_EDGES_MM = np.unique(np.geomspace(0.4, 3_000, 200).round())


class SoFar(NamedTuple):
    """The rain so far in the day under way, as [day, target]; zero where there is no report."""

    rain_mm: Floats
    share_left: Floats  # of the rain day, when the gauge was read


@dataclass(frozen=True, kw_only=True)
class Floored(Distribution):
    """A distribution that is raised by the rain so far.

    `log_reach` is the curve from before the report. The other fields have an entry for each curve.
    """

    lift_mm: Floats
    floor_mm: Floats
    rest: Distribution

    @classmethod
    def days(cls, rain: Distribution, so_far: SoFar) -> Self:
        """Put the rain so far under [..., lead] days, whose first is the day under way."""
        floor = so_far.rain_mm[..., None] * (np.arange(rain.log_reach.shape[-2]) == 0)
        share = so_far.share_left[..., None]
        amounts = floor[..., None] + TOTALS_LADDER_MM / np.maximum(share[..., None], _LEAST_SHARE)
        beyond = rain.log_reaching(amounts) - rain.log_reaching(floor[..., None])
        rest = Distribution(np.where(floor[..., None] > 0, beyond, NO_RAIN), rain.whole_mm)
        lift = (floor * share).round()
        return cls(rain.log_reach, rain.whole_mm, lift_mm=lift, floor_mm=floor, rest=rest)

    def under(self, totals: Distribution) -> Self:
        """Raise the [..., span] totals that start with these days by what the first day gained."""
        gain = (self.mean() - super().mean())[..., :1].round(0 if self.whole_mm else 2)
        spans = totals.log_reach.shape[-2]
        return type(self)(
            totals.log_reach,
            totals.whole_mm,
            lift_mm=np.maximum(gain, self.lift_mm[..., :1]).repeat(spans, axis=-1),
            floor_mm=self.floor_mm[..., :1].repeat(spans, axis=-1),
            rest=Distribution(self.rest.log_reach[..., :1, :].repeat(spans, -2), self.whole_mm),
        )

    def exceedance(self, amounts_mm: ArrayLike) -> Floats:
        amounts = np.asarray(amounts_mm, np.float64)
        lifted = self.log_reaching(amounts - self.lift_mm[..., None])
        rest = self.rest.log_reaching(amounts - self.floor_mm[..., None])
        chances: Floats = np.exp(np.maximum(lifted, rest))
        return chances

    def quantiles(self, levels: Sequence[float]) -> Floats:
        lifted = super().quantiles(levels) + self.lift_mm[..., None]
        return np.maximum(lifted, self.rest.quantiles(levels) + self.floor_mm[..., None])

    def mean(self) -> Floats:
        short = np.maximum(self.floor_mm - self.lift_mm, 0)
        beyond = self.reaching(short + self.whole_mm)[..., None]
        mean = self.lift_mm + short + self._area(np.minimum(np.exp(self.log_reach), beyond))
        middles = (_EDGES_MM[:-1] + _EDGES_MM[1:] + self.whole_mm) / 2
        at = self.floor_mm > 0
        lifted = Distribution(self.log_reach[at]).log_reaching(
            (self.floor_mm - self.lift_mm)[at][:, None] + middles
        )
        rest = Distribution(self.rest.log_reach[at]).exceedance(middles)
        mean[at] += np.maximum(rest - np.exp(lifted), 0) @ np.diff(_EDGES_MM)
        return mean
