"""Delft-FEWS PI-XML time series."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Protocol
from xml.etree.ElementTree import Element, SubElement

import orjson

from app.platform.markup import add, document
from app.runtime import View
from app.science.raindays import DAY
from app.science.stations import Station

NAMESPACE = "http://www.wldelft.nl/fews/PI"
MISSING = "-999.0"

_DAILY = {"unit": "second", "multiplier": "86400"}


class Location(Protocol):
    """A station or an area."""

    @property
    def id(self) -> str: ...

    @property
    def name(self) -> str: ...


def pi_xml(bodies: Sequence[bytes], view: View) -> bytes:
    """Write a series for each station's mean and each quantile. They are not ensemble members."""
    root, forecasts = new_document(), [*map(orjson.loads, bodies)]
    # Readers take one forecast time for a file.
    issued = max((datetime.fromisoformat(each["issued_at"]) for each in forecasts), default=None)
    for forecast in forecasts:
        days, station = forecast["days"], view.register.find(forecast["station"])
        texts = days[0]["valid_from"], *(day["valid_to"] for day in days)
        ends = [*map(datetime.fromisoformat, texts)]
        stamps, amounts = [*map(stamp, ends[1:])], [day["rain_mm"] for day in days]
        columns = {"mean": [rain["mean"] for rain in amounts]} | {
            f"q{float(level) * 100:.0f}": [rain["quantiles"][level] for rain in amounts]
            for level in amounts[0]["quantiles"]
        }
        marks = [mark for mark in ("simulated", "stale", "stand_in") if forecast[mark]]
        source = ", ".join(
            [f"Brishti {forecast['model_version']}, from {forecast['basis']}", *marks]
        )
        for qualifier, values in columns.items():
            series = add_series(
                root, station, "P.forecast", ends, source, issued, {"qualifierId": qualifier}
            )
            for its, value in zip(stamps, values, strict=True):
                SubElement(series, "event", its, value=str(value))
    return document(root)


def new_document() -> Element:
    root = Element("TimeSeries", xmlns=NAMESPACE, version="1.14")
    add(root, timeZone="0.0")
    return root


def add_series(
    root: Element,
    location: Location,
    parameter: str,
    ends: Sequence[datetime],
    source: str,
    issued: datetime | None = None,
    labels: Mapping[str, object] | None = None,
) -> Element:
    """Add a series with its header. `ends` are of its rain days, from the one before its first."""
    header = SubElement(series := SubElement(root, "series"), "header")
    add(header, type="accumulative", locationId=location.id, parameterId=parameter, **labels or {})
    # Days differ in length as clocks change.
    regular = all(
        end.timestamp() - start.timestamp() == DAY.total_seconds() for start, end in pairwise(ends)
    )
    SubElement(header, "timeStep", _DAILY if regular else {"unit": "nonequidistant"})
    for tag, moment in {"startDate": ends[1], "endDate": ends[-1], "forecastDate": issued}.items():
        if moment:
            SubElement(header, tag, stamp(moment))
    add(header, missVal=MISSING, stationName=location.name)
    if isinstance(location, Station):
        add(header, lat=location.latitude, lon=location.longitude)
    add(header, units="mm", sourceSystem=source)
    return series


def stamp(moment: datetime) -> dict[str, str]:
    day, _, clock = moment.astimezone(UTC).isoformat().partition("T")
    return {"date": day, "time": clock[:8]}
