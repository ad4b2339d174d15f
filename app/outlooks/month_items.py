"""Turning monthly sums into the items of a response."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from app.models.outlooks import BASES, Outlook
from app.outlooks import schemas
from app.science.gauges import DRY_BELOW_MM
from app.science.month_sums import TERCILES, Sums
from app.science.months import Months, lengths

Item = dict[str, Any]

_TERCILE_LEVELS = np.array([1, 2]) / 3
_OF_FORECAST = schemas.Outlook.model_fields.keys() - {"threshold_mm", "months"}


def month_items(
    months: Months, sums: Sums, normal: Sums, observed: NDArray[np.int64], **more: NDArray[Any]
) -> list[list[Item]]:
    """Return each target's months, with the fields of `MonthCount`, `MonthRain` and `more`."""
    low, high = sums.dry_range()
    rain_range, edges = sums.rain_range().round(1), normal.rain_quantiles(_TERCILE_LEVELS).round(1)
    counts = {
        "month": months.astype(str)[:, None],
        "expected": sums.dry_days.round(1),
        "low": low,
        "high": high,
        "normal": normal.dry_days.round(1),
        "days": lengths(months)[:, None],
        "days_observed": observed,
        "dry_days_observed": sums.dry_seen,
    }
    rain = {
        # Rounding must not take any of them below what has already fallen.
        "mean": np.maximum(sums.rain_mm.round(1), sums.rain_seen_mm),
        "low": np.maximum(rain_range[..., 0], sums.rain_seen_mm),
        "high": np.maximum(rain_range[..., 1], sums.rain_seen_mm),
        "normal": normal.rain_mm.round(1),
        "observed": np.where(observed > 0, sums.rain_seen_mm.astype(object), np.array(None)),
        "near_normal_from": edges[..., 0],
        "near_normal_to": edges[..., 1],
    }
    chances = dict(zip(TERCILES, np.moveaxis(sums.rain_chances(edges), -1, 0), strict=True))
    items = [
        count | {"rain_mm": amounts | {"probabilities": chance}}
        for count, amounts, chance in zip(
            *(_rows(part, observed.shape) for part in (counts | more, rain, chances)), strict=True
        )
    ]
    return [items[target :: observed.shape[1]] for target in range(observed.shape[1])]


def outlook_items(outlook: Outlook) -> list[list[Item]]:
    """Return each target's months, with the fields of `OutlookMonth`."""
    basis = np.array(BASES)[outlook.basis]
    found = month_items(
        outlook.months,
        outlook.sums,
        outlook.normal,
        outlook.observed,
        days_estimated=outlook.estimated,
        days_forecast=outlook.forecast,
        basis=basis[..., 0],
    )
    for items, of_rain in zip(found, basis[..., 1].T.tolist(), strict=True):
        for item, each in zip(items, of_rain, strict=True):
            item["rain_mm"]["basis"] = each
    return found


def outlook_body(forecast: bytes, months: bytes) -> bytes:
    """Encode an `Outlook`, from an encoded forecast and the months that were issued with it."""
    head = {name: value for name, value in orjson.loads(forecast).items() if name in _OF_FORECAST}
    return orjson.dumps(head | {"threshold_mm": DRY_BELOW_MM, "months": orjson.Fragment(months)})


def _rows(columns: Mapping[str, NDArray[Any]], shape: tuple[int, ...]) -> list[Item]:
    cells = (np.broadcast_to(column, shape).ravel().tolist() for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]
