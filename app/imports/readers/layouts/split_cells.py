"""Mending BMD's old reports, which were cut into columns one place off.

So "214 2" and then "12" mean 214 and 212. A spreadsheet may since have taken "23 1" for a date.
"""

import re

import numpy as np

from app.imports.readers.numbers import is_missing
from app.imports.readers.table import Column
from app.imports.readers.titles import MONTHS

_SPLIT = re.compile(r"(\S+) +([1-9*])")
_REST = re.compile(r"(\d\d?)(?:[.,]0)?")
_MONTH = f"({'|'.join(MONTHS)})[a-z]*"
_NAMED_DATE = re.compile(rf"(?i)(\d\d?)[-/ ]{_MONTH}(?:[-/ ]\d+)?|{_MONTH}[-/ ](\d\d?)")
_NUMBERED_DATE = re.compile(r"\d{1,4}[-/]\d\d?([-/]\d{1,4})?( 00:00:00)?|[1-4]\d{4}")


def mended(cells: Column, width: int) -> Column:
    """Mend a column that holds each row's `width` days in turn."""
    texts, codes = [*map(_before_the_spreadsheet, cells.texts)], cells.codes.copy()
    split = np.array([bool(_SPLIT.fullmatch(t) or _is_date(t)) for t in texts], bool)
    for row in np.flatnonzero(split[codes]).tolist():
        if not (row + 1) % width:
            continue
        text, following = texts[codes[row]], texts[codes[row + 1]]
        rest, _, carried = following.partition(" ")
        if match := _SPLIT.fullmatch(text):
            own, lead = match.groups()
            if digits := _REST.fullmatch(rest):
                whole = "" if lead == "*" else lead + digits[1].zfill(2)
            else:  # it stays unreadable, and so is reported
                whole = "" if lead == "*" and is_missing(rest) else f"{lead}|{rest}"
        elif _is_date(text) and _REST.fullmatch(rest):
            own, whole = text, f"?{rest}"  # its hundreds are lost, so it is reported too
        else:
            continue
        texts += [own, f"{whole or '*'} {carried}".strip()]
        codes[row : row + 2] = len(texts) - 2, len(texts) - 1
    return Column(cells.title, texts, codes)


def _is_date(text: str) -> bool:
    return bool(_NAMED_DATE.fullmatch(text) or _NUMBERED_DATE.fullmatch(text))


def _before_the_spreadsheet(text: str) -> str:
    """Turn "23 Jan" back into "23 1". Up to the 12th, either part may have been the month."""
    if (found := _NAMED_DATE.fullmatch(text)) and int(number := found[1] or found[4]) > 12:
        month = MONTHS.index((found[2] or found[3]).lower()) + 1
        return f"{number} {month}" if month < 10 else text
    return text
