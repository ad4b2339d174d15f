"""How much of each estimate goes into a mixture."""

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LinearRegression

from app.science.distribution import Floats
from app.science.raindays import Days

# Estimates agree closely, so free weights would chase noise. They are drawn towards equal
# shares, and the fewer the days, the more firmly.
EQUAL_DAYS = 3.0


def best_shares(said: NDArray[np.floating], happened: NDArray[np.floating], days: Days) -> Floats:
    """Weights for [row, estimate] that are not negative and sum to 1, by least squares."""
    known, size = ~np.isnan(happened), said.shape[1]
    shares: Floats = np.ones(size)
    if size > 1 and known.any():
        said, happened = (x - x.mean(axis=0) for x in (said[known], happened[known]))
        pull = np.sqrt(EQUAL_DAYS / len(np.unique(days[known])) * np.sum(happened**2))
        rows = np.vstack([said, pull * (np.eye(size) - 1 / size)])
        fit = LinearRegression(fit_intercept=False, positive=True)
        if fit.fit(rows, np.append(happened, np.zeros(size))).coef_.any():
            shares = fit.coef_
    shares /= shares.sum()
    return shares.round(4)
