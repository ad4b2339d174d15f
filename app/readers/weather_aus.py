"""`weatherAUS.csv`: the Bureau of Meteorology's daily observations, as rattle.data holds them.

Rain is read at 09:00, so only the 09:00 readings are known with it. Those at 15:00, sunshine and
the maximum overlap the next rain day, and go into calendar-day variables. `RISK_MM` and
`RainTomorrow` are the next day's rain, and are never read.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from app.core.distribution import Floats
from app.core.errors import InvalidError
from app.core.stations import Station
from app.core.variables import RAIN, VARIABLES
from app.readers.numbers import parse_number

READING_HOUR = 9

MEANINGS = {
    "location": "station",
    "rainfall": RAIN,
    "mintemp": "temp_min_c",
    "maxtemp": "temp_max_c",
    "evaporation": "evaporation_mm",
    "sunshine": "sunshine_h",
    "temp9am": "temp_at_reading_c",
    "humidity9am": "humidity_at_reading_pct",
    "pressure9am": "pressure_at_reading_hpa",
    "cloud9am": "cloud_at_reading_okta",
}
SIGNATURE = {"date", "location", "rainfall", "mintemp", "humidity9am", "pressure3pm"}

# A day's value is the mean of its two readings, times this.
_MEANS = {
    "temp_mean_c": ("temp", 1),
    "humidity_pct": ("humidity", 1),
    "pressure_hpa": ("pressure", 1),
    "cloud_okta": ("cloud", 1),
    "wind_speed_ms": ("windspeed", 1 / 3.6),
}
_POINTS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW".split()  # noqa: SIM905

PARTS = ("winddir9am", *(stem + hour for stem, _ in _MEANS.values() for hour in ("9am", "3pm")))


def require_reading_hour(stations: Iterable[Station]) -> None:
    for station in stations:
        if station.rain_day_hour != READING_HOUR:
            raise InvalidError(
                f"its rain is read at {READING_HOUR:02}:00, but {station.id} has a rain_day_hour "
                f"of {station.rain_day_hour}"
            )


def parse_part(title: str, text: str, marks: set[str]) -> float:
    if title == "winddir9am":
        return _bearing(text)
    # Bounded here, because a mean would hide one impossible reading.
    name, scale = next((n, scale) for n, (stem, scale) in _MEANS.items() if stem == title[:-3])
    value, low, high = parse_number(text, marks), VARIABLES[name].low, VARIABLES[name].high
    if not low <= value * scale <= high:
        raise ValueError(f"{value:g} is outside {low / scale:g} to {high / scale:g}")
    return value


def derived(parts: Mapping[str, Floats]) -> dict[str, Floats]:
    """Variables from those of `PARTS` that the file has. An unreadable part stays infinite."""
    values = {}
    for name, (stem, scale) in _MEANS.items():
        if {stem + "9am", stem + "3pm"} <= parts.keys():
            values[name] = ((parts[stem + "9am"] + parts[stem + "3pm"]) / 2 * scale).round(2)
    if {"winddir9am", "windspeed9am"} <= parts.keys():
        speed_ms = parts["windspeed9am"] / 3.6
        source = np.where(speed_ms == 0, 0, parts["winddir9am"])  # a calm has no direction
        unreadable = np.isinf(speed_ms) | np.isinf(source)
        for name, part in (("eastward", np.sin), ("northward", np.cos)):
            blowing = -np.where(unreadable, 0, speed_ms) * part(np.where(unreadable, 0, source))
            values[f"{name}_wind_at_reading_ms"] = np.where(
                unreadable, np.inf, blowing.round(2) + 0
            )
    return values


def _bearing(text: str) -> float:
    if text.upper() == "CALM":
        return np.nan
    if text.upper() not in _POINTS:
        raise ValueError(f"{text[:40]!r} is not a point of the compass")
    return 2 * np.pi * _POINTS.index(text.upper()) / len(_POINTS)
