"""Model inputs, for training and serving alike.

Most are named `series.view.window`: `rain_mm.west.d1` is the weighted mean of the western
neighbours' rain anomalies, one day before the latest that the issue knows. Missing reports
drop out of each mean, and a mean of nothing is NaN.

A series is a variable's anomaly from its normal; or `wet`, which is 1 from 1 mm; or a weather
variable `_rebased` on its own last four weeks, which removes a sensor's drift or a site's bias.

Bundles pick features by name, so a name must never change its meaning. That covers the
views and reach in `network`, and the filter in `kalman`, too. `sites` says how gauges that a
bundle was not trained on share the weights of those that it was.
"""

from collections.abc import Sequence
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.science.distribution import Floats
from app.science.kalman import fill_latest
from app.science.lookahead import ON_TIME, latest_rows
from app.science.network import TARGETS_AT_ONCE, VIEWS, Network, Places
from app.science.normals import modelled_scale
from app.science.raindays import DAY, YEAR_DAYS, Days, Issue, day_of_year
from app.science.record import Record
from app.science.stations import in_parts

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

# The start of `HISTORY`, from which no week takes a day.
_BASELINE_ONLY = timedelta(days=_BASELINE_DAYS - len(WEEK))

# One wild thermometer must not drag its neighbours' means along.
_WEATHER_LIMIT_SD = 5.0

_BY_VIEW = (*WEEK, "week", "change", "weight")  # d0 less d1; the weight that reported on d0
_BY_SERIES = (*CONTRASTS, "filled", "baseline")  # own.d0 or its estimate; what rebasing removed
_BY_VARIABLE = ("normal", "spread", "value")


class _Weeks(NamedTuple):
    """Each series' values over the last week, as [origin, series, day, station]."""

    values: Floats
    chosen: NDArray[np.bool_]  # to be read by the station's neighbours
    baselines: Floats  # that were taken from it, as [origin, series, station]


def feature_names(variables: Sequence[str]) -> list[str]:
    """Return the name of every feature that these variables allow."""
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
    """Return the named features as [origin, target, feature], from what the issue would know."""
    series, wanted = _plan(tuple(record.variables), tuple(names))
    first, last = origins.min().item() - HISTORY, origins.max().item() + DAY
    chosen = network.sites.chosen(record.reported(first + _BASELINE_ONLY, last))
    read = np.flatnonzero(chosen.any(axis=(0, 1)))
    table = np.empty((len(origins), len(targets), len(names)), np.float32)
    for calendar in np.unique(network.calendar_of[targets]):
        for group in in_parts(
            np.flatnonzero(network.calendar_of[targets] == calendar), TARGETS_AT_ONCE
        ):
            places = np.union1d(read, targets[group])
            part, own = record.part(first, last, places), np.searchsorted(places, targets[group])
            latest = latest_rows(network, part, origins, calendar, issue, later, places)
            # An added gauge that is a day behind must not dilute d0 with the day before.
            d0 = np.where(network.trained[places], latest, np.maximum(latest, latest[..., own[:1]]))
            anomalies = _anomalies(network, part, places)
            weeks = _weeks(series, part, anomalies, chosen[..., places], latest, d0)
            blocks = [
                *_of_series(network, weeks, places, own),
                *_of_variables(network, part.at(own), origins, latest[..., own], targets[group]),
            ]
            # Trees split at zero, where the last bit of a sum would depend on the batch's shape.
            table[:, group] = np.concatenate(blocks, axis=1)[:, wanted].round(6).swapaxes(1, 2)
    return table


def report_weights(network: Network, rain: NDArray[np.float32], place: int) -> Floats:
    """Return what each [day, station] report weighs in a station's own, near and regional means."""
    reported = ~np.isnan(rain)
    chosen = network.sites.chosen(reported)
    read = np.flatnonzero(chosen.any(axis=0))
    views = [list(VIEWS).index(view) for view in ("near", "region")]
    by_distance = network.weights(np.array([place]), read)[views, 0].sum(axis=0)
    weights = np.zeros(rain.shape)
    weights[:, read] = by_distance * network.sites.shares(chosen[:, read], read)
    weights[:, place] = reported[:, place]
    return weights


def spanned(days: Days, places: Places) -> tuple[tuple[Days, Places], tuple[Places, Places]]:
    """Return the distinct days and targets of some pairs, and each pair's index into them."""
    each_day, day = np.unique(days, return_inverse=True)
    targets, target = np.unique(places, return_inverse=True)
    return (each_day, targets), (day, target)


def _series(variables: Sequence[str]) -> list[str]:
    return [*variables, WET, *(name + REBASED for name in variables[1:])]


def _layout(variables: Sequence[str], series: Sequence[str]) -> list[str]:
    """Return the names of the features that `_of_series` and `_of_variables` give, in order."""
    return [
        *(f"{s}.{view}.{stat}" for s in series for stat in _BY_VIEW for view in ALL_VIEWS),
        *(f"{s}.{name}" for s in series for name in _BY_SERIES),
        *(f"{v}.{name}" for v in variables for name in _BY_VARIABLE),
        *SETTING,
    ]


@lru_cache(maxsize=32)
def _plan(variables: tuple[str, ...], names: tuple[str, ...]) -> tuple[list[str], Places]:
    """Return the series that these names need, and each name's place in the layout for them."""
    needed = {name.partition(".")[0] for name in names if not name.endswith(_BY_VARIABLE)}
    series = [name for name in _series(variables) if name in needed] or [WET]
    places = {name: place for place, name in enumerate(_layout(variables, series))}
    return series, np.array([places[name] for name in names])


def _anomalies(network: Network, record: Record, places: Places) -> Floats:
    """Return the record's anomalies from the normals. It holds the stations at `places`."""
    at, normals = (day_of_year(record.days)[:, None], places), network.normals
    anomalies = modelled_scale(record.values)
    anomalies -= normals.mean[at].transpose(2, 0, 1)
    limit = _WEATHER_LIMIT_SD * np.ascontiguousarray(normals.spread[at].transpose(2, 0, 1)[1:])
    anomalies[1:] = np.minimum(np.maximum(anomalies[1:], -limit), limit)
    return anomalies


def _weeks(
    series: Sequence[str],
    record: Record,
    anomalies: Floats,
    chosen: NDArray[np.bool_],
    latest: NDArray[np.int64],
    d0: NDArray[np.int64],
) -> _Weeks:
    """Gather each series' week that ends on row `d0`, using nothing after row `latest`."""
    _, origins, stations = latest.shape
    shape = origins, len(series), len(WEEK), stations
    weeks = _Weeks(np.empty(shape), np.empty(shape, bool), np.zeros((*shape[:2], stations)))
    everyone = np.arange(stations)
    for place, name in enumerate(series):
        layer = 0 if name == WET else record.variables.index(name.removesuffix(REBASED))
        daily = (record.rain >= 1) + 0 * record.rain if name == WET else anomalies[layer]
        if name.endswith(REBASED):
            weeks.baselines[:, place] = _baselines(daily, latest[layer])
        rows = d0[layer][:, None] - np.arange(len(WEEK))[:, None]
        ended, cells = rows <= latest[layer][:, None], rows * stations + everyone
        week = daily.take(cells) - weeks.baselines[:, place, None]
        weeks.values[:, place] = np.where(ended, week, np.nan)
        weeks.chosen[:, place] = ended & chosen[layer].take(cells - _BASELINE_ONLY.days * stations)
    return weeks


def _baselines(daily: NDArray[np.floating], latest: NDArray[np.int64]) -> Floats:
    """Return the mean of the weeks up to each [origin, station] row, drawn towards zero."""
    known = ~np.isnan(daily)
    values = np.where(known, daily, 0)
    # Few stations' latest rows differ, so each distinct one is summed once for all of them.
    rows, which = np.unique(latest, return_inverse=True)
    back = rows[:, None] - np.arange(len(daily))
    window = ((back >= 0) & (back < _BASELINE_DAYS)).astype(np.float64)
    means = window @ values / (window @ known + _BASELINE_DOUBT_DAYS)
    return np.take_along_axis(means, which.reshape(latest.shape), axis=0)


def _of_series(network: Network, weeks: _Weeks, places: Places, own: Places) -> list[Floats]:
    """Return the series' features as blocks of [origin, feature, target].

    The targets are `places[own]`.
    """
    weights = network.weights(places[own], places).reshape(-1, len(places)).T.astype(np.float64)
    known, shares = ~np.isnan(weeks.values), network.sites.shares(weeks.chosen, places)
    values = np.where(known, weeks.values, 0)
    weight, total = np.empty((2, *values.shape[:3], len(ALL_VIEWS), len(own)))
    for sums, mine, theirs in ((weight, known, shares), (total, values, values * shares)):
        sums[..., 0, :] = mine[..., own]
        around = theirs.reshape(-1, len(places)) @ weights
        sums[..., 1:, :] = around.reshape(*values.shape[:3], len(VIEWS), len(own))
    daily = _mean(total, weight)
    week = _mean(total.sum(axis=2, keepdims=True), weight.sum(axis=2, keepdims=True))
    change = daily[:, :, :1] - daily[:, :, 1:2]
    by_view = np.concatenate([daily, week, change, weight[:, :, :1]], axis=2)

    views = dict(zip(ALL_VIEWS, daily.transpose(3, 2, 0, 1, 4), strict=True))
    by_series = [
        *(views[one][0] - views[other][0] for one, other in CONTRASTS.values()),
        fill_latest(views["own"][::-1], views["near"][::-1]),
        weeks.baselines[..., own],
    ]
    flat = len(values), -1, len(own)
    return [by_view.reshape(flat), np.stack(by_series, axis=2).reshape(flat)]


def _mean(total: Floats, weight: Floats) -> Floats:
    return total / np.where(weight > 0, weight, np.nan)


def _of_variables(
    network: Network, record: Record, origins: Days, latest: NDArray[np.int64], targets: Places
) -> list[Floats]:
    """Return the variables' and the setting's features, as blocks of [origin, feature, target].

    The record and `latest` hold the targets alone.
    """
    season, variable = day_of_year(origins)[:, None], np.arange(len(record.variables))
    own = [
        network.normals.mean[season, targets].swapaxes(1, 2),
        network.normals.spread[season, targets].swapaxes(1, 2),
        record.values[variable[:, None, None], latest, np.arange(len(targets))].swapaxes(0, 1),
    ]
    angle = 2 * np.pi * season / YEAR_DAYS
    waves = (wave(turns * angle) for turns in (1, 2) for wave in (np.sin, np.cos))
    setting = np.broadcast_arrays(*waves, *network.position[targets].T)
    return [np.stack(own, axis=2).reshape(len(origins), -1, len(targets)), np.stack(setting, 1)]
