"""What the members that are built on scikit-learn share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.ensemble import RandomForestRegressor

from training.examples import HORIZONS, Examples, Rows
from training.member import Thresholds
from training.wiring import INPUT, ML_OPSET, OPSET, Wiring

# One tree serves all horizons. Scaled so, the near ones choose its splits.
EMPHASIS = np.array([1, 0.7, 0.35, 0.25, 0.25], np.float32)

# Bounds the size of a tree, and the time to grow it.
TREE_ROWS = 50_000
TREE_LEAVES = 250


def sample(examples: Examples, most: int, seed: int) -> tuple[NDArray[np.int64], Rows]:
    """Rows that have a first outcome, and their targets. A later one that is missing is normal."""
    known = np.flatnonzero(~np.isnan(examples.targets[:, 0]))
    rows = np.sort(np.random.default_rng(seed).permutation(known)[:most])
    return rows, np.nan_to_num(examples.targets[rows]) * EMPHASIS


def forest(rows: int, trees: int, feature_share: float, seed: int) -> RandomForestRegressor:
    drawn = min(rows, TREE_ROWS)
    return RandomForestRegressor(
        trees,
        max_features=feature_share,
        min_samples_leaf=max(drawn // TREE_LEAVES // 2, 15),
        max_leaf_nodes=TREE_LEAVES,
        max_samples=drawn,
        n_jobs=-1,
        random_state=seed,
    )


def grown(model: RandomForestRegressor, rows: Rows, targets: Rows) -> RandomForestRegressor:
    # Threads would add the trees up in a different order each time.
    return model.fit(rows, targets).set_params(n_jobs=1)


def wire(graph: Wiring, model: Any, rows: str, **options: Any) -> str:
    converted = to_onnx(
        model,
        initial_types=[(INPUT, FloatTensorType([None, model.n_features_in_]))],
        target_opset={"": OPSET, "ai.onnx.ml": ML_OPSET},
        options=options or None,
    )
    return graph.op("Reshape", graph.embed(converted, rows), np.array([-1, len(HORIZONS)]))


def thresholds(trees: list[Any]) -> Thresholds:
    for tree in (each.tree_ for each in trees):
        inner = tree.children_left >= 0
        yield from zip(tree.feature[inner].tolist(), tree.threshold[inner].tolist(), strict=True)
