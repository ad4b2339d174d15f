"""A functional-link network: Chebyshev polynomials of each input under one logistic unit."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from niapy.algorithms.basic import FireflyAlgorithm
from niapy.problems import Problem
from niapy.task import Task
from numpy.polynomial.chebyshev import chebvander
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, RobustScaler, StandardScaler

from app.science.distribution import Floats
from training.studies.tasks import Matrix

DEGREE = 4
FIREFLIES = 15
WEIGHT_LIMIT = 6.0

# The random step shrinks from the first to the last, as shares of a weight's range.
_STEPS = 0.1, 0.002
_MEDIAN_REACH = 3  # in interquartile ranges

# Each brings inputs within -1 to 1, where the polynomials are bounded.
SCALINGS: dict[str, Callable[[], Any]] = {
    "min_max": lambda: MinMaxScaler((-1, 1), clip=True),
    "sigmoid": lambda: make_pipeline(
        StandardScaler(), FunctionTransformer(lambda z: 2 * expit(z) - 1)
    ),
    "median": lambda: make_pipeline(
        RobustScaler(), FunctionTransformer(lambda z: np.clip(z / _MEDIAN_REACH, -1, 1))
    ),
}


def expanded(scaled: Matrix) -> Matrix:
    """A constant, and then T1 to T4 of each input."""
    terms = chebvander(scaled, DEGREE)[..., 1:].reshape(len(scaled), -1)
    return np.column_stack([np.ones(len(scaled)), terms])


class _LogLoss(Problem):  # type: ignore[misc]
    def __init__(self, terms: Matrix, y: Floats, weights: Floats) -> None:
        super().__init__(terms.shape[1], -WEIGHT_LIMIT, WEIGHT_LIMIT)
        self.against = (terms * (1 - 2 * y)[:, None]).astype(np.float32)
        self.shares = (weights / weights.sum()).astype(np.float32)

    def _evaluate(self, x: Floats) -> float:
        odds = self.against @ x.astype(np.float32)
        return float(self.shares @ (np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds)))))

    def gradient(self, x: Floats) -> Floats:
        slope: Floats = (self.shares * expit(self.against @ x)) @ self.against
        return slope


class Flann(BaseEstimator):  # type: ignore[misc]
    """For two classes. With no `generations`, gradient descent stands in for the fireflies."""

    def __init__(self, scaling: str, generations: int | None, seed: int) -> None:
        self.scaling, self.generations, self.seed = scaling, generations, seed

    def fit(self, x: Matrix, y: Floats, sample_weight: Floats | None = None) -> Self:
        self.scaler_ = SCALINGS[self.scaling]().fit(x)
        terms = expanded(self.scaler_.transform(x))
        # Centred, so that the constant alone sets how often it rains.
        self.centre_ = np.append(0, terms[:, 1:].mean(axis=0))
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        loss = _LogLoss(terms - self.centre_, y, weights)
        if self.generations is None:
            start, bounds = np.zeros(loss.dimension), np.column_stack([loss.lower, loss.upper])
            self.weights_ = minimize(loss.evaluate, start, jac=loss.gradient, bounds=bounds).x
        else:
            swarm = FireflyAlgorithm(
                FIREFLIES,
                alpha=_STEPS[0],
                gamma=1 / (loss.dimension * WEIGHT_LIMIT**2),  # so that light spans the space
                theta=(_STEPS[1] / _STEPS[0]) ** (1 / self.generations),
                seed=self.seed,
            )
            self.weights_, _ = swarm.run(Task(loss, max_iters=self.generations))
        return self

    def predict_proba(self, x: Matrix) -> Floats:
        rain = expit((expanded(self.scaler_.transform(x)) - self.centre_) @ self.weights_)
        return np.column_stack([1 - rain, rain])
