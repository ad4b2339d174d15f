"""What a layout makes of a table: a station, a day and some values for each row."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.imports.readers.numbers import decimal_marks, is_missing, parse_number, parse_yes_no
from app.imports.readers.options import OptionNeededError
from app.imports.readers.quantities import SAME, TENTH, Unit, Units, unit_of
from app.imports.readers.table import Column
from app.imports.readers.timing import Dated
from app.observations.merging import Provenance
from app.science.distribution import Floats
from app.science.loggers import LoggerKind
from app.science.screening import Mask
from app.science.stations import Station
from app.science.variables import RAIN, VARIABLES

TRACE = re.compile(r"(?i)(0([.,]0+)? ?)?(t|tr|trace)\.?|< ?0[.,]([0-5]|0\d+)( ?mm)?")
RAIN_SENTINEL = re.compile(r"999([.,](0|00|9|90|99))?")

_NO_RAIN = re.compile(r"(?i)nil|dry|no rain")
_TENTHS_CODES = (9999, 8888)
_WITH_UNIT = re.compile(r"(.*[\d.,\s])([^\d\s.,][^\d]*)")


class Parsed(NamedTuple):
    """One variable's values, parsed from a column.

    NaN is missing. A cell that cannot be used is infinity, and so is impossible.
    """

    name: str
    values: Floats  # by row
    cause: Callable[[int], str]  # for such a row


class LeftOut(NamedTuple):
    """Rows whose rain a layout has left out, though it could be read."""

    rows: Mask
    cause: str


class Measure(NamedTuple):
    """A column of one variable."""

    column: Column
    unit: Unit | None  # None if each cell must give its own
    units: Column | None = None  # each row's own, which goes first


class Codes(NamedTuple):
    """What stands for a missing value or a trace, besides the usual marks."""

    missing: Collection[str] = ()
    trace: Collection[str] = ()


@dataclass(frozen=True)
class Cells:
    layout: str
    lines: NDArray[np.int32]
    dated: Dated
    stations: Column | None  # a text holds the names to try, a line each, with any id first
    values: Sequence[Parsed]
    unused: Sequence[str] = ()
    # When the rain of a date stopped being counted. By default, with the station's rain day.
    day_end: Callable[[Station, date], datetime] | None = None
    day_end_rows: Mask | None = None  # if it holds for only some
    require: Callable[[Station], None] = lambda _: None
    source: Provenance = Provenance.GAUGE
    # For variables whose source differs by row: each row's `Provenance.rank`.
    ranks: Mapping[str, NDArray[np.int8]] = field(default_factory=dict)
    positions: Column | None = None  # a text holds a latitude and a longitude, a line each
    rain_unit: str | None = None  # as the report names it
    left_out: Sequence[LeftOut] = ()
    blank: Mask | None = None  # rows that say that their rain is missing
    logger: LoggerKind | None = None  # for rows within a day


def parse(name: str, column: Column, read: Callable[[str], float]) -> Parsed:
    values, causes = np.full(len(column.texts), np.inf), {}
    for code, text in enumerate(column.texts):
        try:
            values[code] = np.nan if is_missing(text) else read(text)
        except ValueError as error:
            causes[code] = str(error)
    if not causes:  # so that the column can be let go
        return Parsed(name, values[column.codes], lambda _: "")
    return Parsed(name, values[column.codes], lambda row: causes.get(column.codes[row], ""))


def marks_in(columns: Iterable[Column]) -> set[str]:
    return decimal_marks(text for column in columns for text in column.texts)


def measured(
    measures: Mapping[str, Measure], codes: Mapping[str, Codes] | None = None, digits: int = 1
) -> list[Parsed]:
    """Parse each variable's column into the store's units, converted to so many `digits`."""
    marks, parsed = marks_in(measure.column for measure in measures.values()), []
    for name, (column, unit, units) in measures.items():
        reader = _Reader(name, column.title, unit, marks, (codes or {}).get(name, Codes()), digits)
        parsed.append(
            parse(name, Column.joined([column, units], "\0") if units else column, reader)
        )
        if name == RAIN and (traces := column.where(reader.is_trace)).any():
            parsed.append(marked("trace", traces))
    return parsed


def marked(name: str, rows: Mask) -> Parsed:
    """Return a variable that is true on these rows, and missing on the rest."""
    return Parsed(name, np.where(rows, 1, np.nan), lambda _: "")


class _Reader:
    """Reads one variable's cells. A cell's text may be followed by a null and its row's unit."""

    def __init__(
        self, name: str, title: str, unit: Unit | None, marks: set[str], codes: Codes, digits: int
    ) -> None:
        self._name, self._title, self._unit = name, title, unit
        self._marks, self._digits = marks, digits
        self._missing, self._trace = ({*map(self._key, each)} for each in codes)

    def is_trace(self, text: str) -> bool:
        return bool(TRACE.fullmatch(text) or (self._trace and self._key(text) in self._trace))

    def __call__(self, cell: str) -> float:
        text, _, stated = cell.partition("\0")
        if is_missing(text) or (self._missing and self._key(text) in self._missing):
            return np.nan
        if VARIABLES[self._name].kind is bool:
            return parse_yes_no(text)
        if self._name == RAIN and (self.is_trace(text) or _NO_RAIN.fullmatch(text)):
            return 0
        if (inside := _WITH_UNIT.fullmatch(text[:60])) and unit_of(self._name, inside[2]):
            text, stated = inside[1].strip(), inside[2]
        unit = unit_of(self._name, stated) if stated else self._unit
        if stated and not unit:
            raise ValueError(f"{stated[:40]!r} is no unit of {self._name}")
        if self._name == RAIN and unit == SAME and RAIN_SENTINEL.fullmatch(text):
            raise ValueError(f"{text} looks like a mark for a missing value")
        value = parse_number(text, self._marks)
        if unit == TENTH and value in _TENTHS_CODES:
            return np.nan
        if not unit and (value or self._name != RAIN):
            raise OptionNeededError(
                f"column {self._title!r} does not say its unit; give --units",
                {"units": Units.METRIC},
            )
        return (unit or SAME).convert(value, self._digits)

    @staticmethod
    def _key(code: str) -> str | float:
        """Return a code in a form that is the same for -99 and -99.0."""
        try:
            return float(code.replace(",", "."))
        except ValueError:
            return code.casefold()
