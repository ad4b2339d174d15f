"""The seven ensemble schemes of Tamim et al.

All learn from out-of-fold chances. On their own training rows, members look far better than
they are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold
from sklearn.neighbors import NearestNeighbors
from sklearn.neural_network import MLPClassifier

from app.science.distribution import Floats
from training.studies.learners.prepared import Classifier, standardiser
from training.studies.study import Findings, Request
from training.studies.tasks import Matrix, Task
from training.studies.trials import Estimator, Model, fit, note, prepared, scored

FOLDS = 5
VOTE_WEIGHTS = (1, 2, 3)
COMPETENCE_ROWS = 7

VOTERS = ("random_forest", "lightgbm", "xgboost")
STACKED = (*VOTERS, "catboost", "decision_tree", "knn", "logistic_regression")
EXPERTS = ("random_forest", "xgboost")
LOCAL = ("decision_tree", "random_forest", "knn", "xgboost")
GREEDY = ("random_forest", "gradient_boosting", "xgboost", "logistic_regression")
CASCADE = ("logistic_regression", "xgboost")


class Chances(NamedTuple):
    """[row, class], or [member, row, class]."""

    held_out: Floats  # for the training rows
    test: Floats


@dataclass
class _Pool:
    task: Task
    models: Mapping[str, Model]
    folds: int

    def __post_init__(self) -> None:
        self._said = {name: self.chances(self.task, name) for name in {*STACKED, *GREEDY}}

    def of(self, names: Sequence[str]) -> Chances:
        return Chances(*map(np.array, zip(*map(self._said.__getitem__, names), strict=True)))

    def chances(self, task: Task, name: str) -> Chances:
        estimator, (x, y) = self.models[name].estimator, (task.train.x, task.train.y)
        # Unshuffled, so that under `forecast` a fold is a stretch of years.
        parts = [
            prepared(task, estimator).fit(x[seen], y[seen]).predict_proba(x[held])
            for seen, held in KFold(self.folds).split(x)
        ]
        return Chances(np.vstack(parts), fit(task, estimator).predict_proba(task.test.x))

    def forest_over(self, task: Task) -> Floats:
        forest: Estimator = self.models["random_forest"].estimator
        return np.asarray(fit(task, forest).predict_proba(task.test.x))


def ensembles(task: Task, models: Mapping[str, Model], request: Request) -> Findings:
    pool, y = _Pool(task, models, 2 if request.quick else FOLDS), task.train.y.astype(int)
    chosen = greedy_choice(pool.of(GREEDY).held_out, y)
    schemes = {
        **{name: pool.of([name]).test[0] for name in VOTERS},
        "soft_voting": soft_vote(pool.of(VOTERS), y),
        "stacking": pool.forest_over(_fed(task, [*zip(*pool.of(STACKED), strict=True)])),
        "mixture_of_experts": _gated(task, pool.of(EXPERTS), request),
        "feature_views": _by_views(pool),
        "dynamic_selection": knora_union(task.train.x, y, task.test.x, pool.of(LOCAL)),
        "cascade": _cascade(pool),
        "greedy_selection": pool.of(GREEDY).test[chosen].mean(axis=0),
    }
    findings = note(task, f"Greedy selection kept {', '.join(f'`{GREEDY[n]}`' for n in chosen)}.")
    return sum((scored(task, name, said) for name, said in schemes.items()), findings)


def soft_vote(members: Chances, y: Floats) -> Floats:
    """With the weights that give the best macro F1."""

    def f1(weights: Sequence[int]) -> float:
        called = np.average(members.held_out, axis=0, weights=weights).argmax(axis=1)
        return float(f1_score(y, called, average="macro"))

    best = max(product(VOTE_WEIGHTS, repeat=len(members.test)), key=f1)
    return np.asarray(np.average(members.test, axis=0, weights=best))


def greedy_choice(held_out: Floats, y: Floats) -> list[int]:
    """Members are added to a mean for as long as its accuracy rises."""
    chosen, best = list[int](), -1.0
    while True:
        accuracies = {
            member: np.mean(held_out[[*chosen, member]].mean(axis=0).argmax(axis=1) == y)
            for member in range(len(held_out))
            if member not in chosen
        }
        if max(accuracies.values(), default=best) <= best:
            return chosen
        chosen.append(max(accuracies, key=accuracies.__getitem__))
        best = accuracies[chosen[-1]]


def knora_union(x: Matrix, y: Floats, test_x: Matrix, members: Chances) -> Floats:
    """Shares of votes. A member has one for each of the nearest rows that it got right."""
    inputs = standardiser().fit(x)
    search = NearestNeighbors(n_neighbors=COMPETENCE_ROWS).fit(inputs.transform(x))
    nearest = search.kneighbors(inputs.transform(test_x), return_distance=False)
    votes = (members.held_out.argmax(axis=-1) == y)[:, nearest].sum(axis=-1)
    votes[:, ~votes.any(axis=0)] = 1
    calls = np.eye(members.test.shape[-1])[members.test.argmax(axis=-1)]
    return np.asarray((votes[..., None] * calls).sum(axis=0) / votes.sum(axis=0)[:, None])


def _gated(task: Task, experts: Chances, request: Request) -> Floats:
    """A network learns which expert gives the true class the higher chance."""
    y = task.train.y.astype(int)
    better = experts.held_out[:, np.arange(len(y)), y].argmax(axis=0)
    network = MLPClassifier((32,), max_iter=request.count(45), random_state=request.seed)
    weights = Classifier(network, len(EXPERTS)).fit(task.train.x, better).predict_proba(task.test.x)
    return np.asarray(np.einsum("re,erc->rc", weights, experts.test))


def _by_views(pool: _Pool) -> Floats:
    """A forest each for place, time and weather, under another."""
    names = pool.task.names
    place, time = ["station"], [name for name in names if name in ("year", "month", "day")]
    views = place, time, [name for name in names if name not in place + time]
    said = [pool.chances(pool.task.only(view), "random_forest") for view in views]
    return pool.forest_over(_fed(pool.task, said))


def _cascade(pool: _Pool) -> Floats:
    """Each layer sees the inputs and the chances from the layer below. The last is a forest."""
    task = pool.task
    for name in CASCADE:
        task = _fed(task, [(pool.task.train.x, pool.task.test.x), pool.chances(task, name)])
    return pool.forest_over(task)


def _fed(task: Task, blocks: Sequence[tuple[Matrix, Matrix]]) -> Task:
    """With these inputs instead, each given for the training rows and the test rows."""
    train, test = map(np.hstack, zip(*blocks, strict=True))
    return replace(task, train=replace(task.train, x=train), test=replace(task.test, x=test))
