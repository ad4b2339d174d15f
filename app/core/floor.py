"""Rain that has already fallen in the day under way, as a floor under its forecast.

No record of parts of days was at hand to calibrate this, so it only ever raises a forecast: an
amount becomes max(amount + lift, rain so far). Early in the day, the rain so far comes on top of
the forecast. Late in the day, it was part of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from app.core.distribution import Distribution, Floats


class SoFar(NamedTuple):
    """By target; zero where there is no report."""

    rain_mm: Floats
    share_left: Floats  # of the rain day, when the gauge was read


@dataclass(frozen=True, kw_only=True)
class Floored(Distribution):
    """`log_reach` is the curve from before the report. The other two broadcast against its rows."""

    lift_mm: Floats
    floor_mm: Floats

    @classmethod
    def days(cls, rain: Distribution, so_far: SoFar) -> Self:
        """From [..., target, lead], whose first lead is the day under way."""
        floor = so_far.rain_mm[:, None] * (np.arange(rain.log_reach.shape[-2]) == 0)
        lift = floor * so_far.share_left[:, None]
        return cls(rain.log_reach, rain.whole_mm, lift_mm=lift.round(), floor_mm=floor)

    def under(self, totals: Distribution) -> Self:
        """[..., target, span] totals that start with these days. They gain what the first did."""
        gain = (self.mean() - super().mean())[..., :1].round(0 if self.whole_mm else 2)
        lift, floor = np.maximum(gain, self.lift_mm[:, :1]), self.floor_mm[:, :1]
        return type(self)(totals.log_reach, totals.whole_mm, lift_mm=lift, floor_mm=floor)

    def exceedance(self, amounts_mm: ArrayLike) -> Floats:
        amounts = np.asarray(amounts_mm, np.float64)
        chances = [self.reaching(amount - self.lift_mm) for amount in amounts]
        return np.where(amounts <= self.floor_mm[..., None], 1.0, np.stack(chances, axis=-1))

    def quantiles(self, levels: Sequence[float]) -> Floats:
        lifted = super().quantiles(levels) + self.lift_mm[..., None]
        return np.maximum(lifted, self.floor_mm[..., None])

    def mean(self) -> Floats:
        rest = np.maximum(self.floor_mm - self.lift_mm, 0)
        beyond = self.reaching(rest + self.whole_mm)[..., None]
        return self.lift_mm + rest + self._area(np.minimum(np.exp(self.log_reach), beyond))
