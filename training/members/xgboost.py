"""XGBoost: a booster per horizon, each stopped early on the validation years."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost
from onnxmltools import convert_xgboost
from onnxmltools.convert.common.data_types import FloatTensorType

from training import inputs
from training.examples import HORIZONS, Examples, Rows
from training.member import Progress, Thresholds, leaf_rows
from training.wiring import INPUT, OPSET, Wiring

BINS = 64
PARAMETERS = {
    "eta": 0.08,
    "max_depth": 5,
    "colsample_bytree": 0.3,
    "subsample": 0.5,
    "lambda": 50,
    "max_bin": BINS,
    "base_score": 0.0,
}
MOST_TREES = 450
PATIENCE = 30


@dataclass(frozen=True)
class Boosters:
    features: Sequence[str]
    by_horizon: list[xgboost.Booster]
    stray_share = 0.0

    def predict(self, rows: Rows) -> Rows:
        return np.column_stack([booster.inplace_predict(rows) for booster in self.by_horizon])

    def wire(self, graph: Wiring, rows: str) -> str:
        types = [(INPUT, FloatTensorType([None, len(self.features)]))]
        models = (
            convert_xgboost(booster, initial_types=types, target_opset=OPSET)
            for booster in self.by_horizon
        )
        return graph.op("Concat", *(graph.embed(model, rows) for model in models), axis=1)

    def thresholds(self) -> Thresholds:
        for booster in self.by_horizon:
            model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
            for tree in model["trees"]:
                nodes = tree["left_children"], tree["split_indices"], tree["split_conditions"]
                yield from ((at, on) for left, at, on in zip(*nodes, strict=True) if left >= 0)


def train(training: Examples, validation: Examples, seed: int, progress: Progress) -> Boosters:
    names = training.varying(inputs.wide(training.variables))
    fitted = binned(training.columns(names))
    held_out = binned(validation.columns(names), fitted)
    stopping = {"evals": [(held_out, "validation")], "early_stopping_rounds": PATIENCE}
    boosters = []
    for horizon in progress(range(len(HORIZONS))):
        _label(held_out, validation.targets[:, horizon])
        booster = boost(fitted, training.targets[:, horizon], MOST_TREES, seed, **stopping)
        boosters.append(booster[: booster.best_iteration + 1])
    return Boosters(names, boosters)


def binned(rows: Rows, like: xgboost.DMatrix | None = None) -> xgboost.DMatrix:
    return xgboost.QuantileDMatrix(rows, max_bin=BINS, ref=like)


def boost(
    rows: xgboost.DMatrix, target: Rows, trees: int, seed: int, **stopping: Any
) -> xgboost.Booster:
    _label(rows, target)
    # Halved, because each tree sees half of the rows.
    parameters = PARAMETERS | {"seed": seed, "min_child_weight": leaf_rows(len(target)) // 2}
    return xgboost.train(parameters, rows, trees, verbose_eval=False, **stopping)


def _label(rows: xgboost.DMatrix, target: Rows) -> None:
    """A row without an outcome gets no weight, so that one binning serves every horizon."""
    rows.set_info(label=np.nan_to_num(target), weight=np.isfinite(target).astype(np.float32))
