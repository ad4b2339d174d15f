"""Fitting `app.core.calibration` on the validation years."""

import numpy as np
from numpy.typing import NDArray

from app.core.calibration import TERMS, terms
from app.core.distribution import LADDER_MM, Distribution, Floats
from app.core.normals import Normals
from app.core.raindays import day_of_year
from app.core.scores import DECILES, crps
from training.dataset import Examples

FOLDS = 5
RIDGE = 300.0

# Candidates use the first so many terms; none is climatology. A richer one must cut the
# cross-validated error by this share, so leads without skill fall back to the normal.
TERM_COUNTS = (0, 2, len(TERMS))
LEAST_GAIN = 0.001

# Up to here, rungs differ in kind: whether it rains, and whether the gauge can tell.
_FREE_RUNGS = 3


def calibrate_lead(estimate: Floats, validation: Examples, normals: Normals, lead: int) -> Floats:
    """[term, rung] coefficients, from the blend's estimate for each validation row."""
    known = ~np.isnan(validation.rain_mm[:, lead - 1])
    rain, days = validation.rain_mm[known, lead - 1], validation.origin[known] + lead
    inputs = terms(estimate[known], validation.normal[known, lead - 1].astype(np.float64))
    usual = normals.steps[day_of_year(days), validation.place[known]].astype(np.float64)
    elapsed = (days - days.min()).astype(np.int64)
    fold = elapsed * FOLDS // (elapsed.max() + 1)

    def error(count: int) -> float:
        steps, used = usual.copy(), inputs[:, :count]
        for held in (fold == each for each in range(FOLDS)):
            steps[held] += used[held] @ _fit(used[~held], usual[~held], rain[~held])
        deciles = Distribution.from_steps(steps).quantiles(DECILES)
        return float(crps(rain.astype(np.float64), deciles).mean())

    best, least = 0, np.inf
    for count in TERM_COUNTS:
        if (candidate := error(count)) < least * (1 - LEAST_GAIN):
            best, least = count, candidate
    coefficients = np.zeros((len(TERMS), len(LADDER_MM)))
    coefficients[:best] = _fit(inputs[:, :best], usual, rain)
    return coefficients


def _fit(inputs: Floats, usual: Floats, rain: NDArray[np.float32]) -> Floats:
    """A logistic regression per rung, on the days that reached the rung below.

    Few days reach the top, so each rung is drawn towards the one beneath it.
    """
    coefficients = np.zeros((inputs.shape[1], len(LADDER_MM)))
    for rung, amount in enumerate(LADDER_MM.astype(np.float32)):
        prior = coefficients[:, rung - 1] * (rung >= _FREE_RUNGS)
        reached = rain >= amount
        coefficients[:, rung] = _logistic(inputs, reached, usual[:, rung], prior)
        inputs, usual, rain = inputs[reached], usual[reached], rain[reached]
    return coefficients


def _logistic(inputs: Floats, outcome: NDArray[np.bool_], offset: Floats, prior: Floats) -> Floats:
    """Newton's method. scikit-learn's solvers take neither an offset nor a prior mean."""
    weights = prior.copy()
    for _ in range(50):
        chance = 0.5 + 0.5 * np.tanh((offset + inputs @ weights) / 2)
        slope = inputs.T @ (outcome - chance) - RIDGE * (weights - prior)
        curvature = (inputs.T * (chance * (1 - chance))) @ inputs + RIDGE * np.eye(len(prior))
        step = np.linalg.solve(curvature, slope)
        size = np.abs(step).max(initial=0)
        weights += step / max(size, 1)  # a full step from far away can overshoot
        if size < 1e-5:
            break
    return weights
