"""Delimited text as columns, wherever its header sits and whatever separates its cells."""

import csv
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import IO, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidError, TooLargeError
from app.imports.readers.sources import Text
from app.science.stations import name_key

MAX_COLUMNS = 4_000  # room for a column a station
MAX_CELLS = 100_000_000
HEADER_WITHIN_LINES = 50

_CELLS_AT_ONCE = 50_000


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
    def joined(cls, columns: Sequence[Self], between: str) -> Self:
        """Return a column in which each row's texts are joined by `between`."""
        first, *rest = columns
        if not rest:
            return first
        other = cls.joined(rest, between)
        pairs, codes = np.unique(
            first.codes.astype(np.int64) * len(other.texts) + other.codes, return_inverse=True
        )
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


def read_table(text: Text, is_header: Callable[[Titles], bool], expected: str) -> Table:
    stream, heading = text.lines(), list[str]()
    for line in islice(stream, HEADER_WITHIN_LINES):
        for separator in ",;\t|":
            titles = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
            if len(titles) > MAX_COLUMNS:
                raise TooLargeError(f"more than {MAX_COLUMNS} columns")
            if is_header(Titles(titles)):
                # Only a last line without its line break can have been cut short.
                cut = 0 if text.utf8.endswith((b"\n", b"\r")) else sum(1 for _ in text.lines())
                return _read_rows(stream, titles, separator, heading, cut)
        heading.append(line[:1_000])
    raise NoHeaderError(f"no header in the first {HEADER_WITHIN_LINES} lines; expected {expected}")


def _read_rows(
    stream: IO[str], titles: Sequence[str], separator: str, heading: Sequence[str], cut: int
) -> Table:
    width, lines, broken, start = len(titles), array("i"), {}, len(heading) + 1

    def rows() -> Iterator[list[str]]:
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
        line = start
        try:
            for cells in reader:
                first, line = line + 1, start + reader.line_num
                if line > first and separator in "".join(cells):
                    raise InvalidError(f"line {first}: a quote is left open, and hides later rows")
                if not "".join(cells).strip() or cells == titles:
                    continue
                if len(cells) != width:
                    if "".join(cells[width:]).strip():
                        broken[line] = f"{len(cells)} cells under {width} columns"
                        continue
                    if len(cells) < width and line == cut:
                        broken[line] = "the file stops in the middle of this row"
                        continue
                    cells = (cells + [""] * width)[:width]  # noqa: PLW2901
                lines.append(first)
                yield cells
        except csv.Error as error:
            raise InvalidError(f"line {line + 1}: {error}; is a quote left open?") from error

    known: list[dict[str, int]] = [defaultdict(count().__next__) for _ in titles]
    codes = [array("i") for _ in titles]
    remaining = rows()
    while chunk := list(islice(remaining, _CELLS_AT_ONCE // width)):
        if len(lines) * width > MAX_CELLS:
            raise TooLargeError(f"more than {MAX_CELLS:,} cells; split it")
        for texts, its, cells in zip(known, codes, zip(*chunk, strict=True), strict=True):
            its.extend(map(texts.__getitem__, cells))
    columns = [
        Column(title.strip(), [text.strip() for text in texts], np.asarray(its, np.int32))
        for title, texts, its in zip(titles, known, codes, strict=True)
    ]
    return Table("".join(heading), columns, np.asarray(lines, np.int32), broken)
