"""The reports' plots, as SVG."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve

from app.science.distribution import Floats
from training.card.plots import as_svg
from training.studies.study import Score

_MOST_POINTS = 1_000


def comparison(scores: Sequence[Score]) -> str:
    figure, axes = _listing([score.model for score in scores], scores[0].metric)
    values, places = [score.value for score in scores], range(len(scores))
    axes.plot(values, places, "o", label="ours")
    if any(score.published for score in scores):
        axes.plot([s.published or np.nan for s in scores], places, "x", label="published")
    for score in scores:
        if score.model == "calendar_mean":
            axes.axvline(score.value, color="grey", linestyle="--", label="calendar mean")
    figure.legend(loc="outside upper center", ncols=3)
    return _text(figure)


def bars(values: Mapping[str, float], meaning: str) -> str:
    figure, axes = _listing(list(values), meaning)
    axes.barh(range(len(values)), list(values.values()))
    return _text(figure)


def boxes(samples: Mapping[str, Floats], meaning: str) -> str:
    figure, axes = _listing(list(samples), meaning)
    axes.boxplot(
        list(samples.values()),
        positions=range(len(samples)),
        orientation="horizontal",
        manage_ticks=False,
        showfliers=False,
    )
    return _text(figure)


def scatter(across: Floats, series: Mapping[str, Floats], labels: tuple[str, str]) -> str:
    figure = Figure((7, 4.5), layout="constrained")
    axes, step = figure.subplots(), len(across) // _MOST_POINTS + 1
    for (name, values), marker in zip(series.items(), ".x+1", strict=False):
        axes.plot(across[::step], values[::step], marker, alpha=0.6, label=name)
    axes.set(xlabel=labels[0], ylabel=labels[1])
    axes.legend()
    return _text(figure)


def reliability(observed: Floats, chances: Floats, classes: Sequence[str]) -> str:
    figure = Figure((5, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="grey", linestyle="--", label="perfect")
    for place, (name, marker) in enumerate(zip(classes, "os^D", strict=False)):
        happened, said = calibration_curve(
            observed == place, chances[:, place].clip(0, 1), pos_label=True, n_bins=10
        )
        axes.plot(said, happened, marker=marker, label=name)
    axes.set(xlabel="Chance given", ylabel="Happened", aspect=1)
    axes.legend()
    return _text(figure)


def _listing(names: Sequence[str], meaning: str) -> tuple[Figure, Axes]:
    """With a line for each name, from the top down."""
    figure = Figure((7, 1.2 + 0.25 * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=meaning, ylim=(len(names) - 0.5, -0.5))
    axes.grid(alpha=0.3)
    return figure, axes


def _text(figure: Figure) -> str:
    return as_svg(figure).decode()
