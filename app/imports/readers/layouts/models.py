"""Model output, as NASA POWER and Open-Meteo deliver it."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta

from app.errors import InvalidError
from app.imports.readers.cells import Cells, Codes, Measure, Parsed, measured
from app.imports.readers.heading import Heading
from app.imports.readers.layouts.gsod import end_of_utc_day
from app.imports.readers.layouts.meteostat import midnight
from app.imports.readers.layouts.plain import stated_position
from app.imports.readers.layouts.variables import Candidate, choose, named_unit
from app.imports.readers.options import Hints
from app.imports.readers.quantities import Units, quantity
from app.imports.readers.table import Table, Titles
from app.imports.readers.timing import dated
from app.imports.readers.titles import Role
from app.observations.merging import Provenance
from app.science.stations import Station, name_key
from app.science.variables import RAIN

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
_POWER_DAY = {"year": "year", "mo": "month", "dy": "day", "doy": Role.DAY_OF_YEAR, "hr": "hour"}
_POWER_CODES = Codes(["-999"])

_OPEN_METEO = ("precipitationsum", "rainsum", "showerssum", "temperature2m")


class HourlyError(InvalidError):
    """Model output by the hour, which a download may hold beside its days."""

    def __init__(self, *_: object) -> None:
        super().__init__("it holds hours, not days; download the daily values")


def fits_power(titles: Titles, _: Hints) -> bool:
    has_day = "doy" in titles.keys or titles.keys >= {"mo", "dy"}
    return "year" in titles.keys and has_day and bool(titles.keys & {*map(name_key, _POWER)})


def read_power(table: Table, heading: Heading, hints: Hints) -> Cells:
    columns, unused = table.pick(_POWER_DAY | {name_key(title): title for title in _POWER})
    if "hour" in columns:
        raise HourlyError
    given = {}
    for title, (words, usual) in _POWER.items():
        stated = re.search(rf"(?im)^\W*{title}\s.*\((.+)\)", heading.text)
        meaning = quantity(f"{words} {stated[1] if stated else usual}")
        if title in columns and not (meaning and meaning.unit):
            raise InvalidError(f"the unit of {title} is unknown; download it in metric units")
        if title in columns and meaning and meaning.name not in given:
            given[meaning.name] = Measure(columns[title], meaning.unit)
    if hints.options.units is Units.METRIC:
        hints.take("units")
    return Cells(
        "NASA POWER",
        table.lines,
        dated(columns, None, hints.now.date()),
        None,
        measured(given, dict.fromkeys(given, _POWER_CODES)),
        unused,
        end_of_utc_day if re.search(r"(?i)\bin UTC\b", heading.text) else _solar_midnight,
        source=Provenance.MODEL,
        positions=stated_position(heading, len(table.lines)),
        rain_unit=named_unit(given[RAIN]) if RAIN in given else None,
    )


def fits_open_meteo(titles: Titles, _: Hints) -> bool:
    return "time" in titles.keys and any(key.startswith(_OPEN_METEO) for key in titles.keys)


def read_open_meteo(table: Table, heading: Heading, hints: Hints) -> Cells:
    columns, _ = table.pick({"time": "date", "locationid": "places"})
    if "places" in columns and len(columns["places"].texts) > 1:
        raise InvalidError("it holds several places; download one at a time")
    if (days := dated(columns, hints.options.date_order, hints.now.date())).clock_s is not None:
        raise HourlyError
    rest = [c for c in table.columns if c.title and name_key(c.title) != "time"]
    whole = any(name_key(column.title).startswith("precipitationsum") for column in rest)
    # Its "rain" leaves out showers, which are most of a monsoon's.
    showers = [c for c in rest if name_key(c.title).startswith("showerssum") and not whole]
    wanted = (c for c in rest if not (whole and name_key(c.title).startswith("rainsum")))
    chosen, _ = choose((Candidate(quantity(c.title), c) for c in wanted), Heading(), hints)
    if showers and RAIN not in chosen:
        raise InvalidError("it has showers without the other rain; download precipitation_sum")
    values = measured(chosen)
    if showers:
        (more, *_) = measured({RAIN: chosen[RAIN]._replace(column=showers[0])})
        values = [_added(each, more) if each.name == RAIN else each for each in values]
    taken = {column.title for column in (*showers, *(each.column for each in chosen.values()))}
    return Cells(
        "Open-Meteo",
        table.lines,
        days,
        None,
        values,
        [column.title for column in rest if column.title not in taken],
        _open_meteo_midnight(heading.text),
        source=Provenance.MODEL,
        positions=stated_position(heading, len(table.lines)),
        rain_unit=named_unit(chosen[RAIN]) if RAIN in chosen else None,
    )


def _added(one: Parsed, other: Parsed) -> Parsed:
    total = (one.values + other.values).round(2)
    return Parsed(one.name, total, lambda row: one.cause(row) or other.cause(row))


def _solar_midnight(station: Station, day: date) -> datetime:
    return end_of_utc_day(station, day) - timedelta(hours=station.longitude / 15)


def _open_meteo_midnight(heading: str) -> Callable[[Station, date], datetime]:
    """Return a function that gives the end of a day in the file's time zone.

    The heading gives the zone, after its offset in seconds.
    """
    if stated := re.search(r"(-?\d{1,5})[\"\s]*[,;\t|][\"\s]*[A-Z][A-Za-z]", heading):
        return lambda *on: end_of_utc_day(*on) - timedelta(seconds=int(stated[1]))
    return midnight
