"""The card's plots, as SVG."""

import io

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.models.card import Card
from app.science.raindays import Issue
from app.science.routing import CLASS_EDGES_MM

_MARKERS = "os^"  # so that colour is never the only signal
_LEAST_PLOTTED = 30  # forecasts behind a point


def skill_plot(card: Card) -> bytes:
    figure = Figure((9, 3.6), layout="constrained")
    days, totals = figure.subplots(1, 2, sharey=True)
    for issue, marker in zip(Issue, _MARKERS, strict=False):
        for axes, rows in (
            (days, {row.lead: row for row in card.by_lead if row.issue is issue}),
            (totals, {row.days: row for row in card.totals if row.issue is issue}),
        ):
            if rows:
                axes.plot(list(rows), [r.skill for r in rows.values()], marker=marker, label=issue)
                low, high = np.transpose([row.skill_interval for row in rows.values()])
                axes.fill_between(list(rows), low, high, alpha=0.25)
                axes.set_xticks(list(rows))
    days.set(title="Single days", xlabel="Lead, days", ylabel="CRPS skill, with its 95% interval")
    totals.set(title="Totals", xlabel="Days in the total")
    for axes in (days, totals):
        axes.axhline(0, color="grey", linestyle="--", label="climatology")
    days.legend()
    return as_svg(figure)


def reliability_plot(card: Card) -> bytes:
    figure = Figure((9, 4.2), layout="constrained")
    issues = list(dict.fromkeys(row.issue for row in card.members))
    for axes, issue in zip(figure.subplots(1, len(issues), squeeze=False)[0], issues, strict=True):
        _reliability(axes, card, issue)
    return as_svg(figure)


def _reliability(axes: Axes, card: Card, issue: Issue) -> None:
    axes.plot([0, 1], [0, 1], color="grey", linestyle="--", label="perfect")
    for amount, marker in zip(CLASS_EDGES_MM, _MARKERS, strict=True):
        rows = [
            row
            for row in card.reliability
            if (row.issue, row.amount_mm) == (issue, amount) and row.forecasts >= _LEAST_PLOTTED
        ]
        chances, shares = [row.chance for row in rows], [row.happened for row in rows]
        axes.plot(chances, shares, marker=marker, label=f"{amount} mm or more")
    axes.set(
        title=f"{issue.title()}, lead 1", xlabel="Forecast chance", ylabel="Happened", aspect=1
    )
    axes.legend()


def as_svg(figure: Figure) -> bytes:
    # A fixed salt and no date, so that a repeated fit gives the same bytes.
    with mpl.rc_context({"svg.hashsalt": "brishti", "svg.fonttype": "none"}):
        figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()
