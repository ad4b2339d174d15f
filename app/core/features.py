"""Model inputs, for training and serving alike.

Most are anomalies from the normal, named `variable.view.window`: `rain_mm.west.d1` is the
weighted mean of the western neighbours, one day before the latest that the issue knows.
Missing reports drop out of each mean, and a mean of nothing is NaN.

Bundles pick features by name, so a name must never change its meaning. That covers the
views and reach in `network` too.
"""

from collections.abc import Sequence
from datetime import timedelta
from functools import cache

import numpy as np
from numpy.typing import NDArray

from app.core.distribution import Floats
from app.core.network import VIEWS, Network, Places
from app.core.normals import modelled_scale
from app.core.raindays import DAY, YEAR_DAYS, Days, Issue, day_of_year
from app.core.record import Record

# The days averaged, counted back from the latest known.
WINDOWS = {
    "d0": range(1),
    "d1": range(1, 2),
    "d2": range(2, 3),
    "week": range(7),
}
_SPAN = max(window.stop for window in WINDOWS.values())
_IN_WINDOW = np.array([[day in days for day in range(_SPAN)] for days in WINDOWS.values()], float)

# Across time zones, a neighbour's latest day can lie three days before the origin.
HISTORY = timedelta(days=_SPAN + 2)

# One wild thermometer must not drag its neighbours' means along.
_WEATHER_LIMIT_SD = 5.0

_VIEWS = ("own", *VIEWS)
_STATISTICS = (*WINDOWS, "change", "weight")  # d0 less d1; the weight that reported on d0
_PLAIN = ("normal", "value")
_CONTRASTS = ("northward", "eastward", "local")
_SETTING = ("season_sin", "season_cos", "latitude", "longitude")


def feature_names(variables: Sequence[str]) -> list[str]:
    """Every feature that these variables allow."""
    return list(_columns(tuple(variables)))


def features(
    names: Sequence[str],
    network: Network,
    record: Record,
    origins: Days,
    targets: Places,
    issue: Issue,
) -> NDArray[np.float32]:
    """The named features as [origin, target, feature], from what the issue would know."""
    record = record.between(origins.min().item() - HISTORY, origins.max().item())
    anomalies = _anomalies(network, record)
    columns = _columns(tuple(record.variables))
    chosen = [columns[name] for name in names]
    table = np.empty((len(origins), len(targets), len(names)), np.float32)
    for calendar in np.unique(network.calendar_of[targets]):
        group = network.calendar_of[targets] == calendar
        latest = _latest_rows(network, record, origins, calendar, issue)
        every = _all_features(network, record, anomalies, origins, latest, targets[group])
        # Trees split at zero, where the last bit of a sum would depend on the batch's shape.
        table[:, group] = every[..., chosen].round(6)
    return table


def unfinished_days(
    network: Network, origins: Days, calendar: int, issue: Issue
) -> NDArray[np.int64]:
    """How many days up to the origin have not ended at the issue time.

    Indexed [rain or weather, origin, station], for an issue made on one calendar. This is
    the guard against look-ahead: a neighbour that reads its gauge later is a day behind.
    """
    own, least = network.calendars[calendar], int(issue is Issue.MORNING)
    behind = np.zeros((2, len(origins), len(network.calendars)), np.int64)
    behind[1] = least
    for place, other in enumerate(network.calendars):
        if other == own:
            continue
        for row, origin in enumerate(origins.tolist()):
            moment = own.issue_time(origin, issue)
            behind[0, row, place] = max((origin - other.last_rain_day(moment)).days, 0)
            behind[1, row, place] = max((origin + DAY - other.today(moment)).days, least)
    return behind[..., network.calendar_of]


@cache
def _columns(variables: tuple[str, ...]) -> dict[str, int]:
    """Each name's place in the output of `_all_features`."""
    names = [
        *(f"{v}.{view}.{stat}" for v in variables for stat in _STATISTICS for view in _VIEWS),
        *(f"{v}.{name}" for v in variables for name in (*_PLAIN, *_CONTRASTS)),
        *_SETTING,
    ]
    return {name: place for place, name in enumerate(names)}


def _anomalies(network: Network, record: Record) -> Floats:
    season = day_of_year(record.days)
    anomalies = modelled_scale(record.values) - network.normals.mean[season].transpose(2, 0, 1)
    limit = _WEATHER_LIMIT_SD * network.normals.spread[season].transpose(2, 0, 1)[1:]
    anomalies[1:] = np.clip(anomalies[1:], -limit, limit)
    return anomalies


def _latest_rows(
    network: Network, record: Record, origins: Days, calendar: int, issue: Issue
) -> NDArray[np.int64]:
    """The record's last usable row, as [variable, origin, station]."""
    is_weather = np.minimum(np.arange(len(record.variables)), 1)
    behind = unfinished_days(network, origins, calendar, issue)[is_weather]
    return record.rows(origins)[:, None] - behind


def _all_features(
    network: Network,
    record: Record,
    anomalies: Floats,
    origins: Days,
    latest: NDArray[np.int64],
    targets: Places,
) -> Floats:
    variable = np.arange(len(record.variables))[:, None, None]
    rows = latest[:, :, None, :] - np.arange(_SPAN)[:, None]
    recent = anomalies[variable[..., None], rows, network.everyone]  # [var, origin, day, station]
    known = ~np.isnan(recent)

    weights = network.weights[:, targets].reshape(-1, len(network.stations)).T.astype(np.float64)
    shape = *recent.shape[:2], len(WINDOWS), len(_VIEWS), len(targets)
    weight = (_IN_WINDOW @ known.astype(np.float64) @ weights).reshape(shape)
    total = (_IN_WINDOW @ np.where(known, recent, 0) @ weights).reshape(shape)
    means = total / np.where(weight > 0, weight, np.nan)
    change = means[:, :, :1] - means[:, :, 1:2]
    statistics = np.concatenate([means, change, weight[:, :, :1]], axis=2)

    season = day_of_year(origins)
    d0 = dict(zip(_VIEWS, np.moveaxis(means[:, :, 0], 2, 0), strict=True))
    plain = np.array(
        [
            network.normals.mean[season[:, None], targets].transpose(2, 0, 1),
            record.values[variable, latest[..., targets], targets],
            d0["north"] - d0["south"],
            d0["east"] - d0["west"],
            d0["own"] - d0["region"],
        ]
    )
    angle = 2 * np.pi * season[:, None] / YEAR_DAYS
    setting = np.broadcast_arrays(np.sin(angle), np.cos(angle), *network.position[targets].T)

    flat = len(origins), len(targets), -1
    parts = (
        statistics.transpose(1, 4, 0, 2, 3).reshape(flat),
        plain.transpose(2, 3, 1, 0).reshape(flat),
        np.stack(setting, axis=-1),
    )
    return np.concatenate(parts, axis=-1)
