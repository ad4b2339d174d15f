"""Inputs for estimating a day that a gauge missed. None is drawn from that gauge's rain.

Most are the evening issue's features for that day. `nearest2.root` is the square root of the
rain at the second nearest gauge that reported, `.some` is the same cut off at about 2 mm, and
`.log_km` its distance.
"""

from collections.abc import Sequence
from functools import cache
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from app.core.features import ALL_VIEWS, REBASED, SETTING, WET, features
from app.core.network import Network, Places
from app.core.raindays import DAY, Days, Issue
from app.core.record import Record
from app.core.variables import RAIN

# What an estimate stands on. A place here is the sum of the two flags below.
Source = Literal["normal", "neighbours", "weather", "weather_and_neighbours"]
SOURCES: tuple[Source, ...] = get_args(Source)
NEIGHBOURS, WEATHER = 1, 2

_NEAREST = 6
_SOME_ROOT_MM = 1.5
_NEAREST_NAMES = [
    f"nearest{rank}.{name}"
    for name in ("root", "some", "log_km")
    for rank in range(1, _NEAREST + 1)
]


@cache
def gap_feature_names(variables: tuple[str, ...], source: int) -> tuple[str, ...]:
    weather, views = [name + REBASED for name in variables[1:]], ALL_VIEWS[1:]
    neighbours = [
        *_NEAREST_NAMES,
        *(f"{series}.{view}.d0" for series in (RAIN, WET) for view in views),
        *(f"{RAIN}.{view}.{stat}" for view in views[:2] for stat in ("d1", "d2", "week", "weight")),
        *(f"{WET}.{view}.week" for view in views[:2]),
        *(f"{series}.near.{stat}" for series in weather for stat in ("d0", "d2", "week")),
        # Most of a rain day passes on the calendar day before.
        *(f"{series}.{view}.d1" for series in weather for view in views[:10]),
    ]
    own = [
        *(f"{s}.{name}" for s in weather for name in ("own.d0", "own.d1", "own.d2", "baseline")),
        *(f"{series}.own.{stat}" for series in weather for stat in ("week", "weight")),
        *(f"{variable}.value" for variable in variables[1:]),
    ]
    return (
        *neighbours * bool(source & NEIGHBOURS),
        *own * bool(source & WEATHER),
        *(f"{variable}.normal" for variable in variables),
        *SETTING,
    )


def gap_features(
    names: Sequence[str], network: Network, record: Record, days: Days, targets: Places
) -> NDArray[np.float32]:
    """[day, target, feature]."""
    shared = [name for name in names if name not in _NEAREST_NAMES]
    table = features(shared, network, record, days, targets, Issue.EVENING)
    nearest = _nearest(network, _on(record, days).rain, targets)
    places = {name: place for place, name in enumerate([*shared, *_NEAREST_NAMES])}
    return np.concatenate([table, nearest], axis=-1).take([places[n] for n in names], axis=-1)


def sources_at_hand(
    network: Network, record: Record, days: Days, targets: Places
) -> NDArray[np.int64]:
    """Places in `SOURCES`, as [day, target]."""
    that_day, day_before = (np.isfinite(_on(record, each).values) for each in (days, days - 1))
    order, km = network.nearest
    neighbours = (that_day[0][:, order[targets]] & np.isfinite(km[targets])).any(axis=-1)
    weather = (that_day | day_before)[1:, :, targets].any(axis=0)
    sources: NDArray[np.int64] = NEIGHBOURS * neighbours + WEATHER * weather
    return sources


def _on(record: Record, days: Days) -> Record:
    """A row for each of these days."""
    held = record.between(days.min().item(), days.max().item() + DAY)
    return Record(held.first, held.variables, held.station_ids, held.values[:, held.rows(days)])


def _nearest(network: Network, rain: NDArray[np.float32], targets: Places) -> NDArray[np.float32]:
    order, km = network.nearest[0][targets], network.nearest[1][targets]
    theirs = np.sqrt(rain[:, order]) + 0 * km
    chosen = np.argsort(np.isnan(theirs), axis=-1, kind="stable")[..., :_NEAREST]
    root, log_km = (np.take_along_axis(x, chosen, -1) for x in (theirs, np.log1p(km) + 0 * theirs))
    return np.concatenate([root, np.minimum(root, _SOME_ROOT_MM), log_km], axis=-1)
