"""The Bureau of Meteorology's daily rainfall and daily weather, and `weatherAUS.csv`.

Rain is read at 09:00, so only the 09:00 readings are known with it. Those at 15:00, sunshine and
the maximum overlap the next rain day, and go into calendar-day variables. `RISK_MM` and
`RainTomorrow` are the next day's rain, and are never read.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime
from functools import partial

import numpy as np

from app.errors import InvalidError
from app.imports.readers.cells import Cells, Measure, Parsed, marks_in, measured, parse
from app.imports.readers.dates import DateOrder
from app.imports.readers.heading import Heading
from app.imports.readers.numbers import parse_number
from app.imports.readers.options import Hints, OptionNeededError
from app.imports.readers.quantities import SAME, Units
from app.imports.readers.table import Column, Table, Titles
from app.imports.readers.timing import dated
from app.imports.readers.titles import DATE_PARTS
from app.science.distribution import Floats
from app.science.raindays import Calendar
from app.science.stations import Station, name_key
from app.science.variables import RAIN, VARIABLES

READING_HOUR = 9

_RAINFALL = {name: name for name in DATE_PARTS} | {
    "bureauofmeteorologystationnumber": "station",
    "rainfallamountmillimetres": RAIN,
    "periodoverwhichrainfallwasmeasureddays": "rain_days",
}

# The Bureau's own titles start so. `weatherAUS.csv` has these shorter ones for them.
_SHORTER = {
    "minimumtemperature": "mintemp",
    "maximumtemperature": "maxtemp",
    "rainfallmm": "rainfall",
    "evaporationmm": "evaporation",
    "sunshinehours": "sunshine",
} | {
    hour + words: stem + hour
    for hour in ("9am", "3pm")
    for words, stem in (
        ("temperature", "temp"),
        ("relativehumidity", "humidity"),
        ("cloudamount", "cloud"),
        ("winddirection", "winddir"),
        ("windspeed", "windspeed"),
        ("mslpressure", "pressure"),
    )
}
_MEANINGS = {
    "date": "date",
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
_SIGNATURE = {"date", "rainfall", "mintemp", "humidity9am", "pressure3pm"}

# A day's value is the mean of its two readings, times this.
_MEANS = {
    "temp_mean_c": ("temp", 1),
    "humidity_pct": ("humidity", 1),
    "pressure_hpa": ("pressure", 1),
    "cloud_okta": ("cloud", 1),
    "wind_speed_ms": ("windspeed", 1 / 3.6),
}
_POINTS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW".split()  # noqa: SIM905

_PARTS = ("winddir9am", *(stem + hour for stem, _ in _MEANS.values() for hour in ("9am", "3pm")))


def fits_rainfall(titles: Titles, _: Hints) -> bool:
    return titles.keys >= _RAINFALL.keys()


def read_rainfall(table: Table, _heading: Heading, hints: Hints) -> Cells:
    columns, unused = table.pick(_RAINFALL)
    rain, *rest, span = measured(
        {name: Measure(columns[name], SAME) for name in (RAIN, "rain_days")}
    )
    span.values[(span.values == 1) | np.isnan(rain.values)] = np.nan
    days = dated(columns, hints.options.date_order, hints.now.date())
    values, stations = [rain, *rest, span], columns["station"]
    cells = Cells("BoM daily rainfall", table.lines, days, stations, values, unused, _reading_time)
    return _in_mm(cells, hints)


def fits_weather(titles: Titles, _: Hints) -> bool:
    return set(map(_shortened, titles.given)) >= _SIGNATURE


def read_weather(table: Table, _heading: Heading, hints: Hints) -> Cells:
    keys = {name_key(column.title): _shortened(column.title) for column in table.columns}
    columns, _ = table.pick({key: _MEANINGS[its] for key, its in keys.items() if its in _MEANINGS})
    parts, unused = table.pick({key: its for key, its in keys.items() if its in _PARTS})
    given = {name: Measure(column, SAME) for name, column in columns.items() if name in VARIABLES}
    values = [*measured(given), *_derived_from(parts, marks_in(m.column for m in given.values()))]
    stations = columns.get("station") or _named_above(table)
    try:
        days = dated(columns, hints.options.date_order, hints.now.date())
    except OptionNeededError:  # as in a month's first twelve days. The Bureau puts the day first.
        days = dated(columns, DateOrder.DAY_FIRST, hints.now.date())
    unused = [title for title in unused if _shortened(title) not in _MEANINGS]
    cells = Cells("BoM daily weather", table.lines, days, stations, values, unused)
    return _in_mm(replace(cells, require=_require_reading_hour), hints)


def _in_mm(cells: Cells, hints: Hints) -> Cells:
    if hints.options.units is Units.METRIC:
        hints.take("units")
    return replace(cells, rain_unit="mm")


def _shortened(title: str) -> str:
    key = name_key(title)
    return next((short for start, short in _SHORTER.items() if key.startswith(start)), key)


def _named_above(table: Table) -> Column | None:
    names = [
        *re.findall(r"(?i)\{station (\d+)\}", table.heading)[:1],
        *re.findall(r"(?i)observations for ([^,;\n]+)", table.heading),
    ]
    return Column.constant("", "\n".join(names), len(table.lines)) if names else None


def _reading_time(station: Station, day: date) -> datetime:
    return Calendar(station.timezone, READING_HOUR).rain_day_end(day)


def _require_reading_hour(station: Station) -> None:
    if station.rain_day_hour != READING_HOUR:
        raise InvalidError(
            f"its rain is read at {READING_HOUR:02}:00, but {station.id} has a rain_day_hour "
            f"of {station.rain_day_hour}"
        )


def _derived_from(columns: Mapping[str, Column], marks: set[str]) -> Iterator[Parsed]:
    parts = [
        parse(title, its, partial(_part, title, marks=marks)) for title, its in columns.items()
    ]
    causes = [part.cause for part in parts]
    for name, values in _derived({part.name: part.values for part in parts}).items():
        yield Parsed(name, values, lambda row: "; ".join(filter(None, (c(row) for c in causes))))


def _part(title: str, text: str, marks: set[str]) -> float:
    if title.startswith("windspeed") and text.upper() == "CALM":
        return 0
    if title == "winddir9am":
        return _bearing(text)
    # Bounded here, because a mean would hide one impossible reading.
    name, scale = next((n, scale) for n, (stem, scale) in _MEANS.items() if stem == title[:-3])
    value, low, high = parse_number(text, marks), VARIABLES[name].low, VARIABLES[name].high
    if not low <= value * scale <= high:
        raise ValueError(f"{value:g} is outside {low / scale:g} to {high / scale:g}")
    return value


def _derived(parts: Mapping[str, Floats]) -> dict[str, Floats]:
    """Derive variables from the `_PARTS` that the file has. An unreadable part stays infinite."""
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
