"""Every station's forecast in one file."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple

import orjson

from app.core.routing import CLASSES
from app.core.summary import LEVELS, THRESHOLDS_MM, TOTAL_THRESHOLDS_MM

JSON, CSV = "application/json", "text/csv; charset=utf-8"

_FORECAST = (
    *("station", "issued_at", "model_version", "origin", "origin_age_days", "issue", "basis"),
    *("revision", "stations_reported", "stale", "trained_station", "simulated"),
)
_DAY = ("date", "lead", "valid_from", "valid_to", "skill")
_INTENSITY = ("class", "confidence", "tier", "route")
_TOTAL = ("days", "valid_from", "valid_to")
_AMOUNTS = ("mean", "normal", *(f"q{level * 100:.0f}" for level in LEVELS))
_TOTAL_COLUMNS = (*_TOTAL, *_AMOUNTS, *(f"p_ge_{amount}mm" for amount in TOTAL_THRESHOLDS_MM))
_DAY_COLUMNS = (
    *(*_DAY, *_AMOUNTS),
    *(f"p_ge_{amount}mm" for amount in THRESHOLDS_MM),
    *(*_INTENSITY, *(f"p_{name}" for name in CLASSES)),
)

_Part = dict[str, Any]
_Rows = Callable[[_Part], Iterator[Sequence[object]]]


class Format(StrEnum):
    JSON = "json"
    CSV = "csv"
    TOTALS_CSV = "totals-csv"


class Writer(NamedTuple):
    media_type: str
    # From the encoded forecasts, and why each other station has none.
    write: Callable[[Sequence[bytes], Mapping[str, str]], bytes]


def _json(bodies: Sequence[bytes], uncovered: Mapping[str, str]) -> bytes:
    without = [{"station": id_, "cause": cause} for id_, cause in uncovered.items()]
    forecasts = [orjson.Fragment(body) for body in bodies]
    return orjson.dumps({"forecasts": forecasts, "without_forecast": without})


def _csv(columns: Sequence[str], rows: _Rows, bodies: Sequence[bytes], _: object) -> bytes:
    # The only text from users is the id and the version, which cannot start as a formula does.
    writer = csv.writer(text := io.StringIO())
    writer.writerow((*_FORECAST, *columns))
    for forecast in map(orjson.loads, bodies):
        shared = [spelled(forecast[name]) for name in _FORECAST]
        writer.writerows((*shared, *row) for row in rows(forecast))
    return text.getvalue().encode()


def _days(forecast: _Part) -> Iterator[Sequence[object]]:
    for day in forecast["days"]:
        intensity = day["intensity"]
        classes = *(intensity[name] for name in _INTENSITY), *intensity["probabilities"].values()
        yield (*(day[name] for name in _DAY), *_amounts(day), *classes)


def _totals(forecast: _Part) -> Iterator[Sequence[object]]:
    for total in forecast["totals"]:
        yield (*(total[name] for name in _TOTAL), *_amounts(total))


def _amounts(period: _Part) -> Sequence[object]:
    rain = period["rain_mm"]
    return rain["mean"], rain["normal"], *rain["quantiles"].values(), *period["exceedance"].values()


def spelled(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


WRITERS = {
    Format.JSON: Writer(JSON, _json),
    Format.CSV: Writer(CSV, partial(_csv, _DAY_COLUMNS, _days)),
    Format.TOTALS_CSV: Writer(CSV, partial(_csv, _TOTAL_COLUMNS, _totals)),
}
