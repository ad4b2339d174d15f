"""A censored logistic regression of the square root of rain on what a weather model says.

It is the standard way to calibrate an ensemble (Messner et al. 2014). With few coefficients it
learns quickly, but it fixes the distribution's shape, which `blending`'s regression leaves free.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit

from app.science.distribution import LADDER_MM, Distribution, Floats

_ROOTS = np.sqrt(LADDER_MM)
_LOG_SCALE_RANGE = -2.5, 2.0


class Latent(NamedTuple):
    """The terms of a logistic distribution's centre and log scale, each as [case, term].

    The coefficients are the centre's, and then the scale's.
    """

    centre: Floats
    scale: Floats

    def steps(self, coefficients: Floats) -> Floats:
        return Distribution(log_expit(self._odds(coefficients)[0])).steps().clip(-20, 20)

    def slopes(self, coefficients: Floats, bins: NDArray[np.int64]) -> tuple[Floats, Floats]:
        """Return the slope and the expected curvature of the log likelihood.

        `bins` gives the rungs that each case's rain reached.
        """
        odds, scale = self._odds(coefficients)
        reach = expit(odds)
        density = reach * (1 - reach)
        chances = -np.diff(reach, prepend=1, append=0) + 1e-9
        # How each bin's chance moves with the centre and with the log scale.
        moves = -np.diff([density / scale, -density * odds], prepend=0, append=0)
        scores = (moves / chances)[:, np.arange(len(bins)), bins]
        information = np.einsum("acb,dcb->adc", moves, moves / chances)
        slope = np.concatenate([score @ terms for score, terms in zip(scores, self, strict=True)])
        blocks = [
            [(one.T * information[a, d]) @ other for d, other in enumerate(self)]
            for a, one in enumerate(self)
        ]
        return slope, np.block(blocks)

    def _odds(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Return the log odds of reaching each rung, and the scale."""
        of_centre, of_scale = np.split(coefficients, [self.centre.shape[1]])
        scale = np.exp((self.scale @ of_scale).clip(*_LOG_SCALE_RANGE))[:, None]
        return ((self.centre @ of_centre)[:, None] - _ROOTS) / scale, scale
