"""Writing a prediction's days and totals, as the fields of `Day` and `Total`."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.models.forecaster import AHEAD
from app.models.prediction import Prediction
from app.science.routing import classified, route
from app.science.summary import LEVELS, THRESHOLDS_MM, TOTAL_THRESHOLDS_MM, Summary, mean_mm
from app.science.totals import SPANS, over_spans

Item = dict[str, Any]
Periods = Sequence[Mapping[str, date]]  # each day's `date`, `valid_from` and `valid_to`

_LEVELS = [str(level) for level in LEVELS]
_THRESHOLDS = [str(amount) for amount in THRESHOLDS_MM]
_TOTAL_THRESHOLDS = [str(amount) for amount in TOTAL_THRESHOLDS_MM]


def day_items(made: Prediction, periods: Periods, stale: NDArray[np.bool_]) -> Iterator[list[Item]]:
    """Yield each target's ten days."""
    outcome, summary = made.outcome, Summary.of(made.published[0])
    columns = (
        outcome.coverage.age[..., None] + AHEAD,
        *(summary.mean, mean_mm(outcome.normal), summary.quantiles, summary.exceedance),
        *(summary.classes, outcome.skill, outcome.modelled & ~stale[:, None]),
    )
    for target in zip(*(column[0].tolist() for column in columns), strict=True):
        yield [
            day_item(*day, informed=informed)
            for *day, informed in zip(periods, *target, strict=True)
        ]


def total_items(made: Prediction, periods: Periods) -> Iterator[list[Item]]:
    """Yield each target's totals."""
    assert made.published[1], "a prediction that is published has totals"
    summary = Summary.of(made.published[1], TOTAL_THRESHOLDS_MM)
    normal = over_spans(mean_mm(made.outcome.normal))
    columns = summary.mean, normal, summary.quantiles, summary.exceedance
    for target in zip(*(column[0].tolist() for column in columns), strict=True):
        yield [total_item(periods, *total) for total in zip(SPANS, *target, strict=True)]


def total_item(
    periods: Periods,
    days: int,
    mean: float,
    normal: float,
    quantiles: list[float],
    exceedance: list[float],
) -> Item:
    return {
        "days": days,
        "valid_from": periods[0]["valid_from"],
        "valid_to": periods[days - 1]["valid_to"],
        "rain_mm": _amount(mean, normal, quantiles),
        "exceedance": dict(zip(_TOTAL_THRESHOLDS, exceedance, strict=True)),
    }


def day_item(
    period: Mapping[str, date],
    lead: int,
    mean: float,
    normal: float,
    quantiles: list[float],
    exceedance: list[float],
    classes: list[float],
    skill: float,
    *,
    informed: bool,
) -> Item:
    intensity = classified(classes)
    intensity["route"] = route(intensity["confidence"], classes[-1], informed=informed)
    intensity["probabilities"] = intensity.pop("probabilities")  # it comes last
    return {
        "date": period["date"],
        "lead": lead,
        "valid_from": period["valid_from"],
        "valid_to": period["valid_to"],
        "rain_mm": _amount(mean, normal, quantiles),
        "skill": skill,
        "exceedance": dict(zip(_THRESHOLDS, exceedance, strict=True)),
        "intensity": intensity,
    }


def _amount(mean: float, normal: float, quantiles: list[float]) -> Item:
    return {"mean": mean, "normal": normal, "quantiles": dict(zip(_LEVELS, quantiles, strict=True))}
