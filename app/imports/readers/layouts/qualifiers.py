"""Columns that say what a table's values mean: flags, remarks and periods."""

import re
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidError
from app.imports.readers.cells import Parsed
from app.imports.readers.numbers import is_missing, parse_number
from app.imports.readers.options import Hints, OptionNeededError
from app.imports.readers.table import Column
from app.observations.bounds import TRACE_LIMIT_MM
from app.science.distribution import Floats
from app.science.raindays import Days
from app.science.stations import name_key
from app.science.variables import RAIN


class Meaning(IntEnum):
    """What a flag says. Of several on one value, the highest counts."""

    OK = 0
    TRACE = 1
    TOTAL = 2  # over this day and those before it
    IN_TOTAL = 3  # the day's rain is in a later total
    MISSING = 4


_USUAL = {
    Meaning.OK: "ok good valid checked verified approved validated measured observed final",
    Meaning.TRACE: "t tr trace",
    Meaning.TOTAL: "a accumulated",
    Meaning.IN_TOTAL: "c",
    Meaning.MISSING: "m missing nodata",
}
_USUAL_FLAGS = {flag: meaning for meaning, flags in _USUAL.items() for flag in flags.split()}
_GIVEN = {meaning.name.lower(): meaning for meaning in Meaning if meaning is not Meaning.IN_TOTAL}

# Words that make a remark a flag, and what each most likely means.
_TELLING = {
    "total": r"accum|cumul|\b(\d+|two|three|four)[- ]?days?\b|includes?\b",
    "trace": r"\btrace\b",
    "missing": r"miss|\bno(t| data| read| obs)|unread|broke|fault|suspect|doubt|\bbad\b|invalid|"
    r"error|fail|reject|block|overflow|partial|incomplete|estimat|model|forecast|satellite|interpol",
}
_MOST_FLAGS = 20


def looks_like_flags(column: Column) -> bool:
    """Say whether a column holds nothing but the usual flags, whatever its title."""
    meanings = {_USUAL_FLAGS.get(_key(text)) for text in column.texts[:_MOST_FLAGS] if text}
    return None not in meanings and bool(meanings - {Meaning.OK})


def telling_remarks(column: Column) -> Column:
    """Return a column of remarks as flags, blanking those that cannot bear on a value."""
    return column._replace(texts=[text * (_likely(text) != "ok") for text in column.texts])


def meanings_of(flags: Sequence[Column], parsed: Parsed, hints: Hints) -> NDArray[np.int8]:
    """Return what the flags say of each value, or stop and ask."""
    given, values = _given(hints), parsed.values
    meanings = np.zeros(len(values), np.int8)
    for column in flags:
        hints.used.update(("flags", "flag_column"))
        keys = [*map(_key, column.texts)]
        known = {"": Meaning.OK} | _USUAL_FLAGS | given
        its = np.array([known.get(key, -1) for key in keys], np.int8)[column.codes]
        # Services use one letter for different things, so a usual one counts only if it fits.
        misfit = (its == Meaning.TRACE) & (values > TRACE_LIMIT_MM)
        misfit |= (
            (its >= Meaning.IN_TOTAL)
            & (values > 0)
            & np.array([len(k) == 1 for k in keys])[column.codes]
        )
        misfit |= (its > 0) & (its < Meaning.MISSING) & (parsed.name != RAIN)
        misfit &= np.array([key not in given for key in keys])[column.codes]
        if (unclear := ((its < 0) | misfit) & np.isfinite(values)).any():
            raise _asking(column.at(unclear), hints)
        meanings = np.maximum(meanings, its)
    return meanings


def days_covered(period: Column) -> Parsed:
    """Read a column that gives each value's period, in days or hours."""
    key = name_key(period.title)
    stated = (
        n
        for words, n in (("d(ays?)?$|^days", 1), ("h(ou)?r?s?$", 24), ("min", 1440))
        if re.search(words, key)
    )
    per_day = next(stated, None) if not key.endswith("period") else None
    spans, causes = np.full(len(period.texts), np.nan), {}
    for code, text in enumerate(period.texts):
        number, unit = re.fullmatch(r"(?is)(.*?)\s*(d|days?|h|hrs?|hours?|)", text).groups()  # type: ignore[union-attr]
        if is_missing(text) or text.lower() == "daily":
            continue
        try:
            count = parse_number(number, set())
        except ValueError:
            count = np.inf
        # With no unit, only a day's 1 or 24 is sure.
        scale = {"d": 1, "h": 24}.get(unit[:1].lower(), per_day) or (
            count if count in (1, 24) else 0
        )
        spans[code] = count / scale if scale else np.inf
        if not (spans[code] >= 1 and spans[code].is_integer()):
            spans[code] = np.inf
            causes[code] = (
                f"its period, {text[:40]!r} under {period.title!r}, is no whole number of days"
            )
    spans[spans == 1] = np.nan
    return Parsed("rain_days", spans[period.codes], lambda row: causes.get(period.codes[row], ""))


def with_spans(
    rain: Parsed, meanings: NDArray[np.int8], spans: Floats, days: Days, stations: NDArray[np.int32]
) -> tuple[Parsed, Floats]:
    """Give each flagged total the days before it that are in it, or else make it unreadable."""
    spans, unknown = spans.copy(), np.zeros(len(spans), bool)
    totals = np.flatnonzero(
        (meanings == Meaning.TOTAL) & np.isnan(spans) & np.isfinite(rain.values)
    )
    inside = meanings == Meaning.IN_TOTAL
    waiting = set(
        zip(stations[inside].tolist(), days[inside].astype(np.int64).tolist(), strict=True)
    )
    for row in totals.tolist():
        station, day, span = int(stations[row]), int(days[row].astype(np.int64)), 1
        while (station, day - span) in waiting:
            span += 1
        spans[row], unknown[row] = (span, False) if span > 1 else (np.nan, True)
    cause = "it is flagged as a total, and nothing gives its days"
    values = np.where(unknown, np.inf, rain.values)
    return Parsed(RAIN, values, lambda row: cause if unknown[row] else rain.cause(row)), spans


def _key(flag: str) -> str:
    return "" if flag in ("", "-", "NA", "nan") else name_key(flag) or flag


def _likely(flag: str) -> str:
    said = (meaning for meaning, words in _TELLING.items() if re.search(words, flag[:200].lower()))
    return next(said, "ok")


def _given(hints: Hints) -> dict[str, Meaning]:
    given: dict[str, Meaning] = {}
    for item in filter(str.strip, (hints.options.flags or "").split(",")):
        flag, _, meaning = (part.strip() for part in item.rpartition("="))
        if not flag or meaning.lower() not in _GIVEN:
            raise InvalidError(f"--flags {item[:40]!r} should be FLAG={'|'.join(_GIVEN)}")
        given[_key(flag)] = _GIVEN[meaning.lower()]
    return given


def _asking(unclear: Column, hints: Hints) -> OptionNeededError:
    flags = sorted({*unclear.texts})
    cause = (
        f"column {unclear.title!r} flags values with {', '.join(repr(f[:40]) for f in flags[:5])}; "
        f"say with --flags whether each means {', '.join(_GIVEN)}, or pass over it with --ignore"
    )
    if len(flags) > _MOST_FLAGS or max(map(len, flags)) > 60:
        return OptionNeededError(cause, hints.ignoring(unclear.title))
    guesses = (f"{re.sub('[,=]', ' ', flag)}={_likely(flag)}" for flag in flags)
    return OptionNeededError(
        cause, {"flags": ",".join(filter(None, (hints.options.flags, *guesses)))}
    )
