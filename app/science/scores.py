"""Scores of how good forecasts were."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.science.distribution import Floats

DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
CHANCE_EDGES = (0.02, 0.05, *DECILES)  # of the bins in which reliability is counted
RESAMPLES = 1_000


def crps(observed_mm: Floats, deciles_mm: Floats) -> Floats:
    """Return the continuous ranked probability score, as twice the deciles' mean pinball loss."""
    levels = np.array(DECILES)
    error = observed_mm[..., None] - deciles_mm
    score: Floats = 2 * np.maximum(levels * error, (levels - 1) * error).mean(axis=-1)
    return score


def skill(score: Floats, reference: Floats) -> Floats:
    """Return the share of the reference's error that a forecast removes."""
    return (reference - score) / np.where(reference > 0, reference, np.inf)


def skill_interval(ours: Floats, reference: Floats, share: float) -> Floats:
    """Return a bootstrap interval for skill, from each block's summed errors.

    Whole blocks are resampled, since neighbours and following days share their weather.
    """
    draws = np.random.default_rng(0).integers(len(ours), size=(RESAMPLES, len(ours)))
    skills = skill(ours[draws].sum(axis=-1), reference[draws].sum(axis=-1))
    return np.quantile(skills, [(1 - share) / 2, (1 + share) / 2])


class Contingency(NamedTuple):
    """Counts of warnings against what happened: hits, misses and false alarms."""

    hits: int
    misses: int
    false_alarms: int

    @classmethod
    def of(cls, warned: NDArray[np.bool_], happened: NDArray[np.bool_]) -> Self:
        return cls(*(int(case.sum()) for case in cls.cases(warned, happened)))

    @staticmethod
    def cases(warned: NDArray[np.bool_], happened: NDArray[np.bool_]) -> list[NDArray[np.bool_]]:
        return [warned & happened, ~warned & happened, warned & ~happened]

    def figures(self) -> dict[str, float | None]:
        hits, misses, false_alarms = self
        return self._asdict() | {
            "hit_rate": ratio(hits, hits + misses),
            "false_alarm_ratio": ratio(false_alarms, hits + false_alarms),
            "critical_success_index": ratio(hits, sum(self)),
        }


def ratio(part: float, whole: float) -> float | None:
    return round(float(part / whole), 4) + 0.0 if whole else None
