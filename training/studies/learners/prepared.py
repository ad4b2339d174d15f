"""Letting any model take rows with gaps, and a record that lacks a class."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from app.science.distribution import Floats
from training.studies.tasks import Matrix

# SMOTE needs a row and five neighbours, and an inner cross-validation a row for each fold.
LEAST_CLASS_ROWS = 6


def standardiser() -> Pipeline:
    """A missing input becomes its training mean."""
    return make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())


def regressor(estimator: Any) -> Pipeline:
    scaled = TransformedTargetRegressor(estimator, transformer=StandardScaler())
    return make_pipeline(standardiser(), scaled)


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gives a chance for each of `count` classes. One that is too rare to learn gets none."""

    def __init__(self, estimator: Any, count: int) -> None:
        self.estimator, self.count = estimator, count

    def fit(self, x: Matrix, y: Floats) -> Self:
        self.classes_, counts = np.arange(self.count), np.bincount(y.astype(int))
        self.learnt_ = np.flatnonzero(counts >= min(LEAST_CLASS_ROWS, counts.max()))
        kept, self.inputs_ = np.isin(y, self.learnt_), standardiser().fit(x)
        learnable = len(self.learnt_) > 1 and counts.max() >= LEAST_CLASS_ROWS
        self.model_ = clone(self.estimator) if learnable else DummyClassifier()
        self.model_.fit(self.inputs_.transform(x[kept]), np.searchsorted(self.learnt_, y[kept]))
        return self

    def predict_proba(self, x: Matrix) -> Floats:
        chances = np.zeros((len(x), self.count))
        chances[:, self.learnt_] = self.model_.predict_proba(self.inputs_.transform(x))
        return chances

    def predict(self, x: Matrix) -> Any:
        return self.predict_proba(x).argmax(axis=1)


class Weighted(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gives each class the same total weight."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, x: Matrix, y: Floats) -> Self:
        weights = compute_sample_weight("balanced", y)
        self.model_ = clone(self.estimator).fit(x, y, sample_weight=weights)
        return self

    def predict_proba(self, x: Matrix) -> Any:
        return self.model_.predict_proba(x)
