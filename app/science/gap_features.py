"""Inputs for estimating a day that a gauge missed. None is drawn from that gauge's rain.

Most are the evening issue's features for that day. `nearest2.root` is the square root of the
rain at the second nearest gauge that reported, `.some` is the same cut off at about 2 mm, and
`.log_km` its distance.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from app.science.features import ALL_VIEWS, REBASED, SETTING, WET, features
from app.science.nearest import Read, Values
from app.science.network import Network, Places
from app.science.raindays import DAY, Days, Issue
from app.science.record import Record
from app.science.stations import offsets_between
from app.science.variables import RAIN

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
    """Return the named features for estimating missed days, as [day, target, feature]."""
    shared, columns = _plan(tuple(names))
    table = features(shared, network, record, days, targets, Issue.EVENING)
    if len(shared) < len(names):
        table = np.concatenate([table, _nearest(network, record, days, targets)], axis=-1)
    return table.take(columns, axis=-1)


@lru_cache(maxsize=32)
def _plan(names: tuple[str, ...]) -> tuple[list[str], Places]:
    """Return the names that `features` knows, and each name's column among those and the rest."""
    shared = [name for name in names if name not in _NEAREST_NAMES]
    places = {name: place for place, name in enumerate([*shared, *_NEAREST_NAMES])}
    return shared, np.array([places[name] for name in names])


def sources_at_hand(
    network: Network, record: Record, days: Days, targets: Places
) -> NDArray[np.int64]:
    """Return what each estimate could stand on, as [day, target] places in `SOURCES`."""
    others = network.nearest.reporting(_rain_on(record, days), targets, 1)[1]
    own = record.part(days.min().item() - DAY, days.max().item(), targets)
    known, rows = np.asarray(np.isfinite(own.values[1:]).any(axis=0)), own.rows(days)
    neighbours, weather = others[..., 0] >= 0, known[rows] | known[rows - 1]
    sources: NDArray[np.int64] = NEIGHBOURS * neighbours + WEATHER * weather
    return sources


def _rain_on(record: Record, days: Days) -> Read:
    """Return a `Read` with a row for each of these days."""
    rows = record.rows(days)
    inside = (rows >= 0) & (rows < len(record.rain))

    def read(part: slice, places: Places) -> Values:
        rain = np.full((len(rows[part]), len(places)), np.nan, np.float32)
        rain[inside[part]] = record.rain[rows[part][inside[part], None], places]
        return rain

    return read


def _nearest(network: Network, record: Record, days: Days, targets: Places) -> NDArray[np.float32]:
    rain, others = network.nearest.reporting(_rain_on(record, days), targets, _NEAREST)
    km = np.hypot(*offsets_between(network.position[targets, None], network.position[others]))
    root = np.sqrt(rain, dtype=np.float32)
    log_km = np.log1p(km.astype(np.float32)) + 0 * root
    return np.concatenate([root, np.minimum(root, _SOME_ROOT_MM), log_km], axis=-1)
