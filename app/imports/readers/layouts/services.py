"""Downloads from Meteostat, NASA POWER and Open-Meteo. The last two are model output."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta

import numpy as np

from app.errors import InvalidError
from app.imports.readers.cells import Cells, Dated, Hints, dated, measured
from app.imports.readers.layouts.gsod import end_of_utc_day
from app.imports.readers.layouts.plain import choose
from app.imports.readers.quantities import KM_AN_HOUR, MINUTE, SAME, quantity
from app.imports.readers.table import Column, Table, Titles
from app.science.stations import Station, name_key
from app.science.variables import RAIN

_METEOSTAT = {
    "prcp": (RAIN, SAME),
    "tavg": ("temp_mean_c", SAME),
    "tmin": ("temp_min_c", SAME),
    "tmax": ("temp_max_c", SAME),
    "wspd": ("wind_speed_ms", KM_AN_HOUR),
    "pres": ("pressure_hpa", SAME),
    "tsun": ("sunshine_h", MINUTE),
}
_TIME = {"time": "date", "date": "date"}

# With the unit that holds where the header has been cut off.
_POWER = {
    "PRECTOTCORR": ("rain", "mm"),
    "PRECTOT": ("rain", "mm"),
    "T2M": ("temperature", "C"),
    "T2M_MAX": ("max temperature", "C"),
    "T2M_MIN": ("min temperature", "C"),
    "T2MDEW": ("dew point", "C"),
    "RH2M": ("humidity", "%"),
    "WS10M": ("wind speed", "m/s"),
    "WS2M": ("wind speed", "m/s"),
    "PS": ("surface pressure", "kPa"),
}
_POWER_DAY = {"year": "year", "mo": "month", "dy": "day", "doy": "doy", "hr": "hour"}
_POWER_MISSING = -999

_OPEN_METEO = ("precipitationsum", "rainsum", "temperature2m")


def fits_meteostat(titles: Titles) -> bool:
    return titles.keys >= {"tavg", "prcp", "wspd"} and bool(titles.keys & _TIME.keys())


def read_meteostat(table: Table, hints: Hints) -> Cells:
    columns, unused = table.pick(_TIME | {key: key for key in (*_METEOSTAT, "station")})
    values = measured(
        {n: (columns[k], unit) for k, (n, unit) in _METEOSTAT.items() if k in columns}
    )
    days, stations = dated(columns, hints.order), columns.get("station")
    return Cells("Meteostat", table.lines, days, stations, values, unused, _midnight)


def fits_power(titles: Titles) -> bool:
    has_day = "doy" in titles.keys or titles.keys >= {"mo", "dy"}
    return "year" in titles.keys and has_day and bool(titles.keys & {*map(name_key, _POWER)})


def read_power(table: Table, hints: Hints) -> Cells:
    columns, unused = table.pick(_POWER_DAY | {name_key(title): title for title in _POWER})
    if "hour" in columns:
        raise InvalidError("it holds hours, not days; download the daily values")
    given = {}
    for title, (words, usual) in _POWER.items():
        stated = re.search(rf"(?im)^\W*{title}\s.*\((.+)\)", table.heading)
        meaning = quantity(f"{words} {stated[1] if stated else usual}")
        if title in columns and not (meaning and meaning.unit):
            raise InvalidError(f"the unit of {title} is unknown; download it in metric units")
        if title in columns and meaning and meaning.unit and meaning.name not in given:
            given[meaning.name] = columns[title], meaning.unit
    values = measured(given, dict.fromkeys(given, _POWER_MISSING))
    end = end_of_utc_day if re.search(r"(?i)\bin UTC\b", table.heading) else _solar_midnight
    return Cells(
        "NASA POWER", table.lines, _power_days(columns), None, values, unused, end, modelled=True
    )


def fits_open_meteo(titles: Titles) -> bool:
    return "time" in titles.keys and any(key.startswith(_OPEN_METEO) for key in titles.keys)


def read_open_meteo(table: Table, hints: Hints) -> Cells:
    columns, _ = table.pick(_TIME | {"locationid": "places"})
    if "places" in columns and len(columns["places"].texts) > 1:
        raise InvalidError("it holds several places; download one at a time")
    if len(columns["date"].texts) > 1 and re.search(r"0?1:00", columns["date"].texts[1]):
        raise InvalidError("it holds hours, not days; download the daily values")
    rest = [c for c in table.columns if c.title and name_key(c.title) not in _TIME]
    with_snow = any(name_key(column.title).startswith("precipitationsum") for column in rest)
    skipped = ("precipitationhours", "precipitationprob", *("rainsum",) * with_snow)
    wanted = [column for column in rest if not name_key(column.title).startswith(skipped)]
    chosen, _ = choose(((quantity(column.title), column) for column in wanted), hints)
    unused = [c.title for c in rest if all(c is not taken for taken, _ in chosen.values())]
    days, end = dated(columns, hints.order), _open_meteo_midnight(table.heading)
    return Cells(
        "Open-Meteo", table.lines, days, None, measured(chosen), unused, end, modelled=True
    )


def _power_days(columns: dict[str, Column]) -> Dated:
    if "doy" not in columns:
        return dated(columns, None)
    one = Column("", ["1"], np.zeros_like(columns["doy"].codes))
    years, broken = dated({"year": columns["year"], "month": one, "day": one}, None, daily=False)
    numbers = [int(t) if re.fullmatch("[0-9]{1,3}", t) else 0 for t in columns["doy"].texts]
    days = years + np.array(numbers, np.int64)[columns["doy"].codes] - 1
    outside = days.astype("M8[Y]") != years
    days[outside] = np.datetime64("NaT")
    return Dated(
        days, dict.fromkeys(np.flatnonzero(outside).tolist(), "no day of that year") | broken
    )


def _midnight(station: Station, day: date) -> datetime:
    return station.calendar.calendar_day_end(day)


def _solar_midnight(station: Station, day: date) -> datetime:
    return end_of_utc_day(station, day) - timedelta(hours=station.longitude / 15)


def _open_meteo_midnight(heading: str) -> Callable[[Station, date], datetime]:
    """Return a function that gives the end of a day in the file's time zone.

    The heading gives the zone, after its offset in seconds.
    """
    if stated := re.search(r"(-?\d{1,5})[\"\s]*[,;\t|][\"\s]*[A-Z][A-Za-z]", heading):
        return lambda *on: end_of_utc_day(*on) - timedelta(seconds=int(stated[1]))
    return _midnight
