"""Every station's forecast in one file."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple

import orjson

from app.forecasts.pi_xml import pi_xml
from app.runtime import View, why_uncovered
from app.science.routing import CLASSES
from app.science.summary import LEVELS, THRESHOLDS_MM, TOTAL_THRESHOLDS_MM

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
    *("rain_so_far_mm", "review_decision", "review_class"),
)

_Fields = dict[str, Any]
_Rows = Callable[[_Fields], Iterator[Sequence[object]]]


class Format(StrEnum):
    JSON = "json"
    CSV = "csv"
    TOTALS_CSV = "totals-csv"
    GEOJSON = "geojson"
    PI_XML = "pi-xml"


class Writer(NamedTuple):
    media_type: str
    write: Callable[[Sequence[bytes], View], bytes]  # from the encoded forecasts


def _json(bodies: Sequence[bytes], view: View) -> bytes:
    forecasts = [orjson.Fragment(body) for body in bodies]
    return orjson.dumps({"forecasts": forecasts, "without_forecast": _uncovered(view)})


def _geojson(bodies: Sequence[bytes], view: View) -> bytes:
    """Write GeoJSON, with the day under way also as flat properties for map programs."""
    known = [
        forecast | dict(zip(_DAY_COLUMNS, next(_days(forecast)), strict=True))
        for forecast in map(orjson.loads, bodies)
    ]
    features = []
    for properties in (*known, *_uncovered(view)):
        station = view.register.find(properties["station"])
        point = {"type": "Point", "coordinates": (station.longitude, station.latitude)}
        feature = {"type": "Feature", "id": station.id, "geometry": point}
        features.append(feature | {"properties": {"name": station.name} | properties})
    return orjson.dumps({"type": "FeatureCollection", "features": features})


def _uncovered(view: View) -> list[_Fields]:
    return [
        {"station": s.id, "cause": why_uncovered(s)} for s in view.register if not view.covers(s)
    ]


def _csv(columns: Sequence[str], rows: _Rows, bodies: Sequence[bytes], _: object) -> bytes:
    # The only text from users is the id and the version, which cannot start as a formula does.
    writer = csv.writer(text := io.StringIO())
    writer.writerow((*_FORECAST, *columns, "stand_in"))
    for forecast in map(orjson.loads, bodies):
        shared = [spelled(forecast[name]) for name in _FORECAST]
        writer.writerows((*shared, *row, spelled(forecast["stand_in"])) for row in rows(forecast))
    return text.getvalue().encode()


def _days(forecast: _Fields) -> Iterator[Sequence[object]]:
    for day in forecast["days"]:
        intensity = day["intensity"]
        classes = *(intensity[name] for name in _INTENSITY), *intensity["probabilities"].values()
        review = day.get("review", {})
        annotations = day.get("rain_so_far_mm"), review.get("decision"), review.get("class")
        yield (*(day[name] for name in _DAY), *_amounts(day), *classes, *annotations)


def _totals(forecast: _Fields) -> Iterator[Sequence[object]]:
    for total in forecast["totals"]:
        yield (*(total[name] for name in _TOTAL), *_amounts(total))


def _amounts(period: _Fields) -> Sequence[object]:
    rain = period["rain_mm"]
    return rain["mean"], rain["normal"], *rain["quantiles"].values(), *period["exceedance"].values()


def spelled(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


WRITERS = {
    Format.JSON: Writer(JSON, _json),
    Format.CSV: Writer(CSV, partial(_csv, _DAY_COLUMNS, _days)),
    Format.TOTALS_CSV: Writer(CSV, partial(_csv, _TOTAL_COLUMNS, _totals)),
    Format.GEOJSON: Writer("application/geo+json", _geojson),
    Format.PI_XML: Writer("application/xml", pi_xml),
}
