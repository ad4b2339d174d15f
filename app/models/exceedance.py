"""Exceedance curves for alert rules, and whether each may raise or lower an alert."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.models.forecaster import Outcome
from app.science.distribution import TOTALS_LADDER_MM, Distribution
from app.science.floor import NO_RAIN, Floored
from app.science.screening import WET_MM
from app.science.totals import SPANS

ExceedanceCurves = NDArray[np.void]

# Past a rule's usual reach, a day alerts only with this skill, and so many times its normal rain.
# Otherwise a wet season's normal would keep an alert on ten days ahead.
ALERTING_SKILL, ALERTING_TIMES_NORMAL = 0.05, 1.5

_LEADS = np.arange(1, SPANS[-1] + 1)
_CURVES = (len(_LEADS), len(TOTALS_LADDER_MM))
CURVES = np.dtype(
    [
        ("day", "<f4", _CURVES),  # `log_reach` by lead
        ("total", "<f4", _CURVES),  # the same, of all the days to that lead
        ("day_lift_mm", "<f4"),  # see `floor`
        ("total_lift_mm", "<f4"),
        ("floor_mm", "<f4"),
        ("rest", "<f4", len(TOTALS_LADDER_MM)),
        ("nowcast", "?"),  # its first day is an evening issue's lead 1
        ("may_raise", "?"),  # it stands on enough reports to raise an alert
        ("may_lower", "?"),  # and on the station's own, so that it can take one back
        ("guided", "?", len(_LEADS)),  # weather models have the skill to raise one by themselves
        ("wet_day", "?", len(_LEADS)),  # and the day is far wetter than usual
        ("wet_total", "?", len(_LEADS)),  # or all the days to it are
    ]
)

# For a station without a forecast: it has no chance of anything, and moves no alert.
NO_CURVES = np.array((-100.0, -100.0, 0, 0, 0, NO_RAIN, *[False] * 6), CURVES).tobytes()

# [lead, span]. A total between two spans gets a curve between theirs.
_BETWEEN = np.array([np.interp(_LEADS, (1, *SPANS), one) for one in np.eye(1 + len(SPANS))]).T


def exceedance_curves(
    days: Distribution,
    totals: Distribution | None,
    outcome: Outcome,
    overdue: NDArray[np.bool_] | bool,
) -> ExceedanceCurves:
    """Return a forecast's exceedance curves, as records of `CURVES`.

    `overdue` says that the station's latest report is no longer awaited.
    """
    coverage = outcome.coverage
    found: Any = np.zeros(coverage.age.shape, CURVES)
    if outcome.guidance_skill is not None:
        found["guided"] = guided = outcome.guidance_skill >= ALERTING_SKILL
        excess_mm = outcome.rain.mean() - ALERTING_TIMES_NORMAL * outcome.normal.mean()
        found["wet_day"] = guided & (excess_mm > 0)
        found["wet_total"] = guided & (np.cumsum(excess_mm, axis=-1) > 0)
    current = coverage.age == 0
    # One far gauge says little, and while the morning's reports come in an alert would flap.
    found["may_raise"] = coverage.enough_now | (overdue & coverage.enough_lately)
    found["may_lower"], found["nowcast"] = current & coverage.own, current & coverage.evening
    found["day"] = daily = days.log_exceedance(TOTALS_LADDER_MM)
    if totals is None:  # a total reaches an amount at least as often as any of its days
        found["total"] = np.maximum.accumulate(daily, axis=-2)
    else:
        found["total"] = _BETWEEN @ np.concatenate([daily[..., :1, :], totals.log_reach], axis=-2)
    for field, rain in (("day_lift_mm", days), ("total_lift_mm", totals)):
        if isinstance(rain, Floored):
            found[field] = rain.lift_mm[..., 0]
    found["rest"] = NO_RAIN
    if isinstance(days, Floored):
        found["floor_mm"], found["rest"] = days.floor_mm[..., 0], days.rest.log_reach[..., 0, :]
        found["may_raise"] |= found["floor_mm"] >= WET_MM
    return np.asarray(found)


def days_of(curves: ExceedanceCurves, whole_mm: bool, leads: int = len(_LEADS)) -> Distribution:
    """Return the [..., lead] days that these curves hold, with the rain so far under the first."""
    log_reach = curves["day"][..., :leads, :].astype(np.float64)
    if not curves["floor_mm"].any():
        return Distribution(log_reach, whole_mm)
    first = _LEADS[:leads] == 1
    rest = np.where(first[:, None], curves["rest"][..., None, :], NO_RAIN)
    lift_mm, floor_mm = (
        curves[name][..., None] * first * 1.0 for name in ("day_lift_mm", "floor_mm")
    )
    return Floored(
        log_reach, whole_mm, lift_mm=lift_mm, floor_mm=floor_mm, rest=Distribution(rest, whole_mm)
    )


def higher(of_gauges: ExceedanceCurves, with_model_output: ExceedanceCurves) -> ExceedanceCurves:
    """Join two sets of curves so that model output can raise a warning, and never weaken one."""
    found: Any = with_model_output.copy()
    founded = of_gauges["may_raise"] | of_gauges["guided"].any(axis=-1)
    for name in ("day", "total", "day_lift_mm", "total_lift_mm", "rest"):
        found[name][founded] = np.maximum(found[name], of_gauges[name])[founded]
    found["nowcast"] &= of_gauges["nowcast"] | ~founded
    for name in ("may_raise", "wet_day", "wet_total"):
        found[name] |= of_gauges[name]
    found["may_lower"] = of_gauges["may_lower"]
    return np.asarray(found)
