"""Delimited text as columns, wherever its header sits and whatever separates its cells."""

import csv
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from math import prod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidError, TooLargeError
from app.imports.readers.sources import Text
from app.science.stations import name_key

MAX_COLUMNS = 4_000  # room for a column a station
MAX_CELLS = 100_000_000
MAX_BROKEN = 100_000  # rows with more cells than the header
HEADER_WITHIN_LINES = 100
SEPARATORS = ",;\t| "

_CELLS_AT_ONCE = 50_000
_MOST_REPEATS = 10_000  # of each row, on average
_SHORT_ROWS_CELLS = 200_000  # that a table may lack, besides ten for each one that it has


class NoHeaderError(InvalidError):
    """Text in no known layout."""


class Titles:
    def __init__(self, given: Sequence[str]) -> None:
        self.given, self.keys = given, set(map(name_key, given))


class Column(NamedTuple):
    """A column that stores each distinct text once, so that it is parsed once.

    `codes` gives each row's place in `texts`.
    """

    title: str
    texts: list[str]
    codes: NDArray[np.int32]

    def text(self, row: int) -> str:
        text: str = self.texts[self.codes[row]]
        return text

    @classmethod
    def of(cls, title: str, cells: Iterable[str]) -> Self:
        known: dict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(known.__getitem__, cells), np.int32)
        return cls(title, list(known), codes)

    @classmethod
    def constant(cls, title: str, text: str, rows: int) -> Self:
        return cls(title, [text], np.zeros(rows, np.int32))

    @classmethod
    def joined(cls, columns: Sequence[Self], between: str) -> Self:
        """Return a column in which each row's texts are joined by `between`."""
        first, *rest = columns
        if not rest:
            return first
        other = cls.joined(rest, between)
        combined = first.codes.astype(np.int64) * len(other.texts) + other.codes
        pairs = np.unique(combined)  # asking it for the inverse would take far more memory
        codes = pairs.searchsorted(combined)
        places = (divmod(pair, len(other.texts)) for pair in pairs.tolist())
        texts = [first.texts[one] + between + other.texts[two] for one, two in places]
        return cls(first.title, texts, codes.astype(np.int32))

    @classmethod
    def stacked(cls, columns: Sequence[Self]) -> Self:
        """Return one column of all the cells: the first row's, then the second's, and so on."""
        pool = cls.of("", (text for column in columns for text in column.texts))
        starts = np.cumsum([0, *(len(column.texts) for column in columns)])
        codes = [pool.codes[start + c.codes] for start, c in zip(starts, columns, strict=False)]
        return pool._replace(codes=np.stack(codes, axis=1).ravel())

    def repeated(self, times: int) -> Self:
        return self._replace(codes=self.codes.repeat(times))

    def at(self, rows: NDArray[np.bool_]) -> Self:
        """Return these rows alone, and only the texts that they have."""
        kept = np.flatnonzero(np.bincount(self.codes[rows], minlength=len(self.texts)))
        codes = kept.searchsorted(self.codes[rows]).astype(np.int32)
        return self._replace(texts=[self.texts[code] for code in kept.tolist()], codes=codes)

    def only(self, rows: NDArray[np.bool_] | bool) -> Self:
        """Return a copy in which all but these rows are blank."""
        codes = np.where(rows, self.codes, len(self.texts)).astype(np.int32)
        return self._replace(texts=[*self.texts, ""], codes=codes)

    def where(self, holds: Callable[[str], bool]) -> NDArray[np.bool_]:
        matches: NDArray[np.bool_] = np.array([*map(holds, self.texts)], bool)[self.codes]
        return matches


@dataclass(frozen=True)
class Table:
    heading: str  # the lines above the header
    columns: list[Column]
    lines: NDArray[np.int32]  # each row's line in the file
    broken: dict[int, str]  # lines that could not be split into the columns, and why
    repeats: Sequence[int] = ()  # lines that repeat the header

    @property
    def titles(self) -> Titles:
        return Titles([column.title for column in self.columns])

    def pick(self, meanings: dict[str, str]) -> tuple[dict[str, Column], list[str]]:
        """Return the columns whose `name_key` has a meaning, by meaning, and the other titles."""
        picked: dict[str, Column] = {}
        unused = []
        for column in self.columns:
            meaning = meanings.get(name_key(column.title))
            if meaning in picked:
                twin = picked[meaning].title
                raise InvalidError(f"columns {twin!r} and {column.title!r} both give {meaning}")
            if meaning:
                picked[meaning] = column
            elif column.title:
                unused.append(column.title)
        return picked, unused


class Header(NamedTuple):
    titles: list[str]
    separator: str
    line: int  # its number in the file; 0 for a file that has none


def read_table(text: Text, is_header: Callable[[Titles], bool], expected: str) -> Table:
    if not (header := find_header(text, is_header)):
        raise NoHeaderError(
            f"no header in the first {HEADER_WITHIN_LINES} lines; expected {expected}"
        )
    return read_rows(text, header)


def first_lines(text: Text) -> list[str]:
    return [line[:100_000] for line in islice(text.lines(), HEADER_WITHIN_LINES)]


def find_header(text: Text, is_header: Callable[[Titles], bool]) -> Header | None:
    for number, line in enumerate(first_lines(text), 1):
        if header := as_header(line, number, is_header):
            return header
    return None


def as_header(line: str, number: int, is_header: Callable[[Titles], bool]) -> Header | None:
    for separator in SEPARATORS:
        if len(titles := split_line(line, separator)) > MAX_COLUMNS:
            raise TooLargeError(f"more than {MAX_COLUMNS} columns")
        if len(titles) > 1 and is_header(Titles(titles)):
            return Header(titles, separator, number)
    return None


def split_line(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.strip()
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])


def read_rows(text: Text, header: Header, skipped: int = 0) -> Table:
    """Read the rows under a header. The text may start after `skipped` lines of its file."""
    (titles, separator, _), stream = header, text.lines()
    heading = [line[:1_000] for line in islice(stream, max(header.line - skipped, 0))][:-1]
    width, start = len(titles), max(header.line, skipped)
    lines, broken, repeats = array("i"), dict[int, str](), list[int]()
    breaks = text.utf8.count(b"\n")
    _check_shape(text, breaks, width, separator)
    # Only a last line without its line break can have been cut short.
    cut = 0 if text.utf8.endswith(b"\n") else skipped + breaks + 1

    def rows() -> Iterator[list[str]]:
        source = map(str.lstrip, stream) if separator == " " else stream
        reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
        line = start
        try:
            for cells in reader:
                first, line = line + 1, start + reader.line_num
                if line > first and separator in "".join(cells):
                    raise InvalidError(f"line {first}: a quote is left open, and hides later rows")
                if not "".join(cells).strip():
                    continue
                if len(cells) != width:
                    if "".join(cells[width:]).strip():
                        broken[line] = f"{len(cells)} cells under {width} columns"
                        if len(broken) > MAX_BROKEN:
                            raise InvalidError(f"line {line} and many more have {broken[line]}")
                        continue
                    if len(cells) < width and line == cut:
                        broken[line] = "the file stops in the middle of this row"
                        continue
                    if len(cells) < width and separator == " ":
                        broken[line] = "a cell is blank, and spaces do not show which"
                        continue
                    cells = (cells + [""] * width)[:width]  # noqa: PLW2901
                if cells == titles:
                    repeats.append(line)
                    continue
                lines.append(first)
                yield cells
        except csv.Error as error:
            raise InvalidError(f"line {line + 1}: {error}; is a quote left open?") from error

    known: list[dict[str, int]] = [defaultdict(count().__next__) for _ in titles]
    codes = [array("i") for _ in titles]
    remaining = rows()
    while chunk := list(islice(remaining, max(_CELLS_AT_ONCE // width, 100))):
        for texts, its, cells in zip(known, codes, zip(*chunk, strict=True), strict=True):
            its.extend(map(texts.__getitem__, cells))
        if len(lines) > _MOST_REPEATS * prod(map(len, known)):
            raise TooLargeError(f"by line {lines[-1]}, it only repeats the same few rows")
    columns = [
        Column(title.strip(), [text.strip() for text in texts], np.asarray(its, np.int32))
        for title, texts, its in zip(titles, known, codes, strict=True)
    ]
    return Table("".join(heading), columns, np.asarray(lines, np.int32), broken, repeats)


def _check_shape(text: Text, rows: int, width: int, separator: str) -> None:
    """Refuse a table that would take far more time or memory than its size suggests."""
    if rows * width > MAX_CELLS:
        raise TooLargeError(f"more than {MAX_CELLS:,} cells; split it")
    if rows * (width - 1) > _SHORT_ROWS_CELLS + 10 * text.utf8.count(separator.encode()):
        raise TooLargeError(f"its {rows:,} rows are far shorter than its header of {width} columns")
