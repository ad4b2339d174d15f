"""Grid and random searches over the classical classifiers' settings."""

from typing import Any

from scipy.stats import loguniform, randint
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV, TimeSeriesSplit

from training.studies.study import Findings, Request
from training.studies.tasks import Task
from training.studies.trials import Estimator, estimate, note, prepared, scored

FOLDS = 3
RANDOM_DRAWS = 3

_RATE = "learning_rate", [0.03, 0.1, 0.3], loguniform(0.02, 0.4)
# The setting that matters most, its grid, and what a random search draws it from.
SPACES: dict[str, tuple[str, list[Any], Any]] = {
    "logistic_regression": ("C", [0.001, 0.1, 10], loguniform(1e-4, 1e2)),
    "naive_bayes": ("var_smoothing", [1e-9, 0.1, 1], loguniform(1e-4, 10)),
    "knn": ("n_neighbors", [5, 15, 45], randint(5, 60)),
    "decision_tree": ("max_depth", [4, 7, 12], randint(3, 15)),
    "random_forest": ("min_samples_leaf", [1, 5, 20], randint(1, 30)),
    **dict.fromkeys(("gradient_boosting", "xgboost", "lightgbm", "catboost"), _RATE),
    "adaboost": ("learning_rate", [0.1, 0.3, 1], loguniform(0.05, 1.5)),
}


def tuned(task: Task, name: str, estimator: Estimator, request: Request) -> Findings:
    """Each search's best, by accuracy within the training rows."""
    setting, grid, spread = SPACES[name]
    if name == "knn":  # the first fold may hold few rows
        most = max(len(task.train) // (4 * FOLDS), 2)
        grid, spread = [min(k, most) for k in grid], randint(min(5, most - 1), min(60, most))
    key, model = f"estimator__{setting}", prepared(task, estimator)
    count = 2 if request.quick else FOLDS
    folds = TimeSeriesSplit(count) if task.target.protocol == "forecast" else KFold(count)
    draws = request.count(RANDOM_DRAWS)
    searches = {
        "grid": GridSearchCV(model, {key: grid[:2] if request.quick else grid}, cv=folds),
        "random": RandomizedSearchCV(
            model, {key: spread}, n_iter=draws, cv=folds, random_state=request.seed
        ),
    }
    findings = Findings()
    for kind, search in searches.items():
        search.fit(task.train.x, task.train.y)
        label, chosen = f"{name}_{kind}_search", search.best_params_[key]
        findings += scored(task, label, estimate(task, search, task.test.x))
        findings += note(task, f"`{label}` chose a `{setting}` of {chosen:.3g}.")
    return findings
