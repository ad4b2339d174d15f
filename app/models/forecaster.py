"""From a record to distributions: the one path behind live forecasts and hindcasts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import product

import numpy as np
from numpy.typing import NDArray

from app.models.bundle import Bundle
from app.models.estimator import Estimator
from app.models.fallback import LEADS, OLDEST_ORIGIN, Coverage, Evidence, find_coverage
from app.science.calibration import Blends
from app.science.distribution import LADDER_MM, Distribution, Floats
from app.science.features import HISTORY, features, spanned
from app.science.lookahead import ON_TIME
from app.science.months import LONGEST_MONTH_DAYS
from app.science.network import Network, Places
from app.science.own_normals import OwnNormals
from app.science.raindays import DAY, Days, Issue, day_of_year
from app.science.record import Record
from app.science.repeats import MEMORY
from app.science.stations import Station
from app.science.totals import summed_steps, total_distribution, total_terms, usual_steps

# How far before its last finished rain day a forecast can look, and the screening of that. It looks
# furthest to estimate a missed day at the start of the month.
LOOKBACK = max(OLDEST_ORIGIN, DAY * (LONGEST_MONTH_DAYS - 1)) + HISTORY
SCREENED_LOOKBACK = LOOKBACK + MEMORY

AHEAD = np.arange(1, LEADS + 1)

# What is left of the skill at a place that the model never saw. docs/areas.md has the test.
UNTRAINED_SKILL_SHARE = 0.8


@dataclass(frozen=True)
class Outcome:
    """Forecasts for the ten rain days after each day, as arrays of [day, target, ahead]."""

    coverage: Coverage
    rain: Distribution
    members: Distribution  # with the member first; none unless asked for
    normal: Distribution
    skill: Floats
    modelled: NDArray[np.bool_]  # false where the day is climatology for want of reports
    guidance_skill: Floats | None = None  # what weather models add, where any speak of these days

    @property
    def guided(self) -> NDArray[np.bool_]:
        """True where a weather model has moved the day."""
        return (
            np.zeros(self.skill.shape, bool)
            if self.guidance_skill is None
            else self.guidance_skill > 0
        )


def normals_ahead(network: Network, origins: Days, places: Places) -> NDArray[np.float32]:
    """Return the normals that anomalies are measured from, as [row, lead].

    A row is a pair of origin and station.
    """
    season = day_of_year(origins[:, None] + AHEAD)
    normals: NDArray[np.float32] = network.normals.mean[season, places[:, None], 0]
    return normals


def since_origin(older: bool, later: timedelta) -> timedelta:
    """Return how long ago a forecast's origin ended: at least a day, if it is an older one."""
    return DAY if older else later


class Forecaster:
    def __init__(
        self, bundle: Bundle, stations: Sequence[Station], own_normals: OwnNormals | None = None
    ) -> None:
        self.bundle, self.own_normals = bundle, own_normals
        self.network = Network.covering(
            stations, bundle.manifest.stations, bundle.normals, own_normals
        )
        self.estimator = Estimator(self.network, bundle.monthly, bundle.manifest.whole_mm)
        tested = bundle.manifest.skill
        self._skill = {i: np.array([tested[i][case] for case in Evidence]) for i in Issue}

    def forecast(
        self,
        record: Record,
        days: Days,
        targets: Places,
        issue: Issue,
        *,
        members: bool = False,
        later: timedelta = ON_TIME,
    ) -> Outcome:
        """Forecast as at the issue time of each day, or `later` after its rain day's end.

        `record` may run past that time.
        """
        coverage = find_coverage(self.network, record, days, targets, issue, later)
        lead = coverage.age[..., None] + AHEAD
        modelled = (coverage.reported > 0)[..., None] & (lead <= LEADS)
        modelled &= self.network.modelled[targets, None]
        column = np.minimum(lead, LEADS) - 1

        count = len(self.bundle.blends[Issue.MORNING].weights) if members else 1
        shifts, skill = np.zeros((count, *lead.shape, len(LADDER_MM))), np.zeros(lead.shape)
        for (each, blends), older in product(self.bundle.blends.items(), (False, True)):
            day, target = at = np.nonzero(coverage.uses(each) & ((coverage.age > 0) == older))
            if len(day):
                pairs = days[day] - coverage.age[at], targets[target]
                since = since_origin(older, later)
                by_lead = self._shifts(blends[:count], record, *pairs, each, since)
                shifts[:, day, target] = by_lead[:, np.arange(len(day))[:, None], column[at]]
                skill[at] = self._skill[each][coverage.evidence[at][:, None], column[at]]

        season, whole_mm = day_of_year(days[:, None, None] + AHEAD), self.bundle.manifest.whole_mm
        usual = self.network.normals.steps[season, targets[:, None]].astype(np.float64)
        rain = Distribution.from_steps(usual + shifts * modelled[..., None], whole_mm)
        normal = Distribution.from_steps(usual, whole_mm)
        skill[:, ~self.network.trained[targets]] *= UNTRAINED_SKILL_SHARE
        return Outcome(
            coverage, rain[0], rain[1:], normal, np.where(modelled, skill.round(4), 0.0), modelled
        )

    def totals(self, outcome: Outcome, days: Days, targets: Places) -> Distribution:
        """Return the totals' distributions as [day, target, span]."""
        steps = usual_steps(self.network.normals, days[:, None], targets)
        inputs = total_terms(outcome.rain.mean(), outcome.normal.mean())
        for issue, coefficients in self.bundle.totals.items():
            at = outcome.coverage.uses(issue)
            steps[at] += (inputs[at].swapaxes(0, 1) @ coefficients).swapaxes(0, 1)
        if (guided := outcome.guided.any(axis=-1)).any():
            steps[guided] = summed_steps(
                replace(outcome.rain, log_reach=outcome.rain.log_reach[guided])
            )
        return total_distribution(steps, outcome.rain)

    def _shifts(
        self,
        blends: Blends,
        record: Record,
        origins: Days,
        places: Places,
        issue: Issue,
        later: timedelta,
    ) -> Floats:
        """Return the blends' shifts from the normal's log odds, as [blend, row, lead, rung].

        A row is a pair of origin and station.
        """
        grid, at = spanned(origins, places)
        ensemble = self.bundle.ensembles[issue]
        table = features(ensemble.features, self.network, record, *grid, issue, later)
        normal = normals_ahead(self.network, origins, places).astype(np.float64)
        return blends.shifts(ensemble.run(table[at]), normal)
