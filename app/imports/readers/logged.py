"""Loggers' files: telling their kind, and adding their rows up into rain days."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.imports.readers.cells import Cells, Parsed
from app.imports.readers.options import DatedBy, Hints, OptionNeededError
from app.imports.readers.placing import is_in_time, rows_by_station, times_s
from app.imports.readers.sheet import Sheet
from app.imports.readers.timing import Dated
from app.science import loggers
from app.science.distribution import Floats
from app.science.loggers import DAY_S, HOUR_S, Log, LoggerKind
from app.science.raindays import DAY
from app.science.variables import RAIN, VARIABLES

Earlier = Callable[[str, Log], Log]  # a station's stored readings near these

_LARGEST_TIP_MM = 1.0


class StationLog(NamedTuple):
    """One station's rows of one sheet."""

    log: Log
    lines: NDArray[np.int32]
    ends_s: NDArray[np.int64]  # by line


class Logged(NamedTuple):
    sheet: Sheet  # whose rows are still the logger's
    logs: dict[str, StationLog]


def is_within_days(dated: Dated, stations: NDArray[np.int32]) -> bool:
    """Say whether a station's rows are at several times of day, and so are no daily totals."""
    if dated.clock_s is None:
        return False
    timed = ~np.isnat(dated.days)
    for rows in rows_by_station(stations, timed).values():
        clock_s, days = dated.clock_s[rows], dated.days[rows].astype(np.int64)
        # A few days read twice, or late, leave a table a daily one.
        moments = len(np.unique(days * DAY_S + clock_s.astype(np.int64)))
        usual = np.abs(clock_s - np.median(clock_s)) <= 2 * HOUR_S
        if moments >= 1.5 * len(np.unique(days)) or (usual | (clock_s == 0)).mean() < 0.8:
            return True
    return False


def kind_of(rain_mm: Floats, dated: Dated, stations: NDArray[np.int32]) -> LoggerKind:
    """Return the kind of reading that these rows must be, or stop and ask."""
    assert dated.clock_s is not None
    rows = np.flatnonzero(np.isfinite(rain_mm) & ~np.isnat(dated.days))
    rows = rows[np.lexsort([dated.clock_s[rows], dated.days[rows], stations[rows]])]
    amounts, clock_s, same = rain_mm[rows], dated.clock_s[rows], np.diff(stations[rows]) == 0
    if not amounts.any():
        return LoggerKind.AMOUNTS
    steps_s = np.diff(dated.days[rows].astype(np.int64) * DAY_S + clock_s.astype(np.int64))[same]
    regular = len(np.unique(steps_s)) <= 1
    if amounts.min() == amounts.max() <= _LARGEST_TIP_MM and not regular:
        return LoggerKind.TIPS
    # A running total seldom falls, and then at the hour of its reset.
    wet = same & (amounts[:-1] > 0)
    falls = wet & (amounts[1:] < amounts[:-1] / 2)
    if len(np.unique(clock_s[1:][falls])) > 2 and falls.sum() > wet.sum() / 10:
        return LoggerKind.AMOUNTS
    rises = (wet & (amounts[1:] > amounts[:-1])).sum()
    running = rises > falls.sum() or (wet.sum() > 24 and not falls.any())
    raise OptionNeededError(
        "its rows are parts of days. Say whether they are the amounts in each interval, a bucket's "
        "tips, or a running total, with --logger amounts, tips or running",
        {"logger": LoggerKind.RUNNING if running else LoggerKind.AMOUNTS},
    )


def read_logs(sheet: Sheet, cells: Cells, hints: Hints) -> Logged:
    """Turn a sheet's rows into each station's log, with a note for each that cannot be used."""
    assert cells.logger
    (_, rain_mm, unreadable), *_ = cells.values
    highest = (
        loggers.MOST_RUNNING_MM if cells.logger is LoggerKind.RUNNING else VARIABLES[RAIN].high
    )
    bad = np.flatnonzero((rain_mm < 0) | (rain_mm > highest))

    def cause(place: int) -> str:
        return unreadable(row := int(bad[place])) or f"{rain_mm[row]:g} is outside 0 to {highest:g}"

    sheet.notes.add(sheet.lines[bad], RAIN, cause)
    rain_mm[bad] = np.nan
    in_time, logs = is_in_time(sheet.days, hints), {}
    untimely = ~in_time & ~np.isnat(sheet.days)
    ids, codes = np.unique(np.array(sheet.ids), return_inverse=True)
    for code, rows in rows_by_station(codes[sheet.station], in_time).items():
        if station := hints.register.get(ids[code]):
            stamps_s = times_s(cells, rows, station, hints)
            untimely[rows] = future = stamps_s > hints.now.timestamp()
            if not future.all():
                its = _log(sheet, cells.logger, rows[~future], stamps_s[~future], rain_mm, hints)
                if cells.logger is not LoggerKind.RUNNING and hints.take("unbroken"):
                    running = loggers.unbroken(station.calendar, its.log, hints.now)
                    its = its._replace(log=loggers.updated(its.log, running))
                logs[station.id] = its
    sheet.notes.add(sheet.lines[untimely], "row", "its time is in the future, or before 1800")
    return Logged(sheet, logs)


def add_up(
    found: Sequence[Logged], hints: Hints, earlier: Earlier | None
) -> tuple[list[Sheet], dict[str, Log]]:
    """Return each sheet with a row for each rain day, and each station's readings from all."""
    logs: dict[str, Log] = defaultdict(lambda: np.zeros(0, loggers.READING))
    for id_, its in (each for _, by_id in found for each in by_id.items()):
        logs[id_] = loggers.updated(logs[id_], its.log)
    totals = {
        id_: loggers.add_up(
            loggers.updated(earlier(id_, log), log) if earlier else log,
            hints.register.find(id_).calendar,
            hints.now,
        )
        for id_, log in logs.items()
    }
    return [_by_day(each, totals, hints) for each in found], dict(logs)


def _log(
    sheet: Sheet,
    kind: LoggerKind,
    rows: NDArray[np.int64],
    stamps_s: NDArray[np.int64],
    rain_mm: Floats,
    hints: Hints,
) -> StationLog:
    lines, amounts = sheet.lines[rows], rain_mm[rows]
    if kind is LoggerKind.TIPS:
        return StationLog(loggers.tips_of(stamps_s, amounts), lines, stamps_s)
    moments_s, first, which = np.unique(stamps_s, return_index=True, return_inverse=True)
    clashing = np.isin(which, which[~np.isclose(amounts, amounts[first][which], 0, 0, True)])
    sheet.notes.add(lines[clashing], RAIN, "there are different values for this time")
    amounts = np.where(clashing, np.nan, amounts)[first]
    if kind is LoggerKind.RUNNING:
        return StationLog(loggers.log_of(kind, moments_s - 1, moments_s, amounts), lines, stamps_s)
    by_start = hints.take("dated_by") is DatedBy.START
    seconds = _intervals_s(moments_s, by_start=by_start)
    ends_s = moments_s + seconds * by_start
    return StationLog(loggers.log_of(kind, ends_s - seconds, ends_s, amounts), lines, ends_s[which])


def _intervals_s(moments_s: NDArray[np.int64], *, by_start: bool) -> NDArray[np.int64]:
    """Return how long each row lasts: to its neighbour, or the usual step if that is missing."""
    if not len(steps_s := np.diff(moments_s)):
        return np.ones(1, np.int64)
    minutes, counts = np.unique((steps_s + 30) // 60, return_counts=True)
    usual_s = min(max(60 * int(minutes[counts.argmax()]), 1), DAY_S)
    steps_s = np.where(steps_s <= 1.1 * usual_s, steps_s, usual_s)
    return np.append(steps_s, usual_s) if by_start else np.append(usual_s, steps_s)


def _by_day(logged: Logged, totals: dict[str, loggers.LoggedDays], hints: Hints) -> Sheet:
    sheet, ids = logged.sheet, list(logged.logs)
    days, lines, values, added = [sheet.days[:0]], [sheet.lines[:0]], defaultdict(list), []
    for id_, (_, own_lines, ends_s) in logged.logs.items():
        calendar = hints.register.find(id_).calendar
        own_days = loggers.rain_days_of(calendar, ends_s)
        its = totals[id_]
        its = its.at((its.days >= own_days.min()) & (its.days <= own_days.max()))
        # A day goes by its first line, and one without any by the next day's.
        distinct, first, which = np.unique(own_days, return_index=True, return_inverse=True)
        days.append(its.days)
        lines.append(own_lines[first][distinct.searchsorted(its.days)])
        added.append((own_lines, own_lines[first][which]))
        under_way = np.datetime64(calendar.last_rain_day(hints.now) + DAY)
        for name, column in its.values(under_way).items():
            values[name].append(column)
        gaps = ~its.whole & (its.days < under_way)
        causes = [
            f"{day} at {id_} has a gap, and so no total: at least {rain_mm:g} mm fell"
            for day, rain_mm in zip(its.days[gaps], its.rain_mm[gaps], strict=True)
        ]
        sheet.notes.add(lines[-1][gaps], RAIN, causes.__getitem__, "flagged")
    advice = "a day with a gap has only rain so far. If the logger ran throughout, give --unbroken"
    return replace(
        sheet,
        lines=np.concatenate(lines),
        ids=ids,
        station=np.arange(len(ids), dtype=np.int32).repeat([*map(len, days[1:])]),
        days=(all_days := np.concatenate(days)),
        rain_days=all_days,
        values=[Parsed(name, np.concatenate(parts), str) for name, parts in values.items()],
        blank=None,
        remarks=[advice] if sheet.notes.counts["flagged"] and not hints.options.unbroken else [],
        added_lines=tuple(map(np.concatenate, zip(*added, strict=True))) or None,
    )
