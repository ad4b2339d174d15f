"""LightGBM: a booster per horizon, each stopped early on the validation years."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import lightgbm
import numpy as np
from onnxmltools import convert_lightgbm
from onnxmltools.convert.common.data_types import FloatTensorType

from app.science.distribution import Floats
from training import inputs
from training.examples import HORIZONS, Examples, Rows
from training.member import Progress, Thresholds, leaf_rows
from training.wiring import INPUT, OPSET, Wiring

PARAMETERS = {
    "objective": "regression",
    "learning_rate": 0.06,
    "num_leaves": 31,
    "feature_fraction": 0.25,
    "lambda_l2": 50,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
MOST_TREES = 700
PATIENCE = 40

# LightGBM reads anything within this of zero as zero, the lower edge included.
_ZERO = np.float32(1e-35)

_THRESHOLDS = re.compile(r"^threshold=(.+)$", re.MULTILINE)
_SPLIT_FEATURES = re.compile(r"^split_feature=(.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Boosters:
    features: Sequence[str]
    by_horizon: list[lightgbm.Booster]
    stray_share = 0.0

    def predict(self, rows: Rows) -> Floats:
        return np.column_stack([np.asarray(booster.predict(rows)) for booster in self.by_horizon])

    def wire(self, graph: Wiring, rows: str) -> str:
        types = [(INPUT, FloatTensorType([None, len(self.features)]))]
        models = (
            convert_lightgbm(for_float32(booster), initial_types=types, target_opset=OPSET)
            for booster in self.by_horizon
        )
        return graph.op("Concat", *(graph.embed(model, rows) for model in models), axis=1)

    def thresholds(self) -> Thresholds:
        text = "".join(booster.model_to_string() for booster in self.by_horizon)
        columns, values = (
            " ".join(p.findall(text)).split() for p in (_SPLIT_FEATURES, _THRESHOLDS)
        )
        return zip(map(int, columns), map(float, values), strict=True)


def train(training: Examples, validation: Examples, seed: int, progress: Progress) -> Boosters:
    names = training.varying(inputs.wide(training.variables))
    parameters = PARAMETERS | {"seed": seed, "min_data_in_leaf": leaf_rows(len(training))}
    # Binned once for all horizons: only the labels change.
    fitted = lightgbm.Dataset(training.columns(names), params=parameters).construct()
    held_out = lightgbm.Dataset(validation.columns(names), reference=fitted, params=parameters)
    sets = (fitted, training.targets), (held_out.construct(), validation.targets)
    boosters = []
    for horizon in progress(range(len(HORIZONS))):
        labelled = []
        for rows, targets in sets:
            known = np.flatnonzero(~np.isnan(targets[:, horizon]))
            subset = rows.subset(known.tolist()).construct()
            labelled.append(subset.set_label(targets[known, horizon]))
        stop = lightgbm.early_stopping(PATIENCE, verbose=False)
        boosters.append(
            lightgbm.train(parameters, labelled[0], MOST_TREES, labelled[1:], callbacks=[stop])
        )
    return Boosters(names, boosters)


def for_float32(booster: lightgbm.Booster) -> lightgbm.Booster:
    """A copy with each threshold rounded down to float32.

    ONNX would round to the nearest, and a row just above the threshold would change leaf.
    """

    def round_down(line: re.Match[str]) -> str:
        largest = float(np.finfo(np.float32).max)
        exact = np.array(line[1].split(), dtype=np.float64).clip(-largest, largest)
        near = exact.astype(np.float32)
        lower = np.where(
            (near > exact) | (near == -_ZERO), np.nextafter(near, np.float32(-np.inf)), near
        )
        return "threshold=" + " ".join(map(repr, lower.tolist()))

    text = _THRESHOLDS.sub(round_down, booster.model_to_string())
    # These byte counts no longer hold, and LightGBM reads well without them.
    return lightgbm.Booster(model_str=re.sub(r"^tree_sizes=.*\n", "", text, flags=re.MULTILINE))
