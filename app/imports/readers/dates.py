"""Dates and times as people spell them. The order of day and month is never guessed."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"
    YEAR_FIRST = "ymd"  # only a year of two digits leaves this in doubt


class UnsettledError(ValueError):
    """Dates that can be read in more than one order."""

    def __init__(self, cause: str, likeliest: DateOrder) -> None:
        super().__init__(cause)
        self.likeliest = likeliest


class Stamp(NamedTuple):
    """A date that is yet to be parsed, and its time."""

    date: str
    clock_s: float  # from midnight
    offset_s: float  # ahead of UTC; NaN if it is not given


_OFFSET = r"(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?"
_TIME = re.compile(
    r"(?:^|[t ,])\s*(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d)(?:[.,]\d+)?)?\s*(?P<half>[ap]m)?"
    rf"\s*(?P<utc>z|utc|gmt)?(?:{_OFFSET})?$"
)
_DIGITS_WITH_TIME = re.compile(r"(\d{8})[t ]?(\d\d)(\d\d)?(\d\d)?(z)?")
_SERIAL = re.compile(r"([1-7]\d{4})([.,]\d+)?")  # Excel's days, from 1927 to 2118
_EXCEL_DAY_ZERO = date(1899, 12, 30)
_NOISE = re.compile(r"(?<=\d)(st|nd|rd|th)\b|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")

_CERTAIN = (
    *("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d%b%Y", "%Y %j"),
    *("%b %d %y", "%B %d %y", "%d%b%y"),
)
_NAMED_MONTH = ("%d %b %y", "%d %B %y")
_ORDERED = {
    DateOrder.DAY_FIRST: ("%d %m %Y", "%d %m %y", *_NAMED_MONTH),
    DateOrder.MONTH_FIRST: ("%m %d %Y", "%m %d %y", *_NAMED_MONTH),
    DateOrder.YEAR_FIRST: ("%y %m %d", "%y %b %d", "%y%m%d"),
}
_PARTS = tuple(f"{year} {month} %d" for year in ("%Y", "%y") for month in ("%m", "%b", "%B"))
_MONTHS = ("%Y %m", "%b %Y", "%B %Y", "%m %Y", "%Y%m")


def split_time(text: str) -> Stamp:
    """Take the time off a date. Without one, it is midnight."""
    text = text[:60].lower()
    if serial := _SERIAL.fullmatch(text):
        share = float((serial[2] or "0").replace(",", "."))
        day = _EXCEL_DAY_ZERO + timedelta(int(serial[1]))
        return Stamp(day.isoformat(), 60 * round(share * 1440), float("nan"))
    if digits := _DIGITS_WITH_TIME.fullmatch(text):
        text = "{} {}:{}:{}".format(*digits.groups("00")[:4]) + (digits[5] or "")
    if not (time := _TIME.search(text)):
        return Stamp(text, 0, float("nan"))
    hour, minute, second = (int(time[part] or 0) for part in "hms")
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"] == "pm")
    if minute > 59 or second > 59 or (clock_s := 3600 * hour + 60 * minute + second) > 86_400:
        return Stamp("", 0, float("nan"))
    offset_s = _offset_s(time) if time["sign"] else 0 if time["utc"] else float("nan")
    return Stamp(text[: time.start()].strip(), clock_s, offset_s)


def offset_in(text: str) -> float | None:
    """Return the seconds ahead of UTC in a text such as "Time (GMT+06:00)" or "+6"."""
    found = re.search(rf"(?i)(\b(utc|gmt)\b\s*|^(?=[-+]))(?:{_OFFSET})?", text)
    return None if not found else _offset_s(found) if found["sign"] else 0


def parse_dates(texts: Sequence[str], order: DateOrder | None, today: date) -> list[date | None]:
    """Parse a column's distinct dates, in the order of its rows. None is no date."""
    certain = [_certain(text, today) for text in texts]
    rest = [text for text, day in zip(texts, certain, strict=True) if day is None]
    readings = {
        each: {text: _parse(text, _ORDERED[each], today) for text in rest}
        for each in ([order] if order else DateOrder)
    }
    chosen = order or _only_order(readings)
    days = [day or readings[chosen][text] for text, day in zip(texts, certain, strict=True)]
    if mended := _unswapped(certain, days):
        if not order:
            raise UnsettledError(
                "its date cells and its text dates are out of order, as when a spreadsheet has "
                f"swapped day and month in those up to the 12th; --date-order {chosen} mends them",
                chosen,
            )
        return mended
    return days


def parse_month(text: str, today: date) -> date | None:
    """Parse a month, or a date that is the first of its month, into that day."""
    text = split_time(text).date
    spelled = (_parse(text, formats, today) for formats in (_MONTHS, *_ORDERED.values()))
    return next((day for day in (_certain(text, today), *spelled) if day and day.day == 1), None)


def date_from_parts(parts: Sequence[str], today: date) -> date | None:
    year, month, day = parts[:3]
    if len(year) == 4:
        with suppress(ValueError, OverflowError):
            return date(int(year), int(month), int(day))
    words = " ".join(re.sub(r"[.,]0$", "", part) for part in (year, month, day))
    return _parse(words.lower(), _PARTS, today)


def has_year(text: str) -> bool:
    return bool(re.search(r"\d{4}|\d\W+\w+\W+\d", text))


def is_date(text: str, today: date) -> bool:
    text = split_time(text).date
    return bool(_certain(text, today)) or any(_parse(text, f, today) for f in _ORDERED.values())


def _offset_s(found: re.Match[str]) -> float:
    return int(found["sign"] + "1") * (3600 * int(found["hours"]) + 60 * int(found["minutes"] or 0))


def _certain(text: str, today: date) -> date | None:
    if re.fullmatch(r"\d{4}-\d\d-\d\d|\d{8}", text):
        with suppress(ValueError):
            return date.fromisoformat(text)
        return None
    if re.fullmatch(r"\d{4}\W\d\d?", text):  # a month, and not a day of the year
        return None
    return _parse(text, ("%Y%j",) if re.fullmatch(r"\d{7}", text) else _CERTAIN, today)


def _parse(text: str, formats: Iterable[str], today: date) -> date | None:
    words = re.sub(r"[-/.,\s]+", " ", _NOISE.sub("", text[:60])).strip().replace("sept ", "sep ")
    if len(words) < len("1 1 24"):
        return None
    for spelling in formats:
        with suppress(ValueError):
            day = datetime.strptime(words, spelling).date()
            # Two digits stand for the latest such year that has begun.
            future = "%y" in spelling and day.year > today.year
            return day.replace(year=day.year - 100) if future else day
    return None


def _only_order(readings: dict[DateOrder, dict[str, date | None]]) -> DateOrder:
    """Return the one order that reads all these dates, or stop."""
    day_first, month_first, _ = readings.values()
    travels = {order: _travel(days.values()) for order, days in readings.items()}
    readable = [text for text in day_first if any(days[text] for days in readings.values())]
    possible = [order for order, days in readings.items() if all(map(days.get, readable))]
    # Nearly any 13/06/24 could be in 2013, so that counts only if it puts the rows closer together.
    if len(possible) > 1 and min(possible, key=travels.__getitem__) is not DateOrder.YEAR_FIRST:
        possible = [order for order in possible if order is not DateOrder.YEAR_FIRST]
    compared = [readings[order] for order in possible] or [day_first, month_first]
    if differing := [text for text in readable if len({days[text] for days in compared}) > 1]:
        raise UnsettledError(
            f"dates such as {differing[0]!r} do not settle the order of day, month and year; "
            f"give --date-order {' or '.join(possible or ['dmy', 'mdy'])}",
            min(possible or [DateOrder.DAY_FIRST], key=travels.__getitem__),
        )
    return possible[0] if possible else DateOrder.DAY_FIRST


def _unswapped(certain: Sequence[date | None], days: Sequence[date | None]) -> list[date | None]:
    """Mend the dates that a spreadsheet read in the wrong order, or return none if it did not.

    It leaves those after the 12th as text, since they name no month.
    """
    converted = [day for day in certain if day]
    left = [day for sure, day in zip(certain, days, strict=True) if day and not sure]
    if not (converted and left) or not max(d.day for d in converted) <= 12 < min(
        d.day for d in left
    ):
        return []
    swapped = [
        date(sure.year, sure.day, sure.month) if sure else day
        for sure, day in zip(certain, days, strict=True)
    ]
    return swapped if _travel(swapped) < _travel(days) else []


def _travel(days: Iterable[date | None]) -> int:
    """Return the days from each row to the next, added up. The right reading has the fewest."""
    return sum(abs((later - day).days) for day, later in pairwise(filter(None, days)))
