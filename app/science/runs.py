"""A weather model's runs: from its periods of rain to what it says of each rain day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.science.distribution import Floats
from app.science.loggers import DAY_S, HOUR_S, day_ends_s, rain_days_of
from app.science.raindays import Calendar, Days
from app.science.routing import CLASS_EDGES_MM
from app.science.scores import DECILES
from app.science.screening import Mask

Seconds = NDArray[np.int64]  # Unix time

# A longer period says too little about which day its rain fell in. A day may have 25 hours.
LONGEST_PERIOD_S = DAY_S + HOUR_S

# What one run says of one rain day. `root` is the square root of rain, averaged over members.
RUN_DAY = np.dtype(
    [
        ("day", "<M8[D]"),
        ("available_s", "<i8"),
        ("horizon_days", "<f2"),  # from the run's start to the day's end
        ("mean_mm", "<f4"),
        ("root", "<f2"),
        ("root_spread", "<f2"),
        ("wet_share", "<f2"),
        ("heavy_share", "<f2"),
        ("deciles_mm", "<f2", len(DECILES)),
    ]
)

# An earlier run counts half as much for each day of its age.
_HALF_LIFE_S = DAY_S


@dataclass(frozen=True)
class Periods:
    """One model's rain over periods, as parallel arrays."""

    station: NDArray[np.object_]
    run_s: Seconds
    available_s: Seconds
    start_s: Seconds
    end_s: Seconds
    rain_mm: NDArray[np.float32]  # [period, member]; NaN is missing

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        members = max(part.rain_mm.shape[1] for part in parts)
        padded = [
            replace(part, rain_mm=np.pad(part.rain_mm, widths, constant_values=np.nan))
            for part in parts
            for widths in [((0, 0), (0, members - part.rain_mm.shape[1]))]
        ]
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in padded), strict=True)))

    def __len__(self) -> int:
        return len(self.run_s)

    def __getitem__(self, which: NDArray[Any] | slice) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))

    def order(self) -> NDArray[np.int64]:
        """Return the places that sort them by run, station and time."""
        stations = np.unique(self.station.astype(str), return_inverse=True)[1]
        return np.lexsort([self.end_s, self.start_s, stations, self.run_s])

    def starts_a_run(self) -> Mask:
        """Say which of these sorted periods is the first of its run and station."""
        first = np.ones(len(self), bool)
        first[1:] = (self.run_s[1:] != self.run_s[:-1]) | (self.station[1:] != self.station[:-1])
        return first


class RunDays(NamedTuple):
    """One model's `RUN_DAY`s, as parallel arrays."""

    ids: Sequence[str]
    station: NDArray[np.int64]  # a place in `ids`
    run_s: Seconds
    figures: NDArray[np.void]


class Signal(NamedTuple):
    """What a model's latest run said at the time of some forecasts, as [day, target, ahead]."""

    present: Mask
    run_s: Seconds
    figures: NDArray[np.void]
    earlier_root: Floats  # of the runs before it; its own, if there are none

    def at(self, which: Any) -> Self:
        return type(self)(*(each[which] for each in self))


def rain_days(
    periods: Periods, calendars: Mapping[str, Calendar]
) -> tuple[NDArray[np.int64], NDArray[np.void]]:
    """Add sorted periods up into the rain days that they cover whole.

    Returns the place of each day's first period, and the days as `RUN_DAY`s.
    """
    place, day, day_s, end_s, seconds = _pieces(periods, calendars)
    if not len(place):
        return place, np.zeros(0, RUN_DAY)
    run = np.cumsum(periods.starts_a_run())[place]
    first = np.flatnonzero(np.append(True, (np.diff(run) != 0) | (day[1:] != day[:-1])))
    share = (seconds / (periods.end_s - periods.start_s)[place]).astype(np.float32)
    rain_mm = np.add.reduceat(periods.rain_mm[place] * share[:, None], first)
    members = np.isfinite(rain_mm).sum(axis=1)
    # A day needs most of the members that any of its periods has.
    most = np.maximum.reduceat(np.isfinite(periods.rain_mm).sum(axis=1)[place], first)
    whole = (np.add.reduceat(seconds, first) == day_s[first]) & (2 * members > most)
    days = _summarised(rain_mm[whole])
    days["available_s"] = np.maximum.reduceat(periods.available_s[place], first)[whole]
    first = first[whole]
    days["day"] = day[first]
    days["horizon_days"] = (end_s[first] - periods.run_s[place[first]]) / DAY_S
    return place[first], days


def run_days(periods: Periods, calendars: Mapping[str, Calendar]) -> RunDays:
    place, figures = rain_days(periods, calendars)
    ids, station = np.unique(periods.station[place].astype(str), return_inverse=True)
    return RunDays(ids.tolist(), station, periods.run_s[place], figures)


def signal(
    runs: RunDays, origins: Days, ids: Sequence[str], moments_s: Floats, leads: int
) -> Signal:
    """Return what was available at `moments_s`, which is [day, target], of the days ahead.

    This is the one guard that keeps a forecast from seeing a run of its future.
    """
    columns = {id_: column for column, id_ in enumerate(ids)}
    days = runs.figures["day"]
    column = np.array([columns.get(id_, -1) for id_ in runs.ids], np.int64)[runs.station]
    near = np.flatnonzero((column >= 0) & (days > origins[0]) & (days <= origins[-1] + leads))
    near = near[np.argsort(runs.run_s[near], kind="stable")]
    origin = days[near, None] - np.arange(1, leads + 1)
    row = origins.searchsorted(origin).clip(max=len(origins) - 1)
    seen = runs.figures["available_s"][near, None] <= moments_s[row, column[near, None]]
    which, ahead = np.nonzero(seen & (origins[row] == origin))
    shape = len(origins), len(ids), leads
    cell = np.ravel_multi_index((row[which, ahead], column[near[which]], ahead), shape)
    latest = np.full(np.prod(shape), -1)
    np.maximum.at(latest, cell, which)
    present = latest >= 0
    figures, run_s = np.zeros(len(latest), RUN_DAY), np.zeros(len(latest), np.int64)
    figures[present], run_s[present] = (
        a[near[latest[present]]] for a in (runs.figures, runs.run_s)
    )

    age_s = run_s[cell] - runs.run_s[near[which]]
    weight = 0.5 ** (age_s / _HALF_LIFE_S) * (age_s > 0)
    weights = np.bincount(cell, weight, len(latest))
    roots = np.bincount(cell, weight * runs.figures["root"][near[which]], len(latest))
    earlier = np.where(weights > 0, roots / np.maximum(weights, 1e-30), figures["root"])
    return Signal(present, run_s, figures, earlier).at(np.arange(len(latest)).reshape(shape))


def _pieces(periods: Periods, calendars: Mapping[str, Calendar]) -> tuple[NDArray[Any], ...]:
    """Cut periods at the ends of rain days.

    Returns each piece's period, its day, that day's length and end, and its own length.
    """
    distinct = {calendar: n for n, calendar in enumerate(set(calendars.values()))}
    numbers = {id_: distinct[calendar] for id_, calendar in calendars.items()}
    calendar_of = np.fromiter(map(numbers.__getitem__, periods.station.tolist()), np.int64)
    # A period touches at most three days: [period, day] and [period, edge].
    days, edges_s = np.zeros((len(periods), 3), "M8[D]"), np.zeros((len(periods), 4), np.int64)
    for calendar, number in distinct.items():
        if (its := calendar_of == number).any():
            firsts = rain_days_of(calendar, periods.start_s[its] + 1)
            dates, which = np.unique(firsts[:, None] + np.arange(-1, 3), return_inverse=True)
            days[its] = firsts[:, None] + np.arange(3)
            edges_s[its] = day_ends_s(calendar, dates)[which.reshape(-1, 4)]
    seconds = np.diff(edges_s.clip(periods.start_s[:, None], periods.end_s[:, None]))
    short = periods.end_s - periods.start_s <= LONGEST_PERIOD_S
    at = np.nonzero((seconds > 0) & short[:, None])
    return at[0], days[at], np.diff(edges_s)[at], edges_s[:, 1:][at], seconds[at]


def _summarised(rain_mm: NDArray[np.float32]) -> NDArray[np.void]:
    """Summarise [day, member] rain, in which some members may be missing."""
    days, members = np.zeros(len(rain_mm), RUN_DAY), np.isfinite(rain_mm).sum(axis=1)
    roots = np.sqrt(rain_mm)
    days["mean_mm"], days["root"] = np.nanmean(rain_mm, axis=1), np.nanmean(roots, axis=1)
    days["root_spread"] = np.nanstd(roots, axis=1)
    days["wet_share"] = (rain_mm >= CLASS_EDGES_MM[0]).sum(axis=1) / members
    days["heavy_share"] = (rain_mm >= CLASS_EDGES_MM[-1]).sum(axis=1) / members
    for count in np.unique(members).tolist():
        ordered = np.sort(rain_mm[members == count], axis=1)[:, :count]
        days["deciles_mm"][members == count] = np.quantile(ordered, DECILES, axis=1).T
    return days
