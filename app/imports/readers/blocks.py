"""The tables in one text. Joined files have a second header, or a second heading, further down."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidError, TooLargeError
from app.imports.readers.dates import offset_in
from app.imports.readers.heading import Heading
from app.imports.readers.numbers import is_number
from app.imports.readers.options import Hints
from app.imports.readers.quantities import is_unit, quantity, unit_of
from app.imports.readers.sources import Text
from app.imports.readers.table import Header, Table, Titles, as_header, read_rows, split_line
from app.imports.readers.titles import date_place
from app.science.stations import name_key

MAX_BLOCKS = 5_000
MAX_UNDATED = 20_000

# How a date, a year or a day's number starts.
_DATED = re.compile(
    r"(?i)\W*\d|(mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d"
)


class Block(NamedTuple):
    table: Table
    heading: Heading


class _Start(NamedTuple):
    """Where a block starts, and how it is read."""

    line: int
    header: Header
    heading: Heading


def read_blocks(
    text: Text, header: Header, is_header: Callable[[Titles], bool], hints: Hints
) -> Iterator[Block]:
    """Yield the table under a header, cut wherever its columns or what is said of them change."""
    table = _with_units(read_rows(text, header), hints)
    starts = [_Start(1, header, _heading(table.heading, hints))]
    if not len(undated := _undated_lines(table, hints)):
        yield Block(table, starts[0].heading)
        return
    lines = _Lines(text)
    # Lines are in one run if no dated row stands between them.
    dated = np.setdiff1d(table.lines, undated, assume_unique=True)
    for rows_before, run in groupby(undated.tolist(), dated.searchsorted):
        start = _next_start({n: lines.one(n) for n in run}, starts[-1], is_header, hints)
        if start and rows_before == len(dated) and start.header == starts[-1].header:
            # A footnote speaks of the rows above it.
            starts[-1] = starts[-1]._replace(heading=start.heading.then(starts[-1].heading))
        elif start:
            starts.append(start)
    if len(starts) > MAX_BLOCKS:
        raise TooLargeError(f"more than {MAX_BLOCKS:,} tables in one file; split it")
    if len(starts) == 1:
        yield Block(table, starts[0].heading)
        return
    del table
    for start, end in zip(starts, [*(each.line for each in starts[1:]), None], strict=True):
        part = _with_units(
            read_rows(lines.between(start.line, end), start.header, start.line - 1), hints
        )
        if len(part.lines):
            yield Block(part, start.heading)


class _Lines:
    """A text's lines by number, from 1."""

    def __init__(self, text: Text) -> None:
        breaks = np.flatnonzero(np.frombuffer(text.utf8, np.uint8) == ord("\n"))
        self._text, self._starts = text, np.concatenate([[0, 0], breaks + 1, [len(text.utf8)]])

    def between(self, first: int, end: int | None) -> Text:
        return Text(self._text.utf8[self._starts[first] : self._starts[end or -1]])

    def one(self, number: int) -> str:
        return self.between(number, number + 1).utf8.decode()[:100_000]


def _heading(text: str, hints: Hints) -> Heading:
    return Heading() if hints.ignores("heading") else Heading.of(text, hints.register)


def _undated_lines(table: Table, hints: Hints) -> NDArray[np.int64]:
    """Return the lines that may be a header or a heading, being no row with a date."""
    dates = table.columns[date_place(table.titles, hints)]
    # A blank alone may be a merged cell, so the rest of its row must hold no number.
    numberless = dates.where(lambda text: not text)
    for column in table.columns if numberless.any() else ():
        numberless &= ~column.where(is_number)
    worded = dates.where(lambda text: bool(text) and not _DATED.match(text))
    lines = np.concatenate([table.lines[numberless | worded], [*table.broken, *table.repeats]])
    if len(lines) - len(table.repeats) > MAX_UNDATED:
        raise InvalidError(f"line {lines.min():.0f} and over {MAX_UNDATED:,} more have no date")
    return np.sort(lines).astype(np.int64)


def _next_start(
    lines: dict[int, str], current: _Start, is_header: Callable[[Titles], bool], hints: Hints
) -> _Start | None:
    """Return the block that these lines start, or None if the current one goes on."""
    dates = name_key(current.header.titles[date_place(Titles(current.header.titles), hints)])

    def heads_a_table(titles: Titles) -> bool:
        return is_header(titles) or (
            dates in titles.keys and not any(map(_DATED.match, titles.given))
        )

    headers = (as_header(line, number, heads_a_table) for number, line in lines.items())
    header = next(filter(None, headers), None)
    above = "".join(line[:1_000] for n, line in lines.items() if not header or n < header.line)
    said, heading = _heading(above, hints), current.heading
    if header and above and not said.stations:
        heading = replace(heading, stations=())  # the new heading may name an unknown one
    if not header:
        # A row of totals can name a variable or a year, and is no heading for that.
        cells = split_line(above.partition("\n")[0], current.header.separator)
        if any(map(is_number, cells[1:])) and not said.stations:
            return None
    heading = heading.then(said)
    same_columns = not header or header.titles == current.header.titles
    if heading == current.heading and same_columns:
        return None
    if header:
        return _Start(min(lines), header, heading)
    return _Start(max(lines) + 1, current.header, heading)


def _with_units(table: Table, hints: Hints) -> Table:
    """Move a row of units under the header into its titles, as loggers write one."""
    if not len(table.lines):
        return table
    cells, place = [column.text(0) for column in table.columns], date_place(table.titles, hints)
    if _DATED.match(cells[place]) or any(map(is_number, cells)) or not any(map(is_unit, cells)):
        return table
    kept = np.ones(len(table.lines), bool)
    kept[0] = False
    # A second row may say how each was summed up.
    if len(kept) > 1 and not table.columns[place].text(1):
        kept[1] = any(is_number(column.text(1)) for column in table.columns)
    columns = []
    for column, unit in zip(table.columns, cells, strict=True):
        own = quantity(column.title)
        repeated = own and own.unit and own.unit == unit_of(own.name, unit)
        titled = (is_unit(unit) or offset_in(unit) is not None) and not repeated
        columns.append(column.at(kept)._replace(title=column.title + f" ({unit})" * titled))
    return replace(table, columns=columns, lines=table.lines[kept])
