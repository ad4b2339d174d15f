"""What a layout makes of a table: a station, a day and some values for each row."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidError
from app.imports.readers.dates import DateOrder, date_from_parts, parse_dates
from app.imports.readers.numbers import decimal_marks, is_missing, parse_number, parse_yes_no
from app.imports.readers.quantities import SAME, Unit, Units
from app.imports.readers.table import Column
from app.science.distribution import Floats
from app.science.raindays import Days
from app.science.readings import to_days
from app.science.stations import Register, Station
from app.science.variables import RAIN, VARIABLES

DATE_PARTS = ("year", "month", "day")
NOT_DAYS = "it holds months, not days; Brishti needs a value for each day"

TRACE = ("t", "tr", "trace")
RAIN_SENTINEL = re.compile(r"999([.,](0|00|9|90|99))?")
_MONTHLY_FROM = 12  # dates, if each is the first of its month


@dataclass(frozen=True)
class Hints:
    """The user's options for what a file does not say: its station, date order, variable, units."""

    station: Station | None = None
    order: DateOrder | None = None
    variable: str | None = None
    units: Units | None = None


class Parsed(NamedTuple):
    """One variable's values, parsed from a column.

    NaN is missing. A cell that cannot be used is infinity, and so is impossible.
    """

    name: str
    values: Floats  # by row
    cause: Callable[[int], str]  # for such a row


class Dated(NamedTuple):
    days: Days  # NaT where a row has none
    broken: dict[int, str]  # why, by row


@dataclass(frozen=True)
class Cells:
    layout: str
    lines: NDArray[np.int32]
    dated: Dated
    stations: Column | None  # a text holds the names to try, a line each
    values: Sequence[Parsed]
    unused: Sequence[str] = ()
    # When the rain of a date stopped being counted. By default, with the station's rain day.
    day_end: Callable[[Station, date], datetime] | None = None
    require: Callable[[Station], None] = lambda _: None
    modelled: bool = False
    gaps: Mapping[int, str] = field(default_factory=dict)  # by line: values that were filled in


def dated(columns: Mapping[str, Column], order: DateOrder | None, *, daily: bool = True) -> Dated:
    codes: NDArray[np.integer]
    if "date" in columns:
        parts, codes = [columns["date"]], columns["date"].codes
        if all(re.fullmatch(r"\d{4}[-/]\d\d?", text) for text in parts[0].texts or "-"):
            raise InvalidError(NOT_DAYS)
        dates = parse_dates(columns["date"].texts, order)
    else:
        parts = [columns[name] for name in DATE_PARTS]
        shape = [len(part.texts) + 1 for part in parts]
        combined = np.ravel_multi_index([part.codes for part in parts], shape)
        distinct = np.unique(combined)  # asking it for the inverse would take far more memory
        codes, places = distinct.searchsorted(combined), np.unravel_index(distinct, shape)
        texts = (
            map(p.texts.__getitem__, its.tolist()) for p, its in zip(parts, places, strict=True)
        )
        dates = list(map(date_from_parts, *texts))
    days = to_days([day or date.min for day in dates])
    days[days == np.datetime64(date.min)] = np.datetime64("NaT")
    known = days[~np.isnat(days)]
    if daily and len(known) >= _MONTHLY_FROM and (known == known.astype("M8[M]")).all():
        raise InvalidError(NOT_DAYS)
    days = days[codes]
    broken = {
        row: f"{'-'.join(part.text(row) for part in parts)[:40]!r} is not a date like 2024-06-17"
        for row in np.flatnonzero(np.isnat(days)).tolist()
    }
    return Dated(days, broken)


def parse(name: str, column: Column, read: Callable[[str], float]) -> Parsed:
    values, causes = np.full(len(column.texts), np.inf), {}
    for code, text in enumerate(column.texts):
        try:
            values[code] = np.nan if is_missing(text) else read(text)
        except ValueError as error:
            causes[code] = str(error)
    # Only these rows are kept, so that the table can be let go.
    rows = np.flatnonzero(np.isinf(values)[column.codes])
    faults = dict(zip(rows.tolist(), map(causes.get, column.codes[rows].tolist()), strict=True))
    return Parsed(name, values[column.codes], lambda row: faults.get(row) or "")


def marks_in(columns: Iterable[Column]) -> set[str]:
    return decimal_marks(text for column in columns for text in column.texts)


def measured(
    columns: Mapping[str, tuple[Column, Unit]], missing: Mapping[str, float] | None = None
) -> list[Parsed]:
    """Parse each variable's column into the store's units.

    `missing` has the number that marks each variable's gaps.
    """
    marks, parsed = marks_in(column for column, _ in columns.values()), []
    for name, (column, unit) in columns.items():

        def read(text: str, name: str = name, unit: Unit = unit) -> float:
            if VARIABLES[name].kind is bool:
                return parse_yes_no(text)
            if name == RAIN and text.lower() in TRACE:
                return 0
            if name == RAIN and unit == SAME and RAIN_SENTINEL.fullmatch(text):
                raise ValueError(f"{text} looks like a mark for a missing value")
            value = parse_number(text, marks)
            return np.nan if value == (missing or {}).get(name) else unit.convert(value)

        parsed.append(parse(name, column, read))
        if name == RAIN and any(text.lower() in TRACE for text in column.texts):
            parsed.append(parse("trace", column, lambda t: 1 if t.lower() in TRACE else np.nan))
    return parsed


def station_ids(
    column: Column | None, given: Station | None, register: Register, dated: NDArray[np.bool_]
) -> tuple[list[str], NDArray[np.int32]]:
    """Return the station id for each code ("" where it is unknown), and each row's code."""
    if column is None:
        if given is None:
            raise InvalidError("no station column; name the station with --station")
        return [given.id], np.zeros(len(dated), np.int32)
    found = [
        next(filter(None, map(register.get, text.removesuffix(".0").splitlines())), None)
        for text in column.texts
    ]
    if given and (others := {station.id for station in found if station} - {given.id}):
        raise InvalidError(f"--station is {given.id}, but the file has rows for {min(others)}")
    used = (column.texts[code] for code in np.flatnonzero(np.bincount(column.codes[dated])))
    lone = len({text.partition("\n")[0] for text in used} - {""}) == 1
    stations = (
        s or (given if lone or not t else None) for s, t in zip(found, column.texts, strict=True)
    )
    return [station.id if station else "" for station in stations], column.codes
