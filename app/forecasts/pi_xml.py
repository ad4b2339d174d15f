"""Forecasts as Delft-FEWS PI-XML time series."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import orjson

from app.platform.markup import add, document
from app.runtime import View
from app.science.raindays import DAY
from app.science.stations import Station

NAMESPACE = "http://www.wldelft.nl/fews/PI"

_DAILY = {"unit": "second", "multiplier": "86400"}


def pi_xml(bodies: Sequence[bytes], view: View) -> bytes:
    """Write a series for each station's mean and each quantile. They are not ensemble members."""
    root, forecasts = (
        Element("TimeSeries", xmlns=NAMESPACE, version="1.14"),
        [*map(orjson.loads, bodies)],
    )
    add(root, timeZone="0.0")
    # Readers take one forecast time for a file.
    issued = max((_utc(forecast["issued_at"]) for forecast in forecasts), default=None)
    for forecast in forecasts:
        days, station = forecast["days"], view.register.find(forecast["station"])
        ends = [_utc(days[0]["valid_from"]), *(_utc(day["valid_to"]) for day in days)]
        regular = all(end - start == DAY for start, end in pairwise(ends))  # not as clocks change
        stamps = [_stamp(end) for end in ends[1:]]
        times = {
            "timeStep": _DAILY if regular else {"unit": "nonequidistant"},
            "startDate": stamps[0],
            "endDate": stamps[-1],
            "forecastDate": _stamp(issued or ends[0]),
        }
        amounts = [day["rain_mm"] for day in days]
        columns = {"mean": [rain["mean"] for rain in amounts]} | {
            f"q{float(level) * 100:.0f}": [rain["quantiles"][level] for rain in amounts]
            for level in amounts[0]["quantiles"]
        }
        for qualifier, values in columns.items():
            series = SubElement(root, "series")
            _header(SubElement(series, "header"), station, qualifier, times, forecast)
            for stamp, value in zip(stamps, values, strict=True):
                SubElement(series, "event", stamp, value=str(value))
    return document(root)


def _header(
    header: Element,
    station: Station,
    qualifier: str,
    times: dict[str, dict[str, str]],
    forecast: dict[str, Any],
) -> None:
    add(header, type="accumulative", locationId=station.id, parameterId="P.forecast")
    add(header, qualifierId=qualifier)
    for tag, attributes in times.items():
        SubElement(header, tag, attributes)
    add(header, missVal="-999.0", stationName=station.name)
    add(header, lat=station.latitude, lon=station.longitude, units="mm")
    marks = [mark for mark in ("simulated", "stale", "stand_in") if forecast[mark]]
    about = f"Brishti {forecast['model_version']}, from {forecast['basis']}"
    add(header, sourceSystem=", ".join([about, *marks]))


def _utc(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def _stamp(moment: datetime) -> dict[str, str]:
    return {"date": f"{moment:%Y-%m-%d}", "time": f"{moment:%H:%M:%S}"}
