"""Every station's forecast in one file."""

import csv
import io
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

import orjson

from app.core.routing import CLASSES
from app.core.summary import LEVELS, THRESHOLDS_MM

_FORECAST = (
    *("station", "issued_at", "model_version", "origin", "origin_age_days", "issue", "basis"),
    *("revision", "stations_reported", "stale", "trained_station", "simulated"),
)
_DAY = ("date", "lead", "valid_from", "valid_to", "skill")
_INTENSITY = ("class", "confidence", "tier", "route")
_COLUMNS = (
    *(*_FORECAST, *_DAY, "mean", "normal"),
    *(f"q{level * 100:.0f}" for level in LEVELS),
    *(f"p_ge_{amount}mm" for amount in THRESHOLDS_MM),
    *(*_INTENSITY, *(f"p_{name}" for name in CLASSES)),
)


class Format(StrEnum):
    JSON = "json"
    CSV = "csv"


class Writer(NamedTuple):
    media_type: str
    # From the encoded forecasts, and why each other station has none.
    write: Callable[[Sequence[bytes], Mapping[str, str]], bytes]


def _json(bodies: Sequence[bytes], uncovered: Mapping[str, str]) -> bytes:
    without = [{"station": id_, "cause": cause} for id_, cause in uncovered.items()]
    forecasts = [orjson.Fragment(body) for body in bodies]
    return orjson.dumps({"forecasts": forecasts, "without_forecast": without})


def _csv(bodies: Sequence[bytes], _: Mapping[str, str]) -> bytes:
    # The only text from users is the id, which cannot start as a spreadsheet formula does.
    writer = csv.writer(text := io.StringIO())
    writer.writerow(_COLUMNS)
    for forecast in map(orjson.loads, bodies):
        shared = [_spelled(forecast[name]) for name in _FORECAST]
        for day in forecast["days"]:
            rain, intensity = day["rain_mm"], day["intensity"]
            amounts = rain["mean"], rain["normal"], *rain["quantiles"].values()
            classes = (
                *(intensity[name] for name in _INTENSITY),
                *intensity["probabilities"].values(),
            )
            when = (day[name] for name in _DAY)
            writer.writerow((*shared, *when, *amounts, *day["exceedance"].values(), *classes))
    return text.getvalue().encode()


def _spelled(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


WRITERS = {
    Format.JSON: Writer("application/json", _json),
    Format.CSV: Writer("text/csv; charset=utf-8", _csv),
}
