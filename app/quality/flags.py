"""Flags, which mark values that are possible but hard to believe.

Flags are worked out from the record when asked for, so none is ever out of date.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from app.science.reader import RecordReader
from app.science.repeats import COPY_DAYS
from app.science.screening import Mask

Check = Literal[
    "range",
    "stuck",
    "copied",
    "neighbours",
    "dated_early",
    "dated_late",
    "contradiction",
    "dry_month",
    "folded",
]
Status = Literal["open", "accepted", "rejected"]


class Flag(NamedTuple):
    station: str
    field: str
    date: date
    value: float
    check: Check
    cause: str
    status: Status
    withheld: bool  # from forecasts


class Finding(NamedTuple):
    """The values of one variable that fail one check."""

    check: Check
    layer: int
    where: Mask  # [day, place]
    cause: str | Callable[[int, int], str]


def as_flags(
    findings: Iterable[Finding], reader: RecordReader, withheld: Mask | None = None
) -> list[Flag]:
    """Turn findings on the reader's days and stations into flags.

    A value that fails several checks is flagged for the first.
    """
    record = reader.stored
    accepted, rejected = record.holds(reader.verdicts.accepted), reader.rejected
    unused = rejected if withheld is None else withheld | rejected
    flags: dict[tuple[int, int, int], Flag] = {}
    for check, layer, where, cause in findings:
        for row, column in np.argwhere(where).tolist():
            if (at := (layer, row, column)) not in flags:
                flags[at] = Flag(
                    record.station_ids[column],
                    record.variables[layer],
                    record.first + timedelta(days=row),
                    float(str(record.values[at])),  # as float32 would add digits
                    check,
                    cause if isinstance(cause, str) else cause(row, column),
                    "accepted" if accepted[at] else "rejected" if rejected[at] else "open",
                    bool(unused[at]),
                )
    return sorted(flags.values())


def spells(flags: Iterable[Flag]) -> Iterator[Sequence[Flag]]:
    """Group flags by the fault behind them, so that a copied year is one line."""

    def fault(flag: Flag) -> tuple[str, ...]:
        return flag.station, flag.field, flag.check, flag.cause, flag.status

    for _, alike in groupby(sorted(flags, key=lambda flag: (fault(flag), flag.date)), fault):
        spell: list[Flag] = []
        for flag in alike:
            lone = flag.check in ("range", "neighbours", "contradiction")
            if spell and (lone or flag.date - spell[-1].date > timedelta(days=COPY_DAYS)):
                yield spell
                spell = []
            spell.append(flag)
        yield spell
