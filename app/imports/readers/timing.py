"""The day and time of each row."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidError
from app.imports.readers import dates
from app.imports.readers.dates import DateOrder, UnsettledError
from app.imports.readers.options import OptionNeededError
from app.imports.readers.table import Column
from app.imports.readers.titles import DATE_PARTS, Role
from app.science.distribution import Floats
from app.science.raindays import Days
from app.science.readings import to_days

NOT_DAYS = "it holds months, not days; Brishti needs a value for each day"

_MONTHLY_FROM = 12  # dates, if each is the first of its month


class Dated(NamedTuple):
    days: Days  # NaT where a row has none
    cause: Callable[[int], str]  # for such a row
    clock_s: Floats | None = None  # from midnight; None if no row has another time
    offset_s: Floats | None = None  # of the clock from UTC; NaN where it is not stated


def dated(
    columns: Mapping[str, Column], order: DateOrder | None, today: date, *, daily: bool = True
) -> Dated:
    """Read the columns of a date, which are keyed by their `Role`."""
    clock_s = offset_s = None
    if Role.DATE in columns:
        parts = [columns[Role.DATE]]
        days, clock_s, offset_s = _from_dates(parts[0], order, today)
    elif Role.DAY_OF_YEAR in columns and Role.DAY not in columns:
        parts = [columns[Role.YEAR], columns[Role.DAY_OF_YEAR]]
        days = _from_day_of_year(parts[0], parts[1], today)
    else:
        parts = [columns[name] for name in DATE_PARTS]
        joined = Column.joined(parts, "\0")
        days = _as_days([dates.date_from_parts(t.split("\0"), today) for t in joined.texts])
        days = days[joined.codes]
    if times := [columns[r] for r in (Role.TIME, Role.HOUR, Role.MINUTE) if r in columns]:
        parts += times
        clock_s, offset_s = _from_times(Column.joined(times, ":"), clock_s, offset_s)
        days[np.isnan(clock_s)] = np.datetime64("NaT")
    known = days[~np.isnat(days)]
    if daily and (known == known.astype("M8[M]")).all() and len(np.unique(known)) >= _MONTHLY_FROM:
        raise InvalidError(NOT_DAYS)
    if clock_s is not None and not (clock_s[~np.isnat(days)] > 0).any():
        clock_s = offset_s = None  # spreadsheets and databases add midnight to a date
    if not np.isnat(days).any():
        return Dated(days, str, clock_s, offset_s)  # so that the columns can be let go

    def cause(row: int) -> str:
        return f"{'-'.join(part.text(row) for part in parts)[:40]!r} is not a date like 2024-06-17"

    return Dated(days, cause, clock_s, offset_s)


def first_days(columns: Mapping[str, Column], today: date) -> Dated:
    """Read the columns of a month, as its first day."""
    if Role.YEAR in columns and Role.MONTH in columns:
        parts: dict[str, Column] = {role: columns[role] for role in (Role.YEAR, Role.MONTH)}
        one = Column.constant("", "1", len(parts[Role.YEAR].codes))
        return dated({**parts, Role.DAY: one}, None, today, daily=False)
    column = columns.get(Role.DATE) or columns[Role.MONTH]
    days = _as_days([dates.parse_month(text, today) for text in column.texts])
    return Dated(days[column.codes], lambda row: f"{column.text(row)[:40]!r} is not a month")


def _as_days(found: Sequence[date | None]) -> Days:
    days = to_days([day or date.min for day in found])
    days[days == np.datetime64(date.min)] = np.datetime64("NaT")
    return days


def _from_dates(
    column: Column, order: DateOrder | None, today: date
) -> tuple[Days, Floats, Floats]:
    if all(re.fullmatch(r"\d{4}[-/]\d\d?", text) for text in column.texts or "-"):
        raise InvalidError(NOT_DAYS)
    stamps = [*map(dates.split_time, column.texts)]
    plain = Column.of("", (stamp.date for stamp in stamps))
    try:
        days = _as_days(dates.parse_dates(plain.texts, order, today))
    except UnsettledError as error:
        raise OptionNeededError(str(error), {"date_order": error.likeliest}) from error
    clock_s, offset_s = np.array([stamp[1:] for stamp in stamps], np.float64).reshape(-1, 2).T
    return days[plain.codes][column.codes], clock_s[column.codes], offset_s[column.codes]


def _from_times(
    column: Column, clock_s: Floats | None, offset_s: Floats | None
) -> tuple[Floats, Floats]:
    """Read a column of times. NaN is no time, and a blank leaves the date's own."""

    def read(text: str) -> tuple[float, float]:
        text = re.sub(r"^(\d\d?)(\d\d)?(?:\.0)?$", lambda m: f"{m[1]}:{m[2] or '00'}", text)
        stamp = dates.split_time("day " + re.sub(r":(\d)$", r":0\1", text))
        return stamp[1:] if stamp.date == "day" or not text else (np.nan, np.nan)

    own_s, own_offset_s = np.array([*map(read, column.texts)], np.float64).reshape(-1, 2).T
    own_s, own_offset_s = own_s[column.codes], own_offset_s[column.codes]
    if clock_s is None or offset_s is None:
        return own_s, own_offset_s
    return np.where(own_s == 0, clock_s, own_s), np.fmax(own_offset_s, offset_s)


def _from_day_of_year(years: Column, numbers: Column, today: date) -> Days:
    first = _as_days([dates.date_from_parts([t, "1", "1"], today) for t in years.texts])[
        years.codes
    ]
    read = [
        int(m[1]) if (m := re.fullmatch(r"([0-9]{1,3})(\.0)?", t)) else 0 for t in numbers.texts
    ]
    after: NDArray[np.int64] = np.array(read, np.int64)[numbers.codes] - 1
    days: Days = first + after
    days[days.astype("M8[Y]") != first] = np.datetime64("NaT")
    return days
