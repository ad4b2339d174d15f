"""Finding the options that would read a table whose titles are unknown, by what its cells hold.

They are only ever suggested, since a guess that was wrong would store wrong rain.
"""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

from app.errors import InvalidError
from app.imports.readers.dates import is_date
from app.imports.readers.layouts.variables import is_rainy, meaning_of
from app.imports.readers.numbers import is_number
from app.imports.readers.options import DatedBy, Hints, OptionNeededError
from app.imports.readers.table import SEPARATORS, Header, NoHeaderError, split_line
from app.imports.readers.titles import Role, day_columns, is_dated, named_columns, roles_of
from app.science.stations import name_key

_CODE = re.compile(r"-9+([.,]9*0*)?|(8888|9999|999)([.,][09]*)?")
_TIME = re.compile(r"\d\d?:\d\d(:\d\d)?")
_SHOWN_TITLES = 12


class Sample(NamedTuple):
    """What looks like a table, with the cells of its first rows."""

    header: Header
    columns: list[tuple[str, ...]]


def headerless(lines: Sequence[str], hints: Hints) -> Header | None:
    """Return a header of the columns' numbers, if the options name columns by number."""
    named = named_columns(hints)
    if named and all(map(str.isdigit, named)) and (found := sample_of(lines, hints.now.date())):
        return None if found.header.line else found.header
    return None


def no_header(lines: Sequence[str], hints: Hints) -> InvalidError:
    if not (found := sample_of(lines, hints.now.date())):
        return NoHeaderError(
            f"no header, with dated rows under it, in the first {len(lines)} lines"
        )
    keys = set(map(name_key, found.header.titles))
    if lacking := [role for key, role in named_columns(hints).items() if key not in keys]:
        return InvalidError(f"it has no such column as the options give for the {lacking[0]}")
    return OptionNeededError(
        "its columns are not known by their titles, and so neither is how it dates its rain: if by "
        "the day on which the 24 hours begin, give --dated-by start too",
        _options(found, hints),
    )


def shown_header(lines: Sequence[str], today: date) -> str | None:
    if not (found := sample_of(lines, today)) or not found.header.line:
        return None
    titles = [title.strip()[:40] for title in found.header.titles]
    more = f" and {len(titles) - _SHOWN_TITLES} more" * (len(titles) > _SHOWN_TITLES)
    return f"line {found.header.line}: {', '.join(map(repr, titles[:_SHOWN_TITLES]))}{more}"


def sample_of(lines: Sequence[str], today: date) -> Sample | None:
    """Find the first rows that have a date, and the nearest line above that can be their header."""
    for separator in SEPARATORS:
        rows = [[cell.strip() for cell in split_line(line, separator)] for line in lines]
        for first, row in enumerate(rows):
            later = [each for each in rows[first:] if len(each) == len(row)]
            if (
                len(row) > 1
                and _is_data(row, today)
                and 2 * len(later) >= sum(map(any, rows[first:]))
            ):
                above = [n for n in range(first) if len(rows[n]) >= len(row) and all(rows[n][1:2])]
                line = above[-1] + 1 if above else 0
                titles = rows[line - 1] if line else [str(n + 1) for n in range(len(row))]
                data = [each for each in later if _is_data(each, today)]
                return Sample(Header(titles, separator, line), list(zip(*data, strict=True)))
    return None


def _is_data(row: Sequence[str], today: date) -> bool:
    dated = any(_is_year(cell) or _is_date(cell, today) for cell in row[:12])
    return dated and any(map(is_number, row)) and sum(bool(re.match(r"\W*\d", c)) for c in row) > 1


def _is_year(text: str) -> bool:
    return bool(re.fullmatch(r"(18|19|20)\d\d(\.0)?", text))


def _is_date(text: str, today: date) -> bool:
    """A number counts only as YYYYMMDD, with or without a time."""
    return is_date(text, today) and not (is_number(text) and not re.match(r"(18|19|20)\d{6}", text))


def _options(found: Sample, hints: Hints) -> dict[str, Any]:
    titles = [title.strip("# ") for title in found.header.titles]
    roles, options = roles_of(titles, hints), dict[str, Any]()
    free = {
        t: cells
        for t, cells, role in zip(titles, found.columns, roles, strict=False)
        if t and role in (None, Role.START)
    }
    if not is_dated(roles) and (dating := _dating(free, hints.now.date())):
        options["date_column"] = ",".join(dating)
        if roles[titles.index(dating[0])] is Role.START:
            options["dated_by"] = DatedBy.START
        free = {title: cells for title, cells in free.items() if title not in dating}
    if not {Role.STATION, Role.STATION_ID} & {*roles}:
        named = (t for t, cells in free.items() if all(map(hints.register.get, cells[:20])))
        if station := next(named, None):
            options["station_column"] = station
            del free[station]
    if day_columns(titles):
        return options
    numeric = {t: cells for t, cells in free.items() if any(map(is_number, cells))}
    # RH is humidity to most services, and rain to the Dutch one.
    likeliest = sorted(numeric, key=lambda t: (not is_rainy(t), t != "RH", bool(meaning_of(t))))
    if likeliest and not hints.options.value_column and Role.VALUE not in roles:
        options["value_column"], cells = likeliest[0], numeric[likeliest[0]]
        if codes := sorted(set(filter(_CODE.fullmatch, cells))):
            options["missing"] = ",".join(code.replace(",", ".") for code in codes)
        if "-1" in cells:
            options["trace"] = "-1"
    return options


def _dating(free: dict[str, tuple[str, ...]], today: date) -> list[str]:
    titles = list(free)
    if day := next((t for t in titles if all(_is_date(cell, today) for cell in free[t][:5])), None):
        return [day, *[t for t in titles if all(map(_TIME.fullmatch, free[t][:5]))][:1]]
    for place, title in enumerate(titles):
        if all(map(_is_year, free[title][:5])):  # with its month and day after it, or before
            after = titles[place : place + 3]
            return (
                after
                if len(after) == 3 and place < 2
                else titles[max(place - 2, 0) : place + 1][::-1]
            )
    return []
