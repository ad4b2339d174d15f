"""Fitting `app.science.calibration` on the validation years."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.science.distribution import TOTALS_LADDER_MM, Distribution, Floats
from app.science.raindays import Days
from app.science.scores import DECILES, crps

FOLDS = 5

RIDGE = 300.0

# One gauge's year is too little to calibrate on, so the first two terms start from what large
# networks give: a wetter estimate makes rain likelier, and each step up, but high ones less so.
PRIOR_ANOMALY = 0.45
PRIOR_FADES_MM = 20.0
PRIOR_LOG_RATIO = 1.0

# A richer set of terms must cut the cross-validated error by this share, and by more than the
# standard error of that cut over blocks of days. So leads without skill stay climatology.
LEAST_GAIN = 0.001
BLOCK_DAYS = 30

# Up to here, rungs differ in kind: whether it rains, and whether the gauge can tell.
_FREE_RUNGS = 3


@dataclass(frozen=True)
class Cases:
    """A row per forecast. Rain may be NaN."""

    rain_mm: NDArray[np.floating]
    usual: NDArray[np.floating]  # climatology's steps
    days: Days
    whole_mm: bool

    def best_terms(self, inputs: Floats, counts: Sequence[int], *, likely: bool = False) -> int:
        """How many of the leading inputs to use: none, or one of the rising `counts`.

        Where some skill is `likely`, the first of them need not clear its standard error.
        """
        known = ~np.isnan(self.rain_mm)
        if len(np.unique(self.days[known])) < FOLDS * BLOCK_DAYS:
            return 0
        rain, usual = self.rain_mm[known].astype(np.float64), self.usual[known].astype(np.float64)
        _, day = np.unique(self.days[known], return_inverse=True)
        fold, block = day * FOLDS // (day.max() + 1), day // BLOCK_DAYS

        def errors(count: int) -> Floats:
            steps, used = usual.copy(), inputs[known, :count]
            for held in (fold == each for each in range(FOLDS) if count):
                steps[held] += used[held] @ _fit(used[~held], usual[~held], rain[~held])
            deciles = Distribution.from_steps(steps, self.whole_mm).quantiles(DECILES)
            return np.bincount(block, crps(rain, deciles)).astype(np.float64)

        best, least = 0, errors(0)
        for count in counts:
            gain = least - (candidate := errors(count))
            noise = 0 if likely and not best else gain.std() * np.sqrt(len(gain))
            if gain.sum() > max(LEAST_GAIN * least.sum(), noise):
                best, least = count, candidate
            elif not best:
                break  # with no signal, more terms would learn only these years' wetness
        return best

    def coefficients(self, inputs: Floats, count: int) -> Floats:
        """[term, rung], with zeros past the first `count` terms."""
        known, fitted = ~np.isnan(self.rain_mm), np.zeros((inputs.shape[1], self.usual.shape[1]))
        if count:
            fitted[:count] = _fit(inputs[known, :count], self.usual[known], self.rain_mm[known])
        return fitted


def _fit(inputs: Floats, usual: NDArray[np.floating], rain: NDArray[np.floating]) -> Floats:
    """A logistic regression per rung, on the days that reached the rung below.

    Few days reach the top, so each rung is drawn towards the one beneath it.
    """
    ladder = TOTALS_LADDER_MM[: usual.shape[1]]
    height = np.searchsorted(ladder.astype(np.float32), rain.astype(np.float32), side="right")
    prior = np.zeros((len(ladder), inputs.shape[1]))
    prior[:, 0], prior[0, 1] = (
        PRIOR_ANOMALY * (1 + ladder / PRIOR_FADES_MM) ** -0.5,
        PRIOR_LOG_RATIO,
    )
    fitted = prior.copy()
    for each in range(len(ladder)):
        if each >= _FREE_RUNGS:
            fitted[each] += fitted[each - 1] - prior[each - 1]
        stood = height >= each
        fitted[each] = _logistic(
            inputs[stood], height[stood] > each, usual[stood, each], fitted[each]
        )
    return fitted.T


def _logistic(
    inputs: Floats, outcome: NDArray[np.bool_], offset: NDArray[np.floating], prior: Floats
) -> Floats:
    """Newton's method. scikit-learn's solvers take neither an offset nor a prior mean."""
    weights = prior.copy()
    for _ in range(50):
        chance = 0.5 + 0.5 * np.tanh((offset + inputs @ weights) / 2)
        slope = inputs.T @ (outcome - chance) - RIDGE * (weights - prior)
        curvature = (inputs.T * (chance * (1 - chance))) @ inputs + RIDGE * np.eye(len(prior))
        step = np.linalg.solve(curvature, slope)
        size = np.abs(step).max(initial=0)
        weights += step / max(size, 1)  # a full step from far away can overshoot
        if size < 1e-3:
            break
    return weights
