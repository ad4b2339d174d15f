"""The predictive distribution of a day's rain, or of a total.

It is held as the chance of reaching each of a fixed ladder of amounts. Between rungs,
and past the last, that chance falls exponentially. Below the first, the day is dry.
The mean, quantiles and chances all come from this one curve, so they cannot disagree.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

# Holds the edges of BMD's classes and of a dry day, so their chances are fitted directly.
LADDER_MM = np.array([0.1, 1, 2, 4, 7, 11, 16, 23, 32, 44, 62, 89, 125, 175, 250, 350])
TOTALS_LADDER_MM = np.array([*LADDER_MM, 500, 700, 1000, 1400])
_WIDTHS_MM = np.diff(TOTALS_LADDER_MM)


@dataclass(frozen=True)
class Distribution:
    """Any number of distributions, on either ladder. `log_reach[..., k]` is ln P(rain >= rung k).

    Where gauges report `whole_mm`, so does the distribution: nothing lies between 44 and 45.
    """

    log_reach: Floats
    whole_mm: bool = False

    @classmethod
    def from_steps(cls, log_odds: Floats, whole_mm: bool = False) -> Self:
        """Build from the log odds of reaching each rung, given that the one below was reached.

        Any finite odds give a valid distribution, which is why models work on them.
        """
        return cls(-np.cumsum(np.log1p(np.exp(-np.clip(log_odds, -20, 20))), axis=-1), whole_mm)

    def __getitem__(self, which: int | slice) -> Self:
        return replace(self, log_reach=self.log_reach[which])

    def steps(self) -> Floats:
        """Return the log odds that `from_steps` takes."""
        falls = -np.diff(self.log_reach, axis=-1, prepend=0)
        return -np.log(np.expm1(np.maximum(falls, 1e-12)))

    def crps_by_rung(self, observed_mm: Floats) -> Floats:
        """Return the exact continuous ranked probability score, in parts that add up to it.

        It is the area of (P(rain >= x) - [observed >= x])² over x, or in whole mm its sum. A part
        runs from one rung to the next, and the first starts from no rain.
        """
        ladder, decay, reach = self._ladder_mm, self._decay(), np.exp(self.log_reach)
        widths, observed = np.append(np.diff(ladder), np.inf), observed_mm[..., None]
        fallen = np.clip(
            (np.floor(observed) + 1 if self.whole_mm else observed) - ladder, 0, widths
        )

        def area(power: int, length: Floats) -> Floats:
            rate = -np.expm1(-power * decay) if self.whole_mm else power * decay
            return np.asarray(reach**power * -np.expm1(-power * decay * length) / rate)

        parts = area(2, widths) - 2 * area(1, fallen) + fallen
        if self.whole_mm:
            parts[..., 0] = 0
        else:
            below = np.minimum(observed_mm, ladder[0])
            parts[..., 0] += ladder[0] * reach[..., 0] ** 2 + below * (1 - 2 * reach[..., 0])
        return parts

    def log_exceedance(self, amounts_mm: ArrayLike) -> Floats:
        """Return ln P(rain >= amount) for amounts of at least 0.1 mm, as [..., amount]."""
        amounts = np.asarray(amounts_mm, dtype=np.float64)
        rung = np.searchsorted(self._ladder_mm, amounts, side="right") - 1
        beyond = amounts - self._ladder_mm[rung]
        logs: Floats = self.log_reach[..., rung] - self._decay()[..., rung] * beyond
        return logs

    def exceedance(self, amounts_mm: ArrayLike) -> Floats:
        return np.exp(self.log_exceedance(amounts_mm))

    def reaching(self, amounts_mm: Floats) -> Floats:
        """Return the chance that each distribution reaches an amount of its own."""
        amounts = np.broadcast_to(amounts_mm, self.log_reach.shape[:-1])[..., None]
        return np.exp(self.log_reaching(amounts))[..., 0]

    def log_reaching(self, amounts_mm: Floats) -> Floats:
        """Return ln P(rain >= amount), for each distribution's own [..., amount] amounts."""
        rung = np.maximum(np.searchsorted(self._ladder_mm, amounts_mm, side="right") - 1, 0)
        start, decay = (np.take_along_axis(a, rung, -1) for a in (self.log_reach, self._decay()))
        logs = start - decay * np.maximum(amounts_mm - self._ladder_mm[rung], 0)
        return np.where(amounts_mm > 0, logs, 0.0)

    def quantiles(self, levels: Sequence[float]) -> Floats:
        """Return the amounts at these quantile levels, as [..., level]."""
        log_left = np.log1p(-np.asarray(levels))
        passed = (self.log_reach[..., None, :] > log_left[:, None]).sum(axis=-1)
        rung = np.maximum(passed - 1, 0)
        start = np.take_along_axis(self.log_reach, rung, axis=-1)
        decay = np.take_along_axis(self._decay(), rung, axis=-1)
        amounts = np.where(passed > 0, self._ladder_mm[rung] + (start - log_left) / decay, 0.0)
        return np.floor(amounts) if self.whole_mm else amounts

    def mean(self) -> Floats:
        return self._area(np.exp(self.log_reach))

    def _area(self, reach: Floats) -> Floats:
        """Return the area under the exceedance curve; in whole mm, its sum from 1 mm up."""
        within, decay = reach.copy(), self._decay()
        within[..., :-1] -= reach[..., 1:]
        if self.whole_mm:
            area: Floats = (within / -np.expm1(-decay))[..., 1:].sum(axis=-1)
        else:
            area = LADDER_MM[0] * reach[..., 0] + (within / decay).sum(axis=-1)
        return area

    @property
    def _ladder_mm(self) -> Floats:
        return TOTALS_LADDER_MM[: self.log_reach.shape[-1]]

    def _decay(self) -> Floats:
        """Return the curve's decay per mm above each rung. The tail goes on as the last step."""
        falls = self.log_reach[..., :-1] - self.log_reach[..., 1:]
        decay = falls / _WIDTHS_MM[: falls.shape[-1]]
        return np.concatenate([decay, decay[..., -1:]], axis=-1)


def steps_of_bins(chances: Floats) -> Floats:
    """Return the log odds that `Distribution.from_steps` takes, from the chances of bins.

    The bins lie below, between and above the rungs.
    """
    chances = chances + 1e-12
    above = np.cumsum(chances[..., :0:-1], axis=-1)[..., ::-1]
    return np.log(above / chances[..., :-1])
