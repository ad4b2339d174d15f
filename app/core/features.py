"""Model inputs, for training and serving alike.

Most are named `series.view.window`: `rain_mm.west.d1` is the weighted mean of the western
neighbours' rain anomalies, one day before the latest that the issue knows. Missing reports
drop out of each mean, and a mean of nothing is NaN.

A series is a variable's anomaly from its normal; or `wet`, which is 1 from 1 mm; or a weather
variable `_rebased` on its own last four weeks, which removes a sensor's drift or a site's bias.

Bundles pick features by name, so a name must never change its meaning. That covers the
views and reach in `network`, and the filter in `kalman`, too.
"""

from collections.abc import Sequence
from datetime import timedelta
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from app.core.distribution import Floats
from app.core.kalman import fill_latest
from app.core.lookahead import ON_TIME, latest_rows
from app.core.network import VIEWS, Network, Places
from app.core.normals import modelled_scale
from app.core.raindays import DAY, YEAR_DAYS, Days, Issue, day_of_year
from app.core.record import Record

WET, REBASED = "wet", "_rebased"
WEEK = tuple(f"d{day}" for day in range(7))  # counted back from the latest known
ALL_VIEWS = ("own", *VIEWS)
CONTRASTS = {
    "northward": ("north", "south"),
    "eastward": ("east", "west"),
    "northeastward": ("far_northeast", "far_southwest"),
    "southeastward": ("far_southeast", "far_northwest"),
    "local": ("own", "region"),
}
SETTING = ("season_sin", "season_cos", "half_year_sin", "half_year_cos", "latitude", "longitude")

_BASELINE_DAYS = 28
_BASELINE_DOUBT_DAYS = 7  # as if so many more days had been normal

# Across time zones, a neighbour's latest day can lie three days before the origin.
HISTORY = timedelta(days=_BASELINE_DAYS + 2)

# One wild thermometer must not drag its neighbours' means along.
_WEATHER_LIMIT_SD = 5.0

_BY_VIEW = (*WEEK, "week", "change", "weight")  # d0 less d1; the weight that reported on d0
_BY_SERIES = (*CONTRASTS, "filled", "baseline")  # own.d0 or its estimate; what rebasing removed
_BY_VARIABLE = ("normal", "spread", "value")


def feature_names(variables: Sequence[str]) -> list[str]:
    """Every feature that these variables allow."""
    return _layout(variables, _series(variables))


def features(
    names: Sequence[str],
    network: Network,
    record: Record,
    origins: Days,
    targets: Places,
    issue: Issue,
    later: timedelta = ON_TIME,
) -> NDArray[np.float32]:
    """The named features as [origin, target, feature], from what the issue would know."""
    record = record.between(origins.min().item() - HISTORY, origins.max().item() + DAY)
    series, chosen = _plan(tuple(record.variables), tuple(names))
    anomalies = _anomalies(network, record)
    table = np.empty((len(origins), len(targets), len(names)), np.float32)
    for calendar in np.unique(network.calendar_of[targets]):
        group = network.calendar_of[targets] == calendar
        latest = latest_rows(network, record, origins, calendar, issue, later)
        every = np.concatenate(
            [
                *_of_series(network, *_weeks(series, record, anomalies, latest), targets[group]),
                *_of_variables(network, record, origins, latest, targets[group]),
            ],
            axis=1,
        )
        # Trees split at zero, where the last bit of a sum would depend on the batch's shape.
        table[:, group] = every[:, chosen].round(6).swapaxes(1, 2)
    return table


def spanned(days: Days, places: Places) -> tuple[tuple[Days, Places], tuple[Places, Places]]:
    """The days and the targets that pairs of them span, and each pair's place in such a table."""
    each_day, day = np.unique(days, return_inverse=True)
    targets, target = np.unique(places, return_inverse=True)
    return (each_day, targets), (day, target)


def _series(variables: Sequence[str]) -> list[str]:
    return [*variables, WET, *(name + REBASED for name in variables[1:])]


def _layout(variables: Sequence[str], series: Sequence[str]) -> list[str]:
    """The names of what `_of_series` and `_of_variables` give, in order."""
    return [
        *(f"{s}.{view}.{stat}" for s in series for stat in _BY_VIEW for view in ALL_VIEWS),
        *(f"{s}.{name}" for s in series for name in _BY_SERIES),
        *(f"{v}.{name}" for v in variables for name in _BY_VARIABLE),
        *SETTING,
    ]


@lru_cache(maxsize=32)
def _plan(variables: tuple[str, ...], names: tuple[str, ...]) -> tuple[list[str], Places]:
    """The series that these names need, and each name's place in the layout for them."""
    needed = {name.partition(".")[0] for name in names if not name.endswith(_BY_VARIABLE)}
    series = [name for name in _series(variables) if name in needed] or [WET]
    places = {name: place for place, name in enumerate(_layout(variables, series))}
    return series, np.array([places[name] for name in names])


def _anomalies(network: Network, record: Record) -> Floats:
    season = day_of_year(record.days)
    anomalies = modelled_scale(record.values) - network.normals.mean[season].transpose(2, 0, 1)
    limit = _WEATHER_LIMIT_SD * network.normals.spread[season].transpose(2, 0, 1)[1:]
    anomalies[1:] = np.clip(anomalies[1:], -limit, limit)
    return anomalies


def _weeks(
    series: Sequence[str], record: Record, anomalies: Floats, latest: NDArray[np.int64]
) -> tuple[Floats, Floats]:
    """The last week as [origin, series, day, station], and the baselines taken from it."""
    _, origins, stations = latest.shape
    weeks = np.empty((origins, len(series), len(WEEK), stations))
    baselines, everyone = np.zeros((origins, len(series), stations)), np.arange(stations)
    for place, name in enumerate(series):
        layer = 0 if name == WET else record.variables.index(name.removesuffix(REBASED))
        daily = (record.rain >= 1) + 0 * record.rain if name == WET else anomalies[layer]
        rows = latest[layer][:, None] - np.arange(_BASELINE_DAYS)[:, None]
        if name.endswith(REBASED):
            month = daily[rows, everyone]
            days = (~np.isnan(month)).sum(axis=1) + _BASELINE_DOUBT_DAYS
            baselines[:, place] = np.nansum(month, axis=1) / days
        weeks[:, place] = daily[rows[:, : len(WEEK)], everyone] - baselines[:, place, None]
    return weeks, baselines


def _of_series(network: Network, weeks: Floats, baselines: Floats, targets: Places) -> list[Floats]:
    """Blocks of [origin, feature, target]."""
    known = ~np.isnan(weeks)
    weights = network.weights[:, targets].reshape(-1, len(network.stations)).T.astype(np.float64)
    shape = *weeks.shape[:3], len(ALL_VIEWS), len(targets)
    weight, total = (
        (daily.reshape(-1, len(weights)) @ weights).reshape(shape)
        for daily in (known.astype(np.float64), np.where(known, weeks, 0))
    )
    daily = _mean(total, weight)
    week = _mean(total.sum(axis=2, keepdims=True), weight.sum(axis=2, keepdims=True))
    change = daily[:, :, :1] - daily[:, :, 1:2]
    by_view = np.concatenate([daily, week, change, weight[:, :, :1]], axis=2)

    views = dict(zip(ALL_VIEWS, daily.transpose(3, 2, 0, 1, 4), strict=True))
    by_series = [
        *(views[one][0] - views[other][0] for one, other in CONTRASTS.values()),
        fill_latest(views["own"][::-1], views["near"][::-1]),
        baselines[..., targets],
    ]
    flat = len(weeks), -1, len(targets)
    return [by_view.reshape(flat), np.stack(by_series, axis=2).reshape(flat)]


def _mean(total: Floats, weight: Floats) -> Floats:
    return total / np.where(weight > 0, weight, np.nan)


def _of_variables(
    network: Network, record: Record, origins: Days, latest: NDArray[np.int64], targets: Places
) -> list[Floats]:
    """Blocks of [origin, feature, target]."""
    season, variable = day_of_year(origins)[:, None], np.arange(len(record.variables))
    own = [
        network.normals.mean[season, targets].swapaxes(1, 2),
        network.normals.spread[season, targets].swapaxes(1, 2),
        record.values[variable[:, None, None], latest[..., targets], targets].swapaxes(0, 1),
    ]
    angle = 2 * np.pi * season / YEAR_DAYS
    waves = (wave(turns * angle) for turns in (1, 2) for wave in (np.sin, np.cos))
    setting = np.broadcast_arrays(*waves, *network.position[targets].T)
    return [np.stack(own, axis=2).reshape(len(origins), -1, len(targets)), np.stack(setting, 1)]
