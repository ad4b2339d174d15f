"""Inputs of the models that work on whole months.

Most are named `series.view.window`, and are monthly anomalies: `wet.near.month` is how far
the near neighbours' share of wet days lay from its normal. A model that looks ahead has the
`last1`, `last3` and `last12` whole months, and the `year_before` the month that it is asked about.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from app.science.distribution import Floats
from app.science.features import ALL_VIEWS, WET
from app.science.gauges import wet_days
from app.science.month_sums import MEANS, RAIN_MM
from app.science.months import (
    YEAR_MONTHS,
    Months,
    bounds,
    by_month,
    lengths,
    month_days,
    month_of_year,
)
from app.science.network import TARGETS_AT_ONCE, Network, Places
from app.science.raindays import day_of_year
from app.science.record import Record
from app.science.stations import in_parts
from app.science.variables import RAIN

MonthModel = Literal["neighbours", "weather", "ahead"]

# A station's month counts if it has this share of its days.
_LEAST_SHARE = 0.8
_PAST = {f"last{count}": count for count in (1, 3, YEAR_MONTHS)}
_SETTING = (f"{WET}.normal", f"{RAIN}.normal", "latitude", "longitude")


def month_feature_names(variables: Sequence[str], model: MonthModel) -> list[str]:
    """Return a month model's feature names. The first is one that it cannot do without."""
    names = {
        "neighbours": [
            *(f"{WET}.{view}.month" for view in ALL_VIEWS[1:11]),
            *(f"{RAIN}.{view}.month" for view in ALL_VIEWS[1:3]),
        ],
        "weather": [f"{variable}.own.month" for variable in variables[1:]],
        "ahead": [
            f"{series}.{view}.{window}"
            for window in (*_PAST, "year_before")
            for series in (WET, RAIN)
            for view in ("own", "region")
        ],
    }[model]
    return [*names, *_SETTING, *["ahead"] * (model == "ahead")]


def anomaly_units(network: Network, months: Months, places: Places) -> Floats:
    """Return a day's gain in wet days and in mm for an anomaly of 1, as [month, station, 2].

    Rain's unit grows with the root of its normal, as its spread does.
    """
    normal = network.normals.months[month_of_year(months)[:, None], places, RAIN_MM]
    rain = np.sqrt(normal + 1.0, dtype=float)
    return np.stack([np.ones_like(rain), rain], axis=-1)


def month_anomalies(network: Network, record: Record, months: Months, places: Places) -> Floats:
    """Return monthly anomalies as [month, place, series]: wet days, rain, then the weather."""
    rain, *weather = by_month(record.part(*bounds(months), places), months)
    season = day_of_year(month_days(months)[0])
    daily = np.stack([wet_days(rain), rain, *weather], axis=-1)
    daily[..., 2:] -= network.normals.mean[season[..., None], places][..., 1:]
    days = np.isfinite(daily).sum(axis=1)
    enough = days >= _LEAST_SHARE * lengths(months)[:, None, None]
    means: Floats = np.nansum(daily, axis=1, dtype=float) / np.where(enough, days, np.nan)
    means[..., MEANS] -= network.normals.months[month_of_year(months)[:, None], places, MEANS]
    means[..., MEANS] /= anomaly_units(network, months, places)
    return means


def month_features(
    names: Sequence[str],
    network: Network,
    record: Record,
    months: Months,
    targets: Places,
    ahead: NDArray[np.int64] | int = 0,
) -> NDArray[np.float32]:
    """Return the named features, as [month, target, feature].

    Each month lies `ahead` months after the one under way.
    """
    if len(targets) > TARGETS_AT_ONCE:
        parts = in_parts(targets, TARGETS_AT_ONCE)
        tables = [month_features(names, network, record, months, part, ahead) for part in parts]
        return np.concatenate(tables, axis=1)
    span = np.arange((months - ahead).min() - YEAR_MONTHS, months.max() + 1)
    chosen = network.sites.chosen(_counted(record, span))
    places = np.union1d(np.flatnonzero(chosen.any(axis=(0, 1))), targets)
    anomalies, series = month_anomalies(network, record, span, places), [WET, *record.variables]
    shares = network.sites.shares(chosen[..., places], places)
    weights = np.concatenate([[targets[:, None] == places], network.weights(targets, places)])
    row = (months - span[0]).astype(np.int64)
    under_way = row - ahead
    windows = {name: under_way[:, None] - 1 - np.arange(count) for name, count in _PAST.items()}
    windows |= {"month": row[:, None], "year_before": row[:, None] - YEAR_MONTHS}
    normals = network.normals.months[month_of_year(months)[:, None], targets]
    setting = *np.moveaxis(normals[..., MEANS], -1, 0), *network.position[targets].T
    plain = dict(zip(_SETTING, setting, strict=True)) | {"ahead": (row - under_way)[:, None]}

    def anomaly(name: str, view: str, window: str) -> Floats:
        rows = windows[window]
        layer = series.index(name)
        values = anomalies[rows, :, layer]
        known = ~np.isnan(values) & ((rows < under_way[:, None]) | (window == "month"))[..., None]
        share = known * (1.0 if view == "own" else shares[max(layer - 1, 0), rows])
        in_view = weights[ALL_VIEWS.index(view)].T
        weight = share.sum(axis=1) @ in_view
        mean: Floats = (share * np.where(known, values, 0)).sum(axis=1) @ in_view
        return mean / np.where(weight > 0, weight, np.nan)

    table = np.empty((len(months), len(targets), len(names)), np.float32)
    for column, name in enumerate(names):
        table[..., column] = plain[name] if name in plain else anomaly(*name.split(".")).round(6)
    return table


def _counted(record: Record, months: Months) -> NDArray[np.bool_]:
    """Say which months have enough days, as [variable, month, station]."""
    ends = np.cumsum(lengths(months))[:-1]
    each = np.split(record.reported(*bounds(months)), ends, axis=1)
    days = np.stack([month.sum(axis=1, dtype=np.int8) for month in each], axis=1)
    counted: NDArray[np.bool_] = days >= _LEAST_SHARE * lengths(months)[:, None]
    return counted
