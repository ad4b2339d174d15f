"""LightGBM: a booster per lead, each stopped early on the validation years."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import lightgbm
import numpy as np
from numpy.typing import NDArray
from onnxmltools import convert_lightgbm
from onnxmltools.convert.common.data_types import FloatTensorType

from app.core.distribution import Floats
from training.dataset import Examples
from training.export import side_by_side
from training.member import Progress

PARAMETERS = {
    "objective": "regression",
    "learning_rate": 0.05,
    "num_leaves": 31,
    "feature_fraction": 0.3,
    "lambda_l2": 50,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
MOST_TREES = 600
PATIENCE = 40
OPSET = 15  # the newest that the converter accepts

# LightGBM reads anything within this of zero as zero, the lower edge included.
_ZERO = np.float32(1e-35)

_THRESHOLDS = re.compile(r"^threshold=(.+)$", re.MULTILINE)
_SPLIT_FEATURES = re.compile(r"^split_feature=(.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Boosters:
    by_lead: list[lightgbm.Booster]

    def predict(self, rows: NDArray[np.float32]) -> Floats:
        return np.column_stack([np.asarray(booster.predict(rows)) for booster in self.by_lead])

    def to_onnx(self) -> bytes:
        inputs = [("features", FloatTensorType([None, self.by_lead[0].num_feature()]))]
        return side_by_side(
            [
                convert_lightgbm(for_float32(booster), initial_types=inputs, target_opset=OPSET)
                for booster in self.by_lead
            ]
        )

    def thresholds(self) -> Sequence[tuple[int, float]]:
        text = "".join(booster.model_to_string() for booster in self.by_lead)
        columns, values = (
            " ".join(p.findall(text)).split() for p in (_SPLIT_FEATURES, _THRESHOLDS)
        )
        return sorted(set(zip(map(int, columns), map(float, values), strict=True)))


def train(training: Examples, validation: Examples, seed: int, progress: Progress) -> Boosters:
    # Stations share their weather, so a leaf needs many rows to hold many days.
    leaf_rows = int(np.clip(len(training.features) // 100, 20, 1000))
    parameters = PARAMETERS | {"seed": seed, "min_data_in_leaf": leaf_rows}
    # Binned once for all leads: only the labels change.
    fitted = lightgbm.Dataset(training.features, params=parameters).construct()
    held_out = lightgbm.Dataset(
        validation.features, reference=fitted, params=parameters
    ).construct()
    sets = (fitted, training.anomaly), (held_out, validation.anomaly)
    boosters = []
    for lead in progress(range(training.rain_mm.shape[1])):
        labelled = []
        for rows, anomaly in sets:
            known = np.flatnonzero(~np.isnan(anomaly[:, lead]))
            labelled.append(rows.subset(known.tolist()).construct().set_label(anomaly[known, lead]))
        stop = lightgbm.early_stopping(PATIENCE, verbose=False)
        boosters.append(
            lightgbm.train(parameters, labelled[0], MOST_TREES, labelled[1:], callbacks=[stop])
        )
    return Boosters(boosters)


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
