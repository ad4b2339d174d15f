"""Numbers as people type them."""

import re
import unicodedata
from collections.abc import Iterable

_MISSING = re.compile(r"[-\u2013\u2014*.?]*|#?n/?a|nan|null|none|missing|m", re.IGNORECASE)
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_ONLY_DECIMAL = re.compile(r"[-+]?[\d.,]*([.,])\d+")
_YES_NO = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}


def is_missing(text: str) -> bool:
    return bool(_MISSING.fullmatch(text))


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """Return the decimal marks in these cells, where they cannot be separating thousands."""
    plain = (text for text in texts if len(text) < 40 and not _GROUPED.fullmatch(text))
    return {match[1] for match in map(_ONLY_DECIMAL.fullmatch, plain) if match}


def parse_number(text: str, marks: set[str]) -> float:
    """Parse a number. `marks` are the file's `decimal_marks`, which settle what 1,234 means."""
    digits = unicodedata.normalize("NFKC", text[:40]).replace("\N{MINUS SIGN}", "-")
    grouping = " "
    if "," in digits and "." in digits:
        grouping = min(",.", key=digits.rfind)
    elif _GROUPED.fullmatch(digits):
        if len(marks) > 1 or (not marks and "," in digits):
            raise ValueError(f"{text!r} may be thousands or a decimal; write it without grouping")
        if marks - {digits[-4]}:
            grouping = digits[-4]
    digits = re.sub(rf"(?<=\d)[{grouping}](?=\d{{3}}\b)", "", digits)
    digits = digits.replace(",", ".")
    if text.startswith("="):
        raise ValueError(f"{text[:40]!r} is a formula with no saved value")
    if len(text) > 40 or not _PLAIN.fullmatch(digits):
        raise ValueError(f"{text[:40]!r} is not a number")
    return float(digits)


def is_number(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text.replace(",", ".")))


def parse_degrees(text: str) -> float | None:
    """Parse a latitude or longitude, which may have minutes, seconds and a side of the globe."""
    parts = [float(part) for part in re.findall(r"\d+(?:\.\d+)?", text[:40].replace(",", "."))]
    if not 1 <= len(parts) <= 3:
        return None
    negative = re.search(r"(?i)^\s*[-sw]|[sw]\s*$", text)
    return sum(part / 60**place for place, part in enumerate(parts)) * (-1 if negative else 1)


def parse_yes_no(text: str) -> float:
    answer = (_YES_NO | {"1": 1.0, "0": 0.0}).get(text.lower())
    if answer is None:
        raise ValueError(f"{text[:40]!r} is neither true nor false")
    return answer
