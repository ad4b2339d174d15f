"""How good forecasts were."""

import numpy as np

from app.core.distribution import Floats

DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def crps(observed_mm: Floats, deciles_mm: Floats) -> Floats:
    """The continuous ranked probability score, as twice the deciles' mean pinball loss."""
    levels = np.array(DECILES)
    error = observed_mm[..., None] - deciles_mm
    score: Floats = 2 * np.maximum(levels * error, (levels - 1) * error).mean(axis=-1)
    return score


def skill(score: Floats, reference: Floats) -> Floats:
    """The share of the reference's error that a forecast removes."""
    return (reference - score) / np.where(reference > 0, reference, np.inf)
