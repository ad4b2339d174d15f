"""Low, medium and high bins, and ranking inputs by gain ratio."""

from dataclasses import replace

import numpy as np
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score

from app.imports.readers.quantities import FAHRENHEIT, MILE
from app.science.distribution import Floats
from training.studies import plots
from training.studies.study import Findings
from training.studies.tasks import Matrix, Task
from training.studies.trials import figures, plot

LEVELS = ("low", "medium", "high")

# The paper's bins overlap, so only its medium ranges are kept.
MEDIUM = {
    "temp_mean_c": (FAHRENHEIT.convert(76), FAHRENHEIT.convert(81)),
    "dew_point_c": (FAHRENHEIT.convert(68), FAHRENHEIT.convert(71)),
    "visibility_km": (MILE.convert(5), MILE.convert(7)),
}


def levels(values: Matrix, medium: tuple[float, float]) -> Matrix:
    """Places in `LEVELS`. Both ends of the range are medium."""
    low, high = np.float32(medium[0]), np.float32(medium[1])
    return np.where(np.isnan(values), np.nan, (values >= low) * 1.0 + (values > high))


def binned(task: Task) -> Task:
    """The paper's nine inputs: a yes or no for each level of its three attributes."""

    def marks(x: Matrix) -> Matrix:
        found = [levels(x[:, task.names.index(name)], ends) for name, ends in MEDIUM.items()]
        return np.column_stack(
            [np.where(np.isnan(f), np.nan, f == n) for f in found for n in range(len(LEVELS))]
        )

    train, test = (replace(rows, x=marks(rows.x)) for rows in (task.train, task.test))
    names = [f"{name}_{level}" for name in MEDIUM for level in LEVELS]
    return replace(task, names=names, train=train, test=test)


def gain_ratio(attribute: Matrix, classes: Floats) -> float:
    """Information gain over split information, among rows that have the attribute."""
    known = ~np.isnan(attribute)
    values = attribute[known].astype(int)
    split = entropy(np.bincount(values)) if known.any() else 0
    return float(mutual_info_score(classes[known].astype(int), values) / split) if split else 0.0


def ranking(task: Task) -> dict[str, float]:
    """Best first, from the training rows. An input that the paper does not bin has terciles."""
    ratios = {}
    for name, values in zip(task.names, task.train.x.T, strict=True):
        if not np.isnan(values).all():
            low, high = MEDIUM.get(name) or np.nanquantile(values, [1 / 3, 2 / 3])
            ratios[name] = gain_ratio(levels(values, (low, high)), task.train.y)
    return dict(sorted(ratios.items(), key=lambda item: -item[1]))


def ranked(task: Task) -> Findings:
    ratios = ranking(task)
    scores = figures(task, "ranking", {f"gain_ratio_{name}": v for name, v in ratios.items()})
    return scores + plot(task, "Ranking", plots.bars(ratios, "Gain ratio"))
