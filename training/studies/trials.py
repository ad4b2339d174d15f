"""Fitting models to tasks and scoring them, as steps for the runner."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from app.science.distribution import Floats
from training.studies import plots
from training.studies.learners.prepared import Classifier, regressor
from training.studies.metrics import measure
from training.studies.study import QUICK_ROWS, Findings, Plot, Request, Score, Step
from training.studies.tasks import Matrix, Task

Estimator = Any  # anything with scikit-learn's interface


class Model(NamedTuple):
    estimator: Estimator
    most_rows: int | None = None  # a slow model learns from a sample
    plotted: bool = False
    of_departures: bool = False  # it learns only how an amount differs from the calendar mean


def fit(task: Task, estimator: Estimator) -> Estimator:
    return prepared(task, estimator).fit(task.train.x, task.train.y)


def prepared(task: Task, estimator: Estimator) -> Estimator:
    """A fresh copy, which fills and scales its inputs."""
    count, fresh = len(task.target.classes), clone(estimator)
    return Classifier(fresh, count) if count else regressor(fresh)


def estimate(task: Task, fitted: Estimator, x: Matrix) -> Floats:
    # No amount of rain or count of days is negative.
    estimates = fitted.predict_proba(x) if task.target.classes else fitted.predict(x).clip(0)
    return np.asarray(estimates, float)


def sized(request: Request, task: Task) -> Task:
    return task.sample(QUICK_ROWS, QUICK_ROWS) if request.quick else task


def trials(
    request: Request, tasks: Task | Sequence[Task], models: Mapping[str, Model]
) -> Iterator[Step]:
    """The baselines, and then each model. Several tasks are the stations of one variant."""
    each = [sized(request, task) for task in ([tasks] if isinstance(tasks, Task) else tasks)]
    yield step(each, "baselines", baselines)
    for name, model in models.items():
        yield step(each, name, partial(trial, name=name, model=model))


def step(tasks: Sequence[Task], label: str, work: Callable[[Task], Findings]) -> Step:
    def run() -> Findings:
        return _with_means(sum(map(work, tasks), Findings()), len(tasks))

    return Step(f"{tasks[0].target.protocol}, {tasks[0].variant}: {label}", run)


def baselines(task: Task) -> Findings:
    target, test = task.target, task.test
    values, counts = np.unique(task.train.y, return_counts=True)
    commonest = target.as_estimates(np.full(len(test), values[counts.argmax()]))
    estimates = {
        "commonest_class" if target.classes else "commonest_value": commonest,
        "persistence": test.previous,
        "calendar_mean": test.usual,
    }
    sampled = f", a sample of {test.whole:,}" if len(test) < test.whole else ""
    findings = note(task, f"{target.split.words} Scores are on {len(test):,} rows{sampled}.")
    for name, said in estimates.items():
        findings += figures(task, name, measure(target, test, said))
    return findings


def trial(task: Task, name: str, model: Model) -> Findings:
    task = task.sample(model.most_rows or len(task.train), len(task.test))
    if model.of_departures:
        fitted = prepared(task, model.estimator).fit(task.train.x, task.train.y - task.train.usual)
        estimates = (task.test.usual + fitted.predict(task.test.x)).clip(0)
    else:
        estimates = estimate(task, fit(task, model.estimator), task.test.x)
    findings = scored(task, name, estimates)
    if not model.plotted:
        return findings
    if classes := task.target.classes:
        svg = plots.reliability(task.test.y, estimates, classes)
        return findings + plot(task, f"Reliability of {name}", svg)
    svg = plots.scatter(task.test.y, {name: estimates}, ("Observed", "Estimated"))
    return findings + plot(task, f"Estimates of {name}", svg)


def scored(task: Task, name: str, estimates: Floats) -> Findings:
    """A fitted model's scores on the test rows, and whether it learnt from a sample."""
    measured = measure(task.target, task.test, estimates) | {"training_rows": len(task.train)}
    return figures(task, name, measured) + sampling(task, name)


def sampling(task: Task, name: str) -> Findings:
    used, whole = len(task.train), task.train.whole
    words = f"`{name}` was trained on a sample: {used:,} of {whole:,} rows."
    return note(task, words) if used < whole else Findings()


def figures(task: Task, model: str, values: Mapping[str, float]) -> Findings:
    score = partial(
        Score, protocol=task.target.protocol, variant=task.variant, station=task.target.station
    )
    defined = {metric: float(value) for metric, value in values.items() if math.isfinite(value)}
    return Findings(scores=[score(model=model, metric=m, value=v) for m, v in defined.items()])


def note(task: Task, words: str) -> Findings:
    return Findings(notes=[(task.target.protocol, task.variant, _placed(task, words))])


def plot(task: Task, title: str, svg: str) -> Findings:
    where = {"protocol": task.target.protocol, "variant": task.variant}
    return Findings(plots=[Plot(**where, title=_placed(task, title), svg=svg)])


def _placed(task: Task, words: str) -> str:
    return f"`{task.target.station}`: {words}" if task.target.station else words


def _with_means(findings: Findings, stations: int) -> Findings:
    """A mean needs every station's figure, or it would not compare with the others."""
    alike: dict[tuple[str, str], list[Score]] = {}
    for score in findings.scores:
        if score.station:
            alike.setdefault((score.model, score.metric), []).append(score)
    means = [
        each[0].model_copy(update={"station": None, "value": sum(s.value for s in each) / stations})
        for each in alike.values()
        if len(each) == stations
    ]
    return findings + Findings(scores=means)
