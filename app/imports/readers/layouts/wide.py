"""Tables of one variable, with a column for each day of the month, like BMD's, or each station."""

import re
from dataclasses import replace

import numpy as np

from app.errors import InvalidError
from app.imports.readers.cells import Cells, Dated, Hints, dated, measured
from app.imports.readers.layouts import filled
from app.imports.readers.layouts.plain import is_dated, key_columns, lone_variable
from app.imports.readers.numbers import is_missing
from app.imports.readers.table import Column, Table, Titles
from app.science.stations import Register
from app.science.variables import RAIN

_DAY = re.compile(r"(?:d|dt|day)?\W*0?([1-9]|[12]\d|3[01])(?:[.,]0)?\)?", re.IGNORECASE)
_SHORTEST_MONTH = 28

# BMD's old reports were cut into columns one place off, so "214 2" and "12" mean 214 and 212.
_SPLIT = re.compile(r"(\S+) +([1-9*])")
_REST = re.compile(r"(\d\d?)(?:[.,]0)?")


def fits_days(titles: Titles) -> bool:
    days = sum(bool(_DAY.fullmatch(title.strip())) for title in titles.given)
    return titles.keys >= {"year", "month"} and days >= _SHORTEST_MONTH


def read_days(table: Table, hints: Hints) -> Cells:
    name, unit = lone_variable(table.heading, hints)
    keys, rest = key_columns(table)
    days = [(int(match[1]), c) for c in rest if (match := _DAY.fullmatch(c.title))]
    numbers, width = [number for number, _ in days], len(days)
    if len(set(numbers)) < width:
        raise InvalidError("two columns stand for one day of the month")
    cells = _mended(Column.stacked([column for _, column in days]), width)
    first = Column("day", ["1"], np.zeros(len(table.lines), np.int32))
    months = dated({"year": keys["year"], "month": keys["month"], "day": first}, None, daily=False)
    dates = (months.days[:, None] + np.array(numbers) - 1).ravel()
    parsed = measured({name: (cells, unit)})
    values = parsed[0].values
    # Short months are padded with blanks or zeros.
    past_end = dates.astype("M8[M]") > months.days.repeat(width)
    broken = {row * width: cause for row, cause in months.broken.items()} | {
        row: f"{cells.text(row)[:40]!r} stands on day {numbers[row % width]}, past the month's end"
        for row in np.flatnonzero(past_end & np.isfinite(values) & (values != 0)).tolist()
    }
    dates[past_end], values[past_end] = np.datetime64("NaT"), np.nan
    stations, lines = keys.get("station"), table.lines.repeat(width)
    unused = [column.title for column in rest if not _DAY.fullmatch(column.title)]
    read = Cells(
        "a column a day",
        lines,
        Dated(dates, broken),
        stations and stations.repeated(width),
        parsed,
        unused,
    )
    if name != RAIN:
        return replace(read, values=[filled.without_stray_zeros(parsed[0])])
    gaps = filled.months_of_zeros(values.reshape(-1, width), months.days, stations)
    values[gaps.repeat(width)] = np.nan
    return replace(read, gaps=dict.fromkeys(table.lines[gaps].tolist(), filled.MONTH_OF_ZEROS))


def fits_stations(register: Register, titles: Titles) -> bool:
    return is_dated(titles) and any(map(register.get, titles.given))


def read_stations(register: Register, table: Table, hints: Hints) -> Cells:
    name, unit = lone_variable(table.heading, hints)
    keys, rest = key_columns(table)
    known = [column for column in rest if register.get(column.title)]
    (days, broken), width = dated(keys, hints.order), len(known)
    codes = np.tile(np.arange(width, dtype=np.int32), len(days))
    return Cells(
        "a column a station",
        table.lines.repeat(width),
        Dated(days.repeat(width), {row * width: cause for row, cause in broken.items()}),
        Column("station", [column.title for column in known], codes),
        measured({name: (Column.stacked(known), unit)}),
        [column.title for column in rest if not register.get(column.title)],
    )


def _mended(cells: Column, width: int) -> Column:
    split = np.array([bool(_SPLIT.fullmatch(text)) for text in cells.texts], bool)
    texts, codes = list(cells.texts), cells.codes.copy()
    for row in np.flatnonzero(split[codes]).tolist():
        if (row + 1) % width and (match := _SPLIT.fullmatch(texts[codes[row]])):
            (own, lead), following = match.groups(), texts[codes[row + 1]]
            rest, _, carried = following.partition(" ")
            if digits := _REST.fullmatch(rest):
                whole = "" if lead == "*" else lead + digits[1].zfill(2)
            else:  # it stays unreadable, and so is reported
                whole = "" if lead == "*" and is_missing(rest) else f"{lead}|{rest}"
            texts += [own, f"{whole or '*'} {carried}".strip()]
            codes[row : row + 2] = len(texts) - 2, len(texts) - 1
    return Column(cells.title, texts, codes)
