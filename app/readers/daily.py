"""Tables with a row per station and day: the plain layout, BMD's record and `weatherAUS.csv`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.core.errors import InvalidError
from app.core.raindays import Days
from app.core.readings import Readings, to_days
from app.core.stations import Register, Station, name_key
from app.core.variables import CODES, RAIN, VARIABLES, Period
from app.readers import weather_aus
from app.readers.dates import DateOrder, date_from_parts, parse_dates
from app.readers.numbers import decimal_marks, is_missing, parse_number, parse_yes_no
from app.readers.table import Column, Table, read_table

_DATE_PARTS = ("year", "month", "day")
_PLAIN = (
    {name: name for name in ("station", "date", *_DATE_PARTS)}
    | {"stationid": "station", "rainfallmm": RAIN, "precipitationmm": RAIN}
    | {name_key(name): name for name, v in VARIABLES.items() if v.period != Period.RAIN_DAY_SO_FAR}
)
# These titles name no unit, so they are trusted only in the layout that is known to use them.
_BMD = {
    "rainfall": RAIN,
    "sunshine": "sunshine_h",
    "humidity": "humidity_pct",
    "temperature": "temp_mean_c",
}
_RAIN_WORDS = ("rain", "precip", "prcp")
_TRACE = ("t", "tr", "trace")
_RAIN_SENTINELS = (999, 999.9, 999.99)


@dataclass(frozen=True)
class DailyFile:
    """A cell that cannot be read stands in `readings` as infinity, and so is impossible."""

    readings: Readings
    lines: NDArray[np.int64]  # of each value
    unreadable: dict[int, str]  # by place in `readings`
    broken: dict[int, str]  # whole rows, by line
    unused_columns: list[str]


class _Parsed(NamedTuple):
    name: str
    values: NDArray[np.float64]  # by row
    cause: Callable[[int], str]  # for a row that could not be read


def read_daily(
    path: Path, register: Register, station: Station | None, order: DateOrder | None
) -> DailyFile:
    table = read_table(path, _is_header, "columns such as station,date,rain_mm")
    titles = {name_key(column.title) for column in table.columns}
    is_bmd, is_aus = titles >= {"station", *_DATE_PARTS, *_BMD}, titles >= weather_aus.SIGNATURE
    columns, unused = table.pick(
        _PLAIN | (_BMD if is_bmd else weather_aus.MEANINGS if is_aus else {})
    )
    measured = {name: column for name, column in columns.items() if name in VARIABLES}
    _require_units(measured, unused)

    days, broken = _days(columns, order)
    stations = _stations(columns.get("station"), station, register, ~np.isnat(days))
    broken |= dict.fromkeys(np.flatnonzero(~np.isnat(days) & (stations == "")), "no station")
    placed = ~np.isnat(days) & (stations != "")

    marks = decimal_marks(text for column in measured.values() for text in column.texts)
    variables = list(_values(measured, marks))
    if is_aus:
        weather_aus.require_reading_hour(map(register.find, sorted(set(stations[placed]))))
        variables += _derived(table, marks)
        unused = [title for title in unused if name_key(title) not in weather_aus.PARTS]

    parts, lines, unreadable = [], [table.lines[:0]], {}
    for name, values, cause in variables:
        rows = np.flatnonzero(placed & ~np.isnan(values))
        for place in np.flatnonzero(np.isinf(values[rows])).tolist():
            unreadable[sum(map(len, lines)) + place] = cause(rows[place])
        variable = np.full(len(rows), CODES[name], np.int8)
        parts.append(Readings(stations[rows], days[rows], variable, values[rows]))
        lines.append(table.lines[rows])
    by_line = table.broken | {int(table.lines[row]): cause for row, cause in broken.items()}
    return DailyFile(Readings.join(parts), np.concatenate(lines), unreadable, by_line, unused)


def _is_header(titles: set[str]) -> bool:
    dated = "date" in titles or titles >= set(_DATE_PARTS)
    known = (titles & _PLAIN.keys()) - {"date", *_DATE_PARTS}
    return dated and (bool(known) or any(title.startswith(_RAIN_WORDS) for title in titles))


def _require_units(measured: dict[str, Column], unused: list[str]) -> None:
    rain = [title for title in unused if name_key(title).startswith(_RAIN_WORDS)]
    if rain and RAIN not in measured:
        raise InvalidError(f"column {rain[0]!r} is not known to be millimetres; name it rain_mm")
    if not measured:
        raise InvalidError(f"no column holds a known variable, such as rain_mm; found {unused}")


def _days(columns: dict[str, Column], order: DateOrder | None) -> tuple[Days, dict[int, str]]:
    """Each row's day, NaT where it has none, and the cause for those rows."""
    codes: NDArray[np.integer]
    if "date" in columns:
        parts, codes = [columns["date"]], columns["date"].codes
        dates = parse_dates(columns["date"].texts, order)
    else:
        parts = [columns[name] for name in _DATE_PARTS]
        combined = np.ravel_multi_index([p.codes for p in parts], [len(p.texts) + 1 for p in parts])
        _, first, codes = np.unique(combined, return_index=True, return_inverse=True)
        texts = (map(part.texts.__getitem__, part.codes[first].tolist()) for part in parts)
        dates = list(map(date_from_parts, *texts))
    days = to_days([day or date.min for day in dates])
    days[days == np.datetime64(date.min)] = np.datetime64("NaT")
    days = days[codes]
    return days, {
        row: f"{'-'.join(part.text(row) for part in parts)[:40]!r} is not a date like 2024-06-17"
        for row in np.flatnonzero(np.isnat(days)).tolist()
    }


def _stations(
    column: Column | None, given: Station | None, register: Register, dated: NDArray[np.bool_]
) -> NDArray[np.object_]:
    """Each row's station id, or "" where it has none."""
    if column is None:
        if given is None:
            raise InvalidError("no station column; name the station with --station")
        return np.array([given.id], dtype=object).repeat(len(dated))
    names = [column.texts[code] for code in np.unique(column.codes[dated])]
    found = {name: register.get(name) if name else given for name in names}
    if unknown := sorted(name[:60] for name in names if name and not found[name]):
        raise InvalidError(
            f"unknown station {', '.join(map(repr, unknown[:10]))}; add it to the station register"
        )
    ids = {name: station.id for name, station in found.items() if station}
    if given and (others := set(ids.values()) - {given.id}):
        raise InvalidError(f"--station is {given.id}, but the file has rows for {min(others)}")
    return np.array([ids.get(text, "") for text in column.texts], dtype=object)[column.codes]


def _values(measured: dict[str, Column], marks: set[str]) -> Iterator[_Parsed]:
    for name, column in measured.items():
        yield _parse(name, column, partial(_value, name, marks=marks))
        if name == RAIN:
            yield _parse("trace", column, lambda text: 1 if text.lower() in _TRACE else np.nan)


def _derived(table: Table, marks: set[str]) -> Iterator[_Parsed]:
    columns, _ = table.pick({title: title for title in weather_aus.PARTS})
    parts = [
        _parse(title, columns[title], partial(weather_aus.parse_part, title, marks=marks))
        for title in weather_aus.PARTS
        if title in columns
    ]

    def cause(row: int) -> str:
        return "; ".join(part.cause(row) for part in parts if np.isinf(part.values[row]))

    for name, values in weather_aus.derived({part.name: part.values for part in parts}).items():
        yield _Parsed(name, values, cause)


def _parse(name: str, column: Column, parse: Callable[[str], float]) -> _Parsed:
    values, causes = np.full(len(column.texts), np.inf), {}
    for code, text in enumerate(column.texts):
        try:
            values[code] = np.nan if is_missing(text) else parse(text)
        except ValueError as error:
            causes[code] = str(error)
    return _Parsed(name, values[column.codes], lambda row: causes[column.codes[row]])


def _value(name: str, text: str, marks: set[str]) -> float:
    if VARIABLES[name].kind is bool:
        return parse_yes_no(text)
    if name == RAIN and text.lower() in _TRACE:
        return 0
    value = parse_number(text, marks)
    if name == RAIN and value in _RAIN_SENTINELS:
        raise ValueError(f"{text} looks like a mark for a missing value")
    return value
