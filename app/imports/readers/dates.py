"""Dates as people spell them. The order of day and month is never guessed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from enum import StrEnum

from app.errors import InvalidError


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


_ISO = re.compile(r"\d{4}-\d\d-\d\d")
# Spreadsheets add a time to dates. One with an offset is left in, and so refused: it may
# fall on another day at the station.
_NOISE = re.compile(
    r"[t ]\s*\d\d?:\d\d(:\d\d(\.\d+)?)?\s*([ap]m)?$|(?<=\d)(st|nd|rd|th)\b"
    r"|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*"
)
_CERTAIN = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d%b%Y")
_PARTS = ("%Y %m %d", "%Y %b %d", "%Y %B %d")
_ORDERED = {DateOrder.DAY_FIRST: "%d %m %Y", DateOrder.MONTH_FIRST: "%m %d %Y"}


def parse_dates(texts: Sequence[str], order: DateOrder | None) -> list[date | None]:
    """Parse a column's dates, giving None for each text that is not one."""
    certain = [_certain(text) for text in texts]
    rest = [text for text, day in zip(texts, certain, strict=True) if day is None]
    readings = {
        each: {text: _parse(text, (_ORDERED[each],)) for text in rest}
        for each in ([order] if order else DateOrder)
    }
    chosen = readings[order or _only_order(readings)]
    return [day or chosen[text] for text, day in zip(texts, certain, strict=True)]


def date_from_parts(year: str, month: str, day: str) -> date | None:
    with suppress(ValueError, OverflowError):
        return date(int(year), int(month), int(day))
    return _parse(" ".join(re.sub(r"[.,]0$", "", part) for part in (year, month, day)), _PARTS)


def _certain(text: str) -> date | None:
    if _ISO.fullmatch(text) or (len(text) == 8 and text.isdigit()):
        with suppress(ValueError):
            return date.fromisoformat(text)
        return None
    return _parse(text, _CERTAIN)


def _parse(text: str, formats: Sequence[str]) -> date | None:
    words = re.sub(r"[-/.,\s]+", " ", _NOISE.sub("", text[:60].lower())).strip()
    for spelling in formats:
        try:
            return datetime.strptime(words.replace("sept ", "sep "), spelling).date()
        except ValueError:
            continue
    return None


def _only_order(readings: dict[DateOrder, dict[str, date | None]]) -> DateOrder:
    day_first, month_first = readings.values()
    differing = [text for text in day_first if day_first[text] != month_first[text]]
    possible = [order for order, days in readings.items() if all(map(days.get, differing))]
    if differing and len(possible) != 1:
        raise InvalidError(
            f"dates such as {differing[0]!r} do not settle whether the day or the month comes "
            "first; give --date-order dmy or mdy"
        )
    return possible[0]
