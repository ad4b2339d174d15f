"""The figures that are published from a distribution, rounded in this one place."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.core.distribution import Distribution, Floats
from app.core.routing import CLASS_EDGES_MM
from app.core.scores import DECILES

LEVELS = (*DECILES, 0.95, 0.99)
THRESHOLDS_MM = (1, 11, 23, 44, 89)  # where BMD's classes begin

_CLASS_COLUMNS = [THRESHOLDS_MM.index(edge) for edge in CLASS_EDGES_MM]


@dataclass(frozen=True)
class Summary:
    mean: Floats
    quantiles: Floats
    exceedance: Floats
    classes: Floats

    @classmethod
    def of(cls, distribution: Distribution) -> Self:
        exceedance = distribution.exceedance(THRESHOLDS_MM).round(4)
        # From the rounded chances, so that the published classes add up to them, and to 1.
        classes = np.abs(np.diff(exceedance[..., _CLASS_COLUMNS], axis=-1, prepend=1, append=0))
        quantiles = distribution.quantiles(LEVELS).round(2)
        return cls(mean_mm(distribution), quantiles, exceedance, classes.round(4))

    @property
    def deciles(self) -> Floats:
        return self.quantiles[..., : len(DECILES)]


def mean_mm(distribution: Distribution) -> Floats:
    return distribution.mean().round(2)
