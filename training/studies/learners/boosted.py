"""Our own entry in the studies."""

from typing import Any, Self

import lightgbm
from sklearn.base import BaseEstimator, clone

from app.science.distribution import Floats
from training.studies.tasks import Matrix

HELD_OUT_SHARE = 0.1
PATIENCE = 30


class StoppedEarly(BaseEstimator):  # type: ignore[misc]
    """A LightGBM model whose last training rows choose its number of trees."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, x: Matrix, y: Floats) -> Self:
        cut, self.model_ = int(len(y) * (1 - HELD_OUT_SHARE)), clone(self.estimator)
        if y.dtype.kind == "i" and set(y[cut:]) - set(y[:cut]):
            self.model_.fit(x, y)  # holding them out would lose a class
        else:
            stop = lightgbm.early_stopping(PATIENCE, verbose=False)
            self.model_.fit(x[:cut], y[:cut], eval_X=x[cut:], eval_y=y[cut:], callbacks=[stop])
        return self

    def predict(self, x: Matrix) -> Any:
        return self.model_.predict(x)

    def predict_proba(self, x: Matrix) -> Any:
        return self.model_.predict_proba(x)
