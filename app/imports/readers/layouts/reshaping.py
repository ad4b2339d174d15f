"""Tables with a column for each day, month or station, turned into a row for each value."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidError, TooLargeError
from app.imports.readers import dates
from app.imports.readers.heading import Heading
from app.imports.readers.layouts.split_cells import mended
from app.imports.readers.numbers import is_missing, is_number
from app.imports.readers.options import Hints
from app.imports.readers.quantities import is_unit, quantity
from app.imports.readers.table import MAX_CELLS, Column, Table
from app.imports.readers.timing import Dated, dated, first_days
from app.imports.readers.titles import Role, day_columns, flag_stem, month_columns, roles_of
from app.imports.readers.zeros import DAY_COLUMNS, MONTH_COLUMNS
from app.science.raindays import Days
from app.science.stations import Register, name_key

_DATING = (
    Role.DATE,
    Role.TIME,
    Role.YEAR,
    Role.MONTH,
    Role.DAY,
    Role.DAY_OF_YEAR,
    Role.HOUR,
    Role.MINUTE,
)
_SUMMARY = re.compile(r"(?i)total|mean|av(era)?g|sum|max|min|index|^(sl|no|row|id)\b")
_PADDING = re.compile(r"0*[.,]?0*|-9+([.,]9*)?|9{4}")
_STATION_TITLE = re.compile(
    r"(?i)(.+?)(?:[\s_-]+(?:rain(?:fall)?|precip(?:itation)?))?(?:\s*[(\[](.+)[)\]]|[\s_]+(mm|in))?"
)


@dataclass(frozen=True)
class Columns:
    """A table's columns by their role. Those without one are under None."""

    by_role: dict[Role | None, list[Column]]
    lines: NDArray[np.int32]
    layout: str = "table"
    dates: Dated | None = None  # where reshaping has settled them

    @classmethod
    def of(cls, table: Table, hints: Hints) -> Self:
        by_role = defaultdict(list)
        columns = [column for column in table.columns if not hints.ignores(column.title)]
        for role, column in zip(roles_of([c.title for c in columns], hints), columns, strict=True):
            by_role[role].append(column)
        return cls(by_role, table.lines)

    def __getitem__(self, role: Role | None) -> list[Column]:
        return self.by_role.get(role, [])

    def dating(self) -> dict[str, Column]:
        """Return the columns that date a row, by role."""
        for role in _DATING:
            if len(twins := self[role]) > 1:
                raise InvalidError(
                    f"columns {twins[0].title!r} and {twins[1].title!r} both give the {role}; "
                    "choose with --date-column, or pass over one with --ignore"
                )
        return {role: self[role][0] for role in _DATING if self[role]}


def reshaped(columns: Columns, heading: Heading, hints: Hints) -> Columns:
    titles = [column.title for column in columns[None]]
    if days := day_columns(titles):
        return _from_days(columns, days, heading, hints)
    if (months := month_columns(titles)) and (columns[Role.DAY] or columns[Role.DATE]):
        return _from_months(columns, months, heading, hints)
    if not columns[Role.VALUE] and has_station_columns(titles, hints.register):
        return _from_stations(columns, hints)
    return columns


def has_station_columns(titles: Sequence[str], register: Register) -> bool:
    named = any(register.get(_station_title(title, register)[0]) for title in titles)
    return named and not any(map(quantity, titles))


def _from_days(columns: Columns, days: dict[int, int], heading: Heading, hints: Hints) -> Columns:
    if len(set(days.values())) < len(days):
        raise InvalidError("two columns stand for one day of the month")
    hints.take("value_column")
    months = first_days(_with_year(columns.dating(), heading, len(columns.lines)), hints.now.date())
    long = _stacked(columns, list(days), DAY_COLUMNS)
    long.by_role[Role.VALUE] = [mended(long[Role.VALUE][0], len(days))]
    numbers = np.tile(list(days.values()), len(columns.lines))
    starts = months.days.repeat(len(days))
    return _without_padding(long, starts, numbers, lambda row: months.cause(row // len(days)))


def _from_months(
    columns: Columns, months: dict[int, int], heading: Heading, hints: Hints
) -> Columns:
    dating = _with_year(columns.dating(), heading, len(columns.lines))
    year, day = dating[Role.YEAR], dating.get(Role.DAY) or dating[Role.DATE]
    january: dict[str, Column] = {
        Role.YEAR: year,
        Role.MONTH: Column.constant("", "1", len(columns.lines)),
        Role.DAY: day,
    }
    in_january = dated(january, None, hints.now.date(), daily=False)
    years = in_january.days.astype("M8[M]")
    starts = (years[:, None] + np.array(list(months.values())) - 1).ravel().astype("M8[D]")
    numbers = (in_january.days - years).astype(np.int64).repeat(len(months)) + 1
    long = _stacked(columns, list(months), MONTH_COLUMNS)
    return _without_padding(long, starts, numbers, lambda row: in_january.cause(row // len(months)))


def _from_stations(columns: Columns, hints: Hints) -> Columns:
    others = columns[None]
    titles = [_station_title(column.title, hints.register) for column in others]
    # An unknown station's column is rejected, like its rows in any other layout.
    places = [
        place
        for place, (column, (name, _)) in enumerate(zip(others, titles, strict=True))
        if hints.register.get(name)
        or (name and not _SUMMARY.search(name) and any(map(is_number, column.texts[:50])))
    ]
    long = _stacked(columns, places, "a column a station")
    codes = np.tile(np.arange(len(places), dtype=np.int32), len(columns.lines))
    long.by_role[Role.STATION] = [Column("station", [titles[p][0] for p in places], codes)]
    if any(units := [titles[place][1] for place in places]):
        long.by_role[Role.UNIT] = [Column("unit", units, codes)]
    return long


def _station_title(title: str, register: Register) -> tuple[str, str]:
    """Return the name and the unit in a title such as "Sylhet (mm)"."""
    found = _STATION_TITLE.fullmatch(title[:200])
    if not found or register.get(title):
        return title, ""
    unit = found[2] or found[3] or ""
    return (found[1], unit) if not unit or is_unit(unit) else (title, "")


def _with_year(dating: dict[str, Column], heading: Heading, rows: int) -> dict[str, Column]:
    """Add the heading's year, to a table that has none of its own."""
    spelled = dating.get(Role.DATE) or dating.get(Role.MONTH)
    if Role.YEAR in dating or (spelled and any(map(dates.has_year, spelled.texts))):
        return dating
    if not heading.year:
        raise InvalidError("nothing in it gives the year; add a column Year")
    return dating | {Role.YEAR: Column.constant("", heading.year, rows)}


def _stacked(columns: Columns, places: Sequence[int], layout: str) -> Columns:
    """Put these of the columns without a role under each other, and so too their flags."""
    values, width, rows = [columns[None][p] for p in places], len(places), len(columns.lines)
    flags = {flag_stem(column.title): column for column in columns[Role.FLAG]}
    own_flags = [flags.pop(name_key(column.title), None) for column in values]
    chosen = set(places)
    rest = columns.by_role | {
        Role.FLAG: list(flags.values()),
        None: [column for place, column in enumerate(columns[None]) if place not in chosen],
    }
    if rows * width * sum(map(len, rest.values())) > MAX_CELLS:
        raise TooLargeError(f"more than {MAX_CELLS:,} cells, with a row for each value; split it")
    by_role = {role: [column.repeated(width) for column in its] for role, its in rest.items()}
    by_role[Role.VALUE] = [Column.stacked(values)._replace(title="value")]
    if any(own_flags):
        none = Column.constant("", "", rows)
        stacked = Column.stacked([column or none for column in own_flags])
        by_role[Role.FLAG].append(stacked._replace(title="flag"))
    return Columns(by_role, columns.lines.repeat(width), layout)


def _without_padding(
    long: Columns, months: Days, numbers: NDArray[np.int64], no_month: Callable[[int], str]
) -> Columns:
    """Date each value by its month's first day and its number. Short months are padded."""
    days, cells = months + numbers - 1, long[Role.VALUE][0]
    past_end = days.astype("M8[M]") > months
    days[past_end] = np.datetime64("NaT")
    kept = ~(
        past_end & cells.where(lambda text: is_missing(text) or bool(_PADDING.fullmatch(text)))
    )
    rows = np.flatnonzero(kept)

    def cause(place: int) -> str:
        if not past_end[row := int(rows[place])]:
            return no_month(row)
        return f"{cells.text(row)[:40]!r} stands on day {numbers[row]}, past the month's end"

    by_role = {role: [column.at(kept) for column in its] for role, its in long.by_role.items()}
    return replace(long, by_role=by_role, lines=long.lines[kept], dates=Dated(days[kept], cause))
