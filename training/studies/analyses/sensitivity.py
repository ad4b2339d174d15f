"""How much a model depends on each input, and on its accuracy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from training.studies import plots
from training.studies.metrics import measure, squared_correlation
from training.studies.study import Findings
from training.studies.tasks import Matrix, Rows, Task
from training.studies.trials import Estimator, estimate, figures, fit, note, plot

VARIATIONS = (0.01, 0.05, 0.1, 0.5, 1, 2)
RANGE_LEVELS = {"q05": 0.05, "median": 0.5, "q95": 0.95}

_DRAWS_AT_ONCE = 50


def without_each_kind(
    task: Task, kinds: Sequence[str], name: str, estimator: Estimator
) -> Findings:
    """Refitted without the inputs whose names start so."""
    values = {}
    for kind in kinds:
        less = task.only([each for each in task.names if not each.startswith(kind)])
        if less.names != task.names:
            values[kind] = _r2(less, fit(less, estimator), less.test)
    fitted = fit(task, estimator)
    own = figures(task, name, {"training_r2": _r2(task, fitted, task.train)})
    return _changes(task, name, fitted, values) + own


def with_each_silent(task: Task, name: str, estimator: Estimator) -> Findings:
    """The fitted model, with one input missing throughout the test."""
    fitted, values = fit(task, estimator), {}
    for place, silent in enumerate(task.names):
        x = task.test.x.copy()
        x[:, place] = np.nan
        values[silent] = _r2(task, fitted, replace(task.test, x=x))
    return _changes(task, name, fitted, values)


def monte_carlo(task: Task, name: str, estimator: Estimator, draws: int, seed: int) -> Findings:
    """Scores when one input, or two, are drawn at random around their true values."""
    fitted, random, observed = fit(task, estimator), np.random.default_rng(seed), task.test.y
    values, samples = dict[str, float](), {}
    for inputs in range(1, min(2, len(task.names)) + 1):
        for variation in VARIATIONS:
            parts = []
            for batch in np.array_split(range(draws), -(-draws // _DRAWS_AT_ONCE)):
                x = perturbed(task.test.x, inputs, variation, len(batch), random)
                parts.append(estimate(task, fitted, x.reshape(-1, x.shape[-1])))
            said, case = np.concatenate(parts).reshape(draws, -1), f"{inputs}_noisy_cv_{variation}"
            samples[case] = np.sqrt(((said - observed) ** 2).mean(axis=1))
            scores = {"r2": squared_correlation(observed, said), "rmse": samples[case]}
            values |= {
                f"{metric}_{level}_{case}": float(np.quantile(each, share))
                for metric, each in scores.items()
                for level, share in RANGE_LEVELS.items()
            }
    drawn = plot(task, "Uncertainty", plots.boxes(samples, "RMSE"))
    return figures(task, name, values) + drawn + note(task, f"Each case has {draws:,} draws.")


def perturbed(
    x: Matrix, inputs: int, variation: float, draws: int, random: np.random.Generator
) -> Matrix:
    """[draw, row, input]. Each draw has noise in so many inputs, as a share of each value."""
    noisy = np.repeat(x[None], draws, axis=0)
    for each in noisy:
        chosen = random.choice(x.shape[1], inputs, replace=False)
        each[:, chosen] *= random.normal(1, variation, (len(x), inputs))
    return noisy


def _changes(task: Task, name: str, fitted: Estimator, without: Mapping[str, float]) -> Findings:
    whole = _r2(task, fitted, task.test)
    svg = plots.bars({key: r2 - whole for key, r2 in without.items()}, "Change in R² without it")
    scores = figures(task, name, {f"r2_without_{key}": r2 for key, r2 in without.items()})
    return scores + plot(task, f"Sensitivity of {name}", svg)


def _r2(task: Task, fitted: Estimator, rows: Rows) -> float:
    return measure(task.target, rows, estimate(task, fitted, rows.x))["r2"]
