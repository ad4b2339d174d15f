"""The figures that are published from a distribution, rounded in this one place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.science.distribution import Distribution, Floats
from app.science.routing import CLASS_EDGES_MM
from app.science.scores import DECILES

LEVELS = (*DECILES, 0.95, 0.99)
THRESHOLDS_MM = (1, 11, 23, 44, 89)  # where BMD's classes begin
# Bangladesh's flood centre watches for 50 mm in a day, and 300 mm in ten.
TOTAL_THRESHOLDS_MM = (1, 11, 23, 44, 50, 89, 100, 150, 200, 300, 500)


@dataclass(frozen=True)
class Summary:
    mean: Floats
    quantiles: Floats
    exceedance: Floats
    classes: Floats

    @classmethod
    def of(cls, distribution: Distribution, thresholds_mm: Sequence[int] = THRESHOLDS_MM) -> Self:
        exceedance = distribution.exceedance(thresholds_mm).round(4)
        edges = [thresholds_mm.index(edge) for edge in CLASS_EDGES_MM]
        # From the rounded chances, so that the published classes add up to them, and to 1.
        classes = np.abs(np.diff(exceedance[..., edges], axis=-1, prepend=1, append=0))
        quantiles = distribution.quantiles(LEVELS).round(2)
        return cls(mean_mm(distribution), quantiles, exceedance, classes.round(4))

    @property
    def deciles(self) -> Floats:
        return self.quantiles[..., : len(DECILES)]


def mean_mm(distribution: Distribution) -> Floats:
    return distribution.mean().round(2)
