"""KXDF: KNN, XGBoost, a decision tree and a random forest, stacked under a forest.

The top learns from estimates for years that the four had not seen. On their own training rows
the four look far better than they are, and the top would trust the one that overfits most.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import MiniBatchKMeans
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from app.models.fallback import LEADS
from app.science.distribution import Floats
from app.science.raindays import Days
from training import inputs
from training.examples import Examples, Rows
from training.member import Progress, Thresholds
from training.members import scikit, xgboost
from training.members.columns import Columns
from training.wiring import Wiring

FOLDS = 3
MOST_ROWS = 240_000

CENTROIDS = 600
LEAST_CENTROID_ROWS = 10  # so that no centroid is one day's reports
NEIGHBOURS = 8
NEAREST_BY = 16  # features
BOOSTED_TREES = (200, 80, 30, 15, 10)  # by horizon
TREE_LEAVES = 64
FOREST_TREES = 16
TOP_TREES = 40
TOP_LEAVES = 100

# The top sees estimates in whole steps of 1/256, or it would split between their last bits.
_GRID = np.array([256], np.float32)


@dataclass(frozen=True)
class _Nearest:
    """KNN over centroids, since its points ship in the bundle."""

    chosen: NDArray[np.int64]
    columns: Columns
    scale: Rows
    model: KNeighborsRegressor

    @classmethod
    def fit(cls, rows: Rows, targets: Rows, importance: Floats, seed: int) -> Self:
        """Distance counts each feature by its importance to the forest."""
        chosen = np.argsort(-importance, kind="stable")[:NEAREST_BY]
        columns, scale = Columns.of(rows[:, chosen]), np.sqrt(importance[chosen]).astype(np.float32)
        points = columns.standardised(rows[:, chosen]) * scale
        count = int(np.clip(len(rows) // (3 * LEAST_CENTROID_ROWS), 1, CENTROIDS))
        cluster = MiniBatchKMeans(count, n_init=1, random_state=seed).fit_predict(points)
        sizes = np.bincount(cluster)
        kept = sizes >= LEAST_CENTROID_ROWS
        centroids, means = (
            np.column_stack(
                [np.bincount(cluster, column)[kept] / sizes[kept] for column in table.T]
            )
            for table in (points, targets)
        )
        model = KNeighborsRegressor(min(NEIGHBOURS, len(centroids)), algorithm="brute")
        return cls(chosen, columns, scale, model.fit(centroids.astype(np.float32), means))

    def predict(self, rows: Rows) -> Floats:
        points = self.columns.standardised(rows[:, self.chosen]) * self.scale
        estimates: Floats = self.model.predict(points)
        return estimates

    def wire(self, graph: Wiring, rows: str) -> str:
        chosen = graph.op("Gather", rows, self.chosen, axis=1)
        points = graph.op("Mul", self.columns.wire_standardised(graph, chosen), self.scale)
        return scikit.wire(graph, self.model, points, optim="cdist")


@dataclass(frozen=True)
class _Four:
    nearest: _Nearest
    boosted: xgboost.Boosters
    tree: DecisionTreeRegressor
    forest: RandomForestRegressor

    @classmethod
    def fit(cls, names: Sequence[str], rows: Rows, targets: Rows, seed: int) -> Self:
        forest = scikit.grown(scikit.forest(len(rows), FOREST_TREES, 0.2, seed), rows, targets)
        step, matrix = len(rows) // scikit.TREE_ROWS + 1, xgboost.binned(rows)
        tree = DecisionTreeRegressor(
            min_samples_leaf=2 * forest.min_samples_leaf,
            max_leaf_nodes=TREE_LEAVES,
            random_state=seed,
        )
        boosters = [
            xgboost.boost(matrix, target, trees, seed)
            for target, trees in zip(targets.T, BOOSTED_TREES, strict=True)
        ]
        return cls(
            _Nearest.fit(rows, targets, forest.feature_importances_, seed),
            xgboost.Boosters(names, boosters),
            tree.fit(rows[::step], targets[::step]),
            forest,
        )

    def predict(self, rows: Rows) -> Rows:
        estimates = [part.predict(rows) for part in vars(self).values()]
        return (np.hstack(estimates, dtype=np.float32) * _GRID).round()

    def wire(self, graph: Wiring, rows: str) -> str:
        own = (part.wire(graph, rows) for part in (self.nearest, self.boosted))
        trees = (scikit.wire(graph, part, rows) for part in (self.tree, self.forest))
        return graph.op("Round", graph.op("Mul", graph.op("Concat", *own, *trees, axis=1), _GRID))


@dataclass(frozen=True)
class Stack:
    features: Sequence[str]
    columns: Columns
    four: _Four
    top: RandomForestRegressor

    # An estimate's last bit can still decide its step, or a tie in KNN.
    stray_share = 0.01

    def predict(self, rows: Rows) -> Floats:
        scaled: Floats = self.top.predict(self.four.predict(self.columns.filled(rows)))
        return scaled / scikit.EMPHASIS

    def wire(self, graph: Wiring, rows: str) -> str:
        estimates = self.four.wire(graph, self.columns.wire_filled(graph, rows))
        return graph.op("Div", scikit.wire(graph, self.top, estimates), scikit.EMPHASIS)

    def thresholds(self) -> Thresholds:
        yield from self.four.boosted.thresholds()
        yield from scikit.thresholds([self.four.tree, *self.four.forest.estimators_])


def train(training: Examples, _: Examples, seed: int, progress: Progress) -> Stack:
    names = training.varying(inputs.compact(training.variables))
    chosen, targets = scikit.sample(training, MOST_ROWS, seed)
    rows = training.columns(names, chosen)
    columns = Columns.of(rows)
    rows, folds = columns.filled(rows), time_folds(training.origin[chosen])

    unseen = np.zeros((len(rows), 4 * targets.shape[1]), np.float32)
    for fold in progress(range(FOLDS + 1)):
        seen, held = folds[fold] if fold < FOLDS else (slice(None), None)
        four = _Four.fit(names, rows[seen], targets[seen], seed)
        if held is not None:
            unseen[held] = four.predict(rows[held])
    top = scikit.forest(len(rows), TOP_TREES, 0.4, seed).set_params(max_leaf_nodes=TOP_LEAVES)
    top.set_params(min_samples_leaf=3 * top.min_samples_leaf)
    return Stack(names, columns, four, scikit.grown(top, unseen, targets))


def time_folds(origins: Days) -> list[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    """Rows to learn from and rows to estimate, kept apart so that they share no outcome."""
    days = origins.astype(np.int64)
    fold = np.searchsorted(np.quantile(days, np.arange(1, FOLDS) / FOLDS), days)
    helds = [fold == each for each in range(FOLDS)]
    return [((days < days[h].min() - LEADS) | (days > days[h].max() + LEADS), h) for h in helds]
