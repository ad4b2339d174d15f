"""From a record to distributions: the one path behind live forecasts and hindcasts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.core.calibration import step_shifts
from app.core.distribution import LADDER_MM, Distribution, Floats
from app.core.features import HISTORY, features
from app.core.network import Network, Places
from app.core.raindays import Days, Issue, day_of_year
from app.core.record import Record
from app.core.stations import Station
from app.inference.bundle import Bundle
from app.inference.fallback import LEADS, OLDEST_ORIGIN, Evidence, Footing, find_footing

# How far before its last finished rain day a forecast can look.
LOOKBACK = OLDEST_ORIGIN + HISTORY

AHEAD = np.arange(1, LEADS + 1)


@dataclass(frozen=True)
class Outcome:
    """Arrays of [day, target, ahead], for the ten rain days after each day."""

    footing: Footing
    rain: Distribution
    normal: Distribution
    skill: Floats
    modelled: NDArray[np.bool_]  # false where the day is climatology for want of reports


def normals_ahead(network: Network, origins: Days, places: Places) -> NDArray[np.float32]:
    """What anomalies are measured from, as [row, lead], for pairs of origin and station."""
    season = day_of_year(origins[:, None] + AHEAD)
    normals: NDArray[np.float32] = network.normals.mean[season, places[:, None], 0]
    return normals


class Forecaster:
    def __init__(self, bundle: Bundle, stations: Sequence[Station]) -> None:
        self.bundle = bundle
        self.network = Network.covering(stations, bundle.manifest.stations, bundle.normals)
        tested = bundle.manifest.skill
        self._skill = {i: np.array([tested[i][case] for case in Evidence]) for i in Issue}

    def forecast(self, record: Record, days: Days, targets: Places, issue: Issue) -> Outcome:
        """What would be said at the issue time of each day. `record` may run past it."""
        footing = find_footing(self.network, record, days, targets, issue)
        lead = footing.age[..., None] + AHEAD
        modelled = (footing.reported > 0)[..., None] & (lead <= LEADS)
        column = np.minimum(lead, LEADS) - 1

        shifts, skill = np.zeros((*lead.shape, len(LADDER_MM))), np.zeros(lead.shape)
        for each in Issue:
            day, target = at = np.nonzero(footing.uses(each))
            if len(day):
                origins = days[day] - footing.age[at]
                by_lead = self._shifts(record, origins, targets[target], each)
                shifts[at] = by_lead[np.arange(len(day))[:, None], column[at]]
                skill[at] = self._skill[each][footing.evidence[at][:, None], column[at]]

        season = day_of_year(days[:, None, None] + AHEAD)
        usual = self.network.normals.steps[season, targets[:, None]].astype(np.float64)
        rain = Distribution.from_steps(usual + shifts * modelled[..., None])
        skill = np.where(modelled, skill, 0.0)
        return Outcome(footing, rain, Distribution.from_steps(usual), skill, modelled)

    def _shifts(self, record: Record, origins: Days, places: Places, issue: Issue) -> Floats:
        """[row, lead, rung] for pairs of origin and station."""
        days, day = np.unique(origins, return_inverse=True)
        targets, target = np.unique(places, return_inverse=True)
        table = features(self.bundle.features, self.network, record, days, targets, issue)
        anomaly = self.bundle.anomalies(table[day, target], issue)
        normal = normals_ahead(self.network, origins, places)
        return step_shifts(anomaly, normal.astype(np.float64), self.bundle.calibration[issue])
