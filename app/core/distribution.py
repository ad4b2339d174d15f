"""The predictive distribution of one day's rain.

It is held as the chance of reaching each of a fixed ladder of amounts. Between rungs,
and past the last, that chance falls exponentially. Below the first, the day is dry.
The mean, quantiles and chances all come from this one curve, so they cannot disagree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

# Holds the edges of BMD's classes and of a dry day, so their chances are fitted directly.
LADDER_MM = np.array([0.1, 1, 2, 4, 7, 11, 16, 23, 32, 44, 62, 89, 125, 175, 250, 350])
_WIDTHS_MM = np.diff(LADDER_MM)


@dataclass(frozen=True)
class Distribution:
    """Any number of distributions. `log_reach[..., k]` is ln P(rain >= LADDER_MM[k])."""

    log_reach: Floats

    @classmethod
    def from_steps(cls, log_odds: Floats) -> Self:
        """From the log odds of reaching each rung, given that the one below was reached.

        Any finite odds give a valid distribution, which is why models work on them.
        """
        return cls(-np.cumsum(np.log1p(np.exp(-np.clip(log_odds, -20, 20))), axis=-1))

    def exceedance(self, amounts_mm: ArrayLike) -> Floats:
        """P(rain >= amount) for amounts of at least 0.1 mm, as [..., amount]."""
        amounts = np.asarray(amounts_mm, dtype=np.float64)
        rung = np.searchsorted(LADDER_MM, amounts, side="right") - 1
        beyond = amounts - LADDER_MM[rung]
        chances: Floats = np.exp(self.log_reach[..., rung] - self._decay()[..., rung] * beyond)
        return chances

    def quantiles(self, levels: Sequence[float]) -> Floats:
        """The amounts, as [..., level]."""
        log_left = np.log1p(-np.asarray(levels))
        passed = (self.log_reach[..., None, :] > log_left[:, None]).sum(axis=-1)
        rung = np.maximum(passed - 1, 0)
        start = np.take_along_axis(self.log_reach, rung, axis=-1)
        decay = np.take_along_axis(self._decay(), rung, axis=-1)
        return np.where(passed > 0, LADDER_MM[rung] + (start - log_left) / decay, 0.0)

    def mean(self) -> Floats:
        """The area under the exceedance curve."""
        reach = np.exp(self.log_reach)
        within = -np.diff(reach, axis=-1, append=0)
        mean: Floats = LADDER_MM[0] * reach[..., 0] + (within / self._decay()).sum(axis=-1)
        return mean

    def _decay(self) -> Floats:
        """Per millimetre, above each rung. The tail goes on as the last step did."""
        decay = -np.diff(self.log_reach, axis=-1) / _WIDTHS_MM
        return np.concatenate([decay, decay[..., -1:]], axis=-1)
