"""Scores for amounts and for classes. One that is undefined is NaN."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from app.science.distribution import Floats
from app.science.routing import tier
from app.science.scores import skill
from training.studies.tasks import Rows, Target

TIERS = ("high", "medium", "low")
CONFIDENCE_BINS = 10

_KINDS = ("precision", "recall", "f1")

SIZES = ("training_rows",)
OF_CLASSES = ("accuracy", *_KINDS, "auc", "brier", "skill", "ece", *SIZES)
WEIGHTED = tuple(f"weighted_{kind}" for kind in _KINDS)
BY_TIER = (*(f"{kind}_{name}" for name in TIERS for kind in ("share", "accuracy")), "sure_recall")


def by_class(classes: Sequence[str]) -> list[str]:
    return [f"{kind}_{name}" for name in classes for kind in _KINDS]


def measure(target: Target, rows: Rows, estimates: Floats) -> dict[str, float]:
    truth = target.as_estimates(rows.y)
    ours, usual = (np.asarray(np.sum((each - truth) ** 2)) for each in (estimates, rows.usual))
    gain = {"skill": float(skill(ours, usual)) if usual else np.nan}
    if target.classes:
        return (
            of_classes(rows.y, estimates, target.classes)
            | {"brier": float(ours) / len(rows)}
            | gain
        )
    figures = of_amounts(rows.y, estimates)
    if target.r2_is_correlation:
        figures |= {"r2": float(squared_correlation(rows.y, estimates)), "nse": figures["r2"]}
    return figures | gain


def of_amounts(observed: Floats, estimates: Floats) -> dict[str, float]:
    error = float(np.mean((estimates - observed) ** 2))
    return {
        "r2": 1 - _over(error, observed.var()),
        "rmse": np.sqrt(error),
        "mae": np.abs(estimates - observed).mean(),
        "nrmse": _over(np.sqrt(error), np.ptp(observed)),
    }


def squared_correlation(observed: Floats, estimates: Floats) -> Floats:
    """Along the last axis, so that many sets of estimates are scored at once."""
    one, other = (each - each.mean(axis=-1, keepdims=True) for each in (observed, estimates))
    varies = (np.ptp(observed) > 0) & (np.ptp(estimates, axis=-1) > 1e-9)
    spreads = np.where(varies, (one**2).sum(axis=-1) * (other**2).sum(axis=-1), np.nan)
    shared: Floats = (one * other).sum(axis=-1) ** 2 / spreads
    return shared


def of_classes(observed: Floats, chances: Floats, classes: Sequence[str]) -> dict[str, float]:
    called, confidence = chances.argmax(axis=1), chances.max(axis=1)
    right = called == observed
    *scores, counts = precision_recall_fscore_support(
        observed, called, labels=range(len(classes)), zero_division=np.nan
    )
    figures = {"accuracy": right.mean(), "ece": calibration_error(confidence, right)}
    for kind, values in zip(_KINDS, scores, strict=True):
        # In a mean, a class that happened and was never called counts as a failure.
        figures[kind] = np.nan_to_num(values)[counts > 0].mean()
        figures[f"weighted_{kind}"] = np.average(np.nan_to_num(values), weights=counts)
        figures |= {f"{kind}_{name}": value for name, value in zip(classes, values, strict=True)}
    if len(classes) == 2 and counts.all():
        figures["auc"] = roc_auc_score(observed, chances[:, 1])

    tiers = np.array([*map(tier, confidence.tolist())])
    for name in TIERS:
        figures[f"share_{name}"] = np.mean(tiers == name)
        figures[f"accuracy_{name}"] = _over(right[tiers == name].sum(), (tiers == name).sum())
    # The share of the wettest class's days that were called, and with high confidence.
    sure = right & (tiers == "high") & (called == len(classes) - 1)
    return figures | {"sure_recall": _over(sure.sum(), counts[-1])}


def calibration_error(confidence: Floats, right: Floats) -> float:
    """The mean gap between confidence and accuracy, over bins of confidence (ECE)."""
    bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def _over(part: float, whole: float) -> float:
    return part / whole if whole else np.nan
