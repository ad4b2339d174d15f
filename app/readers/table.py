"""Delimited text as columns, wherever its header sits and whatever separates its cells."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from charset_normalizer import from_bytes
from numpy.typing import NDArray

from app.core.errors import InvalidError, TooLargeError
from app.core.stations import name_key

MAX_FILE_MB = 200
MAX_COLUMNS = 1000
HEADER_WITHIN_LINES = 50

_CHUNK_ROWS = 10_000


class Column(NamedTuple):
    """Each distinct text once, so it is parsed once. `codes` gives each row's."""

    title: str
    texts: list[str]
    codes: NDArray[np.int32]

    def text(self, row: int) -> str:
        text: str = self.texts[self.codes[row]]
        return text


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    lines: NDArray[np.int64]  # each row's line in the file
    broken: dict[int, str]  # lines that could not be split into the columns, and why

    def pick(self, meanings: dict[str, str]) -> tuple[dict[str, Column], list[str]]:
        """The columns whose `name_key` has a meaning, by meaning, and the other titles."""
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


def read_table(path: Path, is_header: Callable[[set[str]], bool], expected: str) -> Table:
    """`is_header` is asked about each early line, given the `name_key` of its cells."""
    text = _read_text(path)
    stream = io.StringIO(text, newline=None)
    for start, line in enumerate(islice(stream, HEADER_WITHIN_LINES), 1):
        for separator in ",;\t|":
            titles = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
            if is_header({name_key(title) for title in titles}):
                if len(titles) > MAX_COLUMNS:
                    raise TooLargeError(f"more than {MAX_COLUMNS} columns")
                ended = text.endswith(("\n", "\r"))
                return _read_rows(stream, titles, separator, start, ended=ended)
    raise InvalidError(f"no header in the first {HEADER_WITHIN_LINES} lines; expected {expected}")


def _read_text(path: Path) -> str:
    limit = MAX_FILE_MB * 10**6
    with path.open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise TooLargeError(f"larger than {MAX_FILE_MB} MB; split it")
    text = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None or "\0" in str(text):
        raise InvalidError("not a text file; save it as CSV")
    if not str(text).strip():
        raise InvalidError("the file is empty")
    return str(text)


def _read_rows(
    stream: io.StringIO, titles: Sequence[str], separator: str, start: int, *, ended: bool
) -> Table:
    width, lines, broken = len(titles), [], {}

    def rows() -> Iterator[list[str]]:
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
        line = start
        try:
            for cells in reader:
                first, line = line + 1, start + reader.line_num
                if line > first and separator in "".join(cells):
                    raise InvalidError(f"line {first}: a quote is left open, and hides later rows")
                if len(cells) != width:
                    if "".join(cells[width:]).strip():
                        broken[line] = f"{len(cells)} cells under {width} columns"
                        continue
                    if len(cells) < width and not ended and _at_end(stream):
                        broken[line] = "the file stops in the middle of this row"
                        continue
                    cells = (cells + [""] * width)[:width]  # noqa: PLW2901
                if "".join(cells).strip():
                    lines.append(first)
                    yield cells
        except csv.Error as error:
            raise InvalidError(f"line {line + 1}: {error}; is a quote left open?") from error

    known: list[dict[str, int]] = [defaultdict(count().__next__) for _ in titles]
    codes = [[np.empty(0, np.int32)] for _ in titles]
    remaining = rows()
    while chunk := list(islice(remaining, _CHUNK_ROWS)):
        for texts, parts, cells in zip(known, codes, zip(*chunk, strict=True), strict=True):
            parts.append(np.fromiter(map(texts.__getitem__, cells), np.int32, len(cells)))
    columns = [
        Column(title.strip(), [text.strip() for text in texts], np.concatenate(parts))
        for title, texts, parts in zip(titles, known, codes, strict=True)
    ]
    return Table(columns, np.array(lines, np.int64), broken)


def _at_end(stream: io.StringIO) -> bool:
    place = stream.tell()
    at_end = not stream.read(1)
    stream.seek(place)
    return at_end
