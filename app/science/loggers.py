"""Adding up a logger's readings into its station's rain days.

A day has a total only if readings cover all of it. Otherwise their sum is the least that fell.
"""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from app.science.distribution import Floats
from app.science.raindays import Calendar, Days
from app.science.variables import AS_OF, RAIN, SO_FAR

DAY_S, HOUR_S = 86_400, 3_600
MOST_RUNNING_MM = 1_000_000

# A logger's clock may skip this much of a day without leaving a gap.
_SLACK_S = 60
# A weighing gauge's total can sink by this much, from wind or evaporation.
_JITTER_MM = 0.5


class LoggerKind(StrEnum):
    AMOUNTS = "amounts"
    TIPS = "tips"
    RUNNING = "running"


# A reading covers the Unix seconds after `start_s`, up to `end_s`. Tips and running totals take
# one second. `kind` is a place in `_KINDS`, and NaN rain is a reading that failed.
READING = np.dtype([("kind", "u1"), ("start_s", "<i8"), ("end_s", "<i8"), ("rain_mm", "<f8")])
Log = NDArray[np.void]

_KINDS = (*LoggerKind, "unbroken")  # the last says only that the logger was running


class LoggedDays(NamedTuple):
    """The rain days that have a reading."""

    days: Days
    rain_mm: Floats
    whole: NDArray[np.bool_]
    as_of_s: Floats  # the end of the day's last reading

    def at(self, chosen: NDArray[np.bool_]) -> Self:
        return type(self)(*(each[chosen] for each in self))  # type: ignore[arg-type]

    def values(self, under_way: np.datetime64) -> dict[str, Floats]:
        """Return what the record takes for each day, by variable, with NaN for nothing.

        That at least no rain fell says nothing, once a day has ended.
        """
        floor = ~self.whole & ((self.rain_mm > 0) | (self.days == under_way))
        return {
            RAIN: np.where(self.whole, self.rain_mm, np.nan),
            SO_FAR: np.where(floor, self.rain_mm, np.nan),
            AS_OF: np.where(floor, self.as_of_s, np.nan),
        }


def log_of(kind: str, start_s: ArrayLike, end_s: ArrayLike, rain_mm: ArrayLike) -> Log:
    log = np.zeros(np.size(end_s), READING)
    log["kind"], log["rain_mm"] = _KINDS.index(kind), rain_mm
    log["start_s"], log["end_s"] = start_s, end_s
    return log[np.argsort(log["end_s"], kind="stable")]


def tips_of(times_s: ArrayLike, rain_mm: ArrayLike) -> Log:
    """Return a log of tips. Several may share a time, as when a logger counts whole minutes."""
    times, which = np.unique(np.asarray(times_s, np.int64), return_inverse=True)
    return log_of(LoggerKind.TIPS, times - 1, times, np.bincount(which, np.asarray(rain_mm, float)))


def unbroken(calendar: Calendar, log: Log, now: datetime) -> Log:
    """Return the word that a logger ran through every rain day from its first to its last."""
    first, last = rain_days_of(calendar, log["end_s"][[0, -1]])
    start_s, end_s = day_ends_s(calendar, np.array([first - 1, last]))
    return log_of("unbroken", [start_s], [min(end_s, now.timestamp())], [0])


def updated(older: Log, newer: Log) -> Log:
    """Return both logs as one, without the older readings that a newer one of its kind overlaps."""
    kept = np.ones(len(older), bool)
    for kind in np.unique(newer["kind"]) if len(older) else ():
        new, old = newer[newer["kind"] == kind], older["kind"] == kind
        following = new["end_s"].searchsorted(older["start_s"][old], "right")
        starts_s = np.append(new["start_s"], np.iinfo(np.int64).max)
        kept[old] = starts_s[following] >= older["end_s"][old]
    # Two spells of running may overlap, and both stay true.
    log = np.concatenate([older[kept | (older["kind"] == _KINDS.index("unbroken"))], newer])
    return log[np.argsort(log["end_s"], kind="stable")]


def day_ends_s(calendar: Calendar, days: Days) -> NDArray[np.int64]:
    return np.array([calendar.rain_day_end(day).timestamp() for day in days.tolist()], np.int64)


def rain_days_of(calendar: Calendar, times_s: NDArray[np.int64]) -> Days:
    """Return the rain day that each time lies in. A day's end belongs to it."""
    days = _days_around(times_s)
    return days[day_ends_s(calendar, days).searchsorted(times_s)]


def add_up(log: Log, calendar: Calendar, now: datetime) -> LoggedDays:
    """Each kind of reading is added up alone, as all measure the same rain. The greatest counts."""
    spells = log[log["kind"] == _KINDS.index("unbroken")]
    within_s = (np.arange(each["start_s"], each["end_s"], DAY_S) for each in spells)
    days = _days_around(np.concatenate([log["end_s"], *within_s]))
    ends_s, starts_s = day_ends_s(calendar, days), day_ends_s(calendar, days - 1)
    rain_mm, covered_s, as_of_s = np.zeros((3, len(days)))
    failed = np.zeros(len(days), bool)
    for kind in np.unique(log["kind"]).tolist():
        periods = log[log["kind"] == kind]
        if _KINDS[kind] == LoggerKind.RUNNING:
            periods = _differences(periods)
        else:
            failed[ends_s.searchsorted(periods["end_s"][np.isnan(periods["rain_mm"])])] = True
        if not len(periods := _placed(periods, ends_s)):
            continue
        rain_mm = np.maximum(rain_mm, _shares(periods, periods["rain_mm"], starts_s, ends_s))
        seconds = periods["end_s"] - periods["start_s"]
        covered_s = np.maximum(covered_s, _shares(periods, seconds, starts_s, ends_s))
        begun = periods["start_s"].searchsorted(ends_s) - 1
        as_of_s = np.maximum(as_of_s, np.minimum(periods["end_s"][begun], ends_s) * (begun >= 0))
    now_s = now.timestamp()
    whole = (covered_s >= ends_s - starts_s - _SLACK_S) & (ends_s <= now_s) & ~failed
    found = LoggedDays(days, rain_mm.round(2), whole, np.minimum(as_of_s, now_s))
    return found.at((covered_s > 0) & (starts_s < now_s))


def _days_around(times_s: NDArray[np.int64]) -> Days:
    """Return every date that can be one of these times' rain days, in any zone, and the next."""
    dates = np.unique(np.asarray(times_s, np.int64) // DAY_S)
    return np.unique(dates[:, None] + np.arange(-2, 3)).astype("M8[D]")


def _differences(totals: Log) -> Log:
    """Turn running totals into the amounts between them."""
    totals = totals[~np.isnan(totals["rain_mm"])]
    level = totals["rain_mm"]
    # A lone zero between two readings of a total is a failed reading, and no reset.
    dropout = np.zeros(len(level), bool)
    dropout[1:-1] = (level[1:-1] == 0) & (level[:-2] > _JITTER_MM) & (level[2:] >= level[:-2])
    level, times_s = level[~dropout], totals["end_s"][~dropout]
    if len(level) < 2:
        return np.zeros(0, READING)
    reset = level[1:] < level[:-1] / 2
    fallen = reset | (level[1:] < level[:-1] - _JITTER_MM)
    # The highest level since the last fall, so that jitter adds nothing.
    lift = np.cumsum(np.append(0, fallen)) * (level.max() + 1)
    amounts = np.diff(np.maximum.accumulate(level + lift) - lift).round(4)
    amounts[fallen] = np.where(reset, level[1:], np.nan)[fallen]
    # Rain between the last reading and a reset is lost, so a long wait for one is a gap.
    starts_s, steps_s = times_s[:-1].copy(), np.diff(times_s)
    late = reset & (steps_s > HOUR_S)
    starts_s[late] = times_s[1:][late] - 1
    return log_of(LoggerKind.RUNNING, starts_s, times_s[1:], amounts)


def _placed(periods: Log, ends_s: NDArray[np.int64]) -> Log:
    """Return the periods whose rain can be put in its days, without overlaps.

    Up to an hour that straddles a day's end is shared by time. Longer, it must be dry.
    """
    periods = periods[~np.isnan(periods["rain_mm"])]
    periods = periods[np.argsort(periods["start_s"], kind="stable")]
    if len(periods) and _KINDS[periods["kind"][0]] == "unbroken":
        periods["end_s"] = np.maximum.accumulate(periods["end_s"])
        periods["start_s"][1:] = np.maximum(periods["start_s"][1:], periods["end_s"][:-1])
        return np.compress(periods["start_s"] < periods["end_s"], periods)
    seconds = periods["end_s"] - periods["start_s"]
    first_end_s = ends_s[
        ends_s.searchsorted(periods["start_s"] + _SLACK_S).clip(0, len(ends_s) - 1)
    ]
    inside, dry = periods["end_s"] <= first_end_s + _SLACK_S, periods["rain_mm"] == 0
    usable = (seconds <= HOUR_S) | ((inside | dry) & (seconds <= DAY_S + HOUR_S))
    return np.compress(usable, periods)


def _shares(
    periods: Log, amounts: ArrayLike, starts_s: NDArray[np.int64], ends_s: NDArray[np.int64]
) -> Floats:
    """Return how much of the periods' amounts lies in each day, sharing them by time."""
    after = np.cumsum(amounts, dtype=np.float64)
    times_s = np.column_stack([periods["start_s"], periods["end_s"]]).ravel()
    so_far = np.column_stack([np.append(0, after[:-1]), after]).ravel()
    return np.asarray(np.interp(ends_s, times_s, so_far) - np.interp(starts_s, times_s, so_far))
