"""A rule's windows: each joins the days that were observed to those that are forecast."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.alerts.evidence import LAST, Evidence, plus
from app.alerts.rules import LONGEST_WINDOW_DAYS, Terms
from app.science.distribution import Distribution, Floats
from app.science.floor import Floored

# Yesterday's window raises nothing new, but an alert may still rest on it.
FIRST_LEAD = -1

# Where the normal is so many times a rule's cap, the cap would keep an alert on all season.
_FAR_WETTER = 1.5


@dataclass(frozen=True)
class Windows:
    """A rule's windows of days and whether each meets it, as arrays of [row, window].

    A window's lead is from the last finished rain day to its own.
    """

    leads: NDArray[np.int64]
    days: NDArray[np.int64]  # the rule's, or those of a longer total that must have met it
    threshold_mm: Floats
    observed_mm: Floats  # with the rain so far; NaN where nothing is known
    days_missing: NDArray[np.int64]
    chance: Floats  # where days are missing, the least that it can be
    reached: NDArray[np.bool_]
    least_chance: Floats  # that the rule asks for
    in_season: NDArray[np.bool_]
    fires: NDArray[np.bool_]

    @classmethod
    def of(cls, rule: Terms, evidence: Evidence, *, far: bool = False) -> Self:
        """With `far`, they go on past the rule's usual reach, as far as weather models may."""
        leads = np.arange(FIRST_LEAD, (rule.furthest if far else rule.reach) + 1)
        columns = zip(*(_window(rule, evidence, lead) for lead in leads.tolist()), strict=True)
        threshold, observed, missing, chance = (np.stack(each, axis=1) for each in columns)
        days = _take_long_totals(rule, evidence, leads, threshold, observed, missing)
        reached, in_season = observed >= threshold, np.ones(chance.shape, bool)
        if rule.season:
            in_season = rule.season.holds(evidence.day[:, None] + leads)
        nowcast = evidence.exceedance_curves["nowcast"][:, None] & (leads == 1)
        least = np.where(nowcast, rule.nowcast_chance or rule.chance, rule.chance)
        curves, ahead = evidence.exceedance_curves, np.maximum(leads - 1, 0)
        founded = curves["may_raise"][:, None] | curves["guided"][:, ahead]
        unusual = curves["wet_day" if rule.days == 1 else "wet_total"][:, ahead]
        likely = (chance >= least) & np.where(leads > rule.reach, unusual, founded)
        fires = (reached | likely) & in_season & (leads >= 0)
        chance[reached] = 1
        return cls(
            leads, days, threshold, observed, missing, chance, reached, least, in_season, fires
        )

    def firing_rows(self) -> set[int]:
        return set(np.nonzero(self.fires)[0].tolist())


def _take_long_totals(
    rule: Terms,
    evidence: Evidence,
    leads: NDArray[np.int64],
    threshold: Floats,
    observed: Floats,
    missing: NDArray[np.int64],
) -> NDArray[np.int64]:
    """Widen the windows that end with a total too great for every stretch of it to fall short.

    Of 200 mm in two days, one day had at least 100. `observed` and `missing` are changed in place.
    """
    rain, spans = (each[:, LAST + leads] for each in (evidence.rain_mm, evidence.spans))
    longer = (leads <= 0) & (spans > rule.days) & (spans <= LONGEST_WINDOW_DAYS)
    met = longer & (rain / np.ceil(spans / rule.days) >= threshold)
    observed[met], missing[met] = rain[met], 0
    return np.where(met, spans, rule.days).astype(np.int64)


def _window(
    rule: Terms, evidence: Evidence, lead: int
) -> tuple[Floats, Floats, NDArray[np.int64], Floats]:
    normal = evidence.normal_mm[:, LAST + lead + 1 - rule.days : LAST + lead + 1].sum(axis=1)
    cap = rule.cap_mm or np.inf
    unusual = np.minimum(
        (rule.times_normal * normal).round(), np.where(normal > _FAR_WETTER * cap, np.inf, cap)
    )
    threshold = np.maximum(rule.threshold_mm, unusual)
    observed, missing = evidence.observed(min(lead, 0), max(rule.days - max(lead, 0), 0))
    if lead <= 0:
        return threshold, observed.round(3), missing, np.zeros(len(normal))
    curve = "total" if rule.days > 1 and lead > 1 else "day"
    exceedance_curves, needed = evidence.exceedance_curves, threshold - np.nan_to_num(observed)
    ahead = Distribution(exceedance_curves[curve][:, lead - 1].astype(np.float64))
    if lead > rule.days:  # it starts after the day under way
        return threshold, observed.round(3), missing, ahead.reaching(needed).round(4)
    with_so_far = Floored(
        ahead.log_reach,
        lift_mm=exceedance_curves[f"{curve}_lift_mm"],
        floor_mm=exceedance_curves["floor_mm"],
        rest=Distribution(exceedance_curves["rest"].astype(np.float64)),
    )
    observed = plus(observed, evidence.so_far_mm[:, LAST + 1])
    chance = with_so_far.exceedance(needed[:, None])[:, 0]
    return threshold, observed.round(3), missing, chance.round(4)
