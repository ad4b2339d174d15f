"""Exact Shapley values of the served blend, over groups of reports.

A group that is left out has its reports replaced by their normals. What is missing stays missing.
"""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date, timedelta
from math import comb
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from app.models.fallback import LEADS
from app.models.forecaster import AHEAD, Forecaster, Outcome, normals_ahead, since_origin
from app.science.distribution import Distribution, Floats
from app.science.features import HISTORY, features
from app.science.network import Network
from app.science.raindays import DAY, Issue, day_of_year
from app.science.record import Record
from app.science.variables import RAIN

Group = Literal[
    "recent_rain",
    "humidity",
    "sunshine",
    "temperature",
    "other_weather",
    "neighbours_north",
    "neighbours_east",
    "neighbours_south",
    "neighbours_west",
    "season",
    "guidance",
    "rain_so_far",
]
Groups = Mapping[Group, NDArray[np.bool_]]  # each is [variable, 1, station]

_OWN: dict[Group, tuple[str, ...]] = {
    "recent_rain": (RAIN,),
    "humidity": ("humidity", "dew_point"),
    "sunshine": ("sunshine",),
    "temperature": ("temp",),
}
_AROUND: tuple[Group, ...] = (
    *("neighbours_north", "neighbours_east", "neighbours_south", "neighbours_west"),
)


def groups_for(network: Network, record: Record, place: int) -> Groups:
    """Return a mask for each group: a station's reports by kind, its neighbours' by direction.

    The directions are the four quarters of the compass.
    """
    own, groups = network.everyone == place, dict[Group, NDArray[np.bool_]]()
    for layer, name in enumerate(record.variables):
        kinds = (group for group, starts in _OWN.items() if name.startswith(starts))
        kind: Group = next(kinds, "other_weather")
        groups.setdefault(kind, np.zeros((len(record.variables), 1, len(own)), bool))[layer] = own
    east, north = network.offsets_km(np.array([place]), network.everyone)
    (neighbours,) = network.neighbours(np.array([place]), network.everyone)
    quarter = np.floor(np.arctan2(east[0], north[0]) / (np.pi / 2) + 0.5) % 4
    for number, group in enumerate(_AROUND):
        there = neighbours & (quarter == number)
        groups[group] = np.tile(there, (len(record.variables), 1, 1))
    return groups


def with_only(network: Network, record: Record, kept: NDArray[np.bool_]) -> Record:
    usual = network.normals.mean[day_of_year(record.days)].transpose(2, 0, 1).copy()
    usual[0] **= 2  # rain's normal is that of its square root
    return replace(record, values=np.where(kept | np.isnan(record.values), record.values, usual))


def coalitions(
    forecaster: Forecaster,
    record: Record,
    outcome: Outcome,
    day: date,
    place: int,
    groups: Groups,
    later: timedelta,
) -> Distribution:
    """Return the forecast from each coalition of groups, as [coalition, ahead].

    It is for the one day and target of `outcome`. Bit n of a coalition stands for group n.
    """
    network, coverage = forecaster.network, outcome.coverage
    origins, places = np.array([day], "M8[D]") - coverage.age[0], np.array([place])
    issue = Issue.EVENING if coverage.evening[0, 0] else Issue.MORNING
    ensemble, origin = forecaster.bundle.ensembles[issue], origins[0].item()
    record = record.between(origin - HISTORY - DAY, origin + DAY)
    since = since_origin(bool(coverage.age[0, 0]), later)

    # Each feature is a sum of terms that have one report each. So a row for no group and a row for
    # each one give every coalition's, and the features need not be made 2^n times.
    variants = (with_only(network, record, kept) for kept in (np.array(False), *groups.values()))
    none, *alone = (
        features(ensemble.features, network, v, origins, places, issue, since) for v in variants
    )
    rows = none[0] + _members(len(groups)) @ (np.array(alone, np.float64) - none)[:, 0, 0]

    normal = normals_ahead(network, origins, places).astype(np.float64).repeat(len(rows), axis=0)
    estimates = ensemble.run(rows.round(6).astype(np.float32))
    (by_lead,) = forecaster.bundle.blends[issue][:1].shifts(estimates, normal)
    shifts = by_lead[:, np.minimum(coverage.age[0, 0] + AHEAD, LEADS) - 1]
    usual = network.normals.steps[day_of_year(np.datetime64(day) + AHEAD), place]
    steps = usual + shifts * outcome.modelled[0, 0, :, None]
    return Distribution.from_steps(steps, forecaster.bundle.manifest.whole_mm)


def shapley_values(worth: Floats) -> Floats:
    """Return Shapley values as [group, ...], from each coalition's worth as [coalition, ...]."""
    count = len(worth).bit_length() - 1
    members = _members(count)
    # By the number of others that a group joins.
    shares = np.array([1 / (count * comb(count - 1, others)) for others in range(count)] + [0])
    size = members.sum(axis=1, keepdims=True)
    return np.tensordot(np.where(members, shares[size - 1], -shares[size]).T, worth, axes=1)


def _members(count: int) -> NDArray[np.int64]:
    """Return 1 where a coalition includes a group, as [coalition, group]."""
    return np.arange(2**count)[:, None] >> np.arange(count) & 1
