"""Runs as they were given, and the checks that all of them must pass."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np

from app.errors import InvalidError
from app.science.loggers import DAY_S, HOUR_S
from app.science.runs import Periods, Seconds
from app.science.variables import RAIN, VARIABLES

MAX_MEMBERS = 200
LONGEST_RUN_DAYS = 50

# Stands for an `available_at` that was left out.
UNSTATED_S = np.iinfo(np.int64).min

# A run that comes within the first counts from its arrival, and an older one from the second.
FRESH_S, USUAL_DELAY_S = 2 * DAY_S, 9 * HOUR_S

# Packing and differences leave amounts this far below zero.
ROUNDING_MM = 0.5

_MODEL = re.compile(r"[a-z0-9][a-z0-9_.-]{0,39}")
_EARLIEST_S = datetime(1940, 1, 1, tzinfo=UTC).timestamp()


@dataclass
class Given:
    """Runs by model, sorted and checked, with what the sender should know of them."""

    runs: dict[str, Periods] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    from_grids: bool = False  # so an amount from a run's start may follow on from stored ones


def model_name(text: object) -> str:
    if not isinstance(text, str) or not _MODEL.fullmatch(name := text.strip().lower()):
        raise InvalidError(f"{text!r:.60} is no model's name, such as ecmwf-ifs")
    return name


def spelled(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%dT%H:%MZ}"


def checked(periods: Periods, now: datetime, label: Callable[[int], str] | None = None) -> Periods:
    """Return sound periods in order, without repeats or empty ones. `label` names a row."""
    label = label or partial(_station_and_span, periods)
    run_s, start_s, end_s = periods.run_s, periods.start_s, periods.end_s
    stated = periods.available_s != UNSTATED_S
    # A period may be as wet as the wettest day, for each day that it touches.
    most_mm = VARIABLES[RAIN].high * np.ceil((end_s - start_s) / DAY_S)[:, None]
    faults: Iterable[tuple[Any, str]] = (
        (end_s <= start_s, "valid_to is not after valid_from"),
        (start_s < run_s, "valid_from is before the run"),
        (
            end_s > run_s + LONGEST_RUN_DAYS * DAY_S,
            f"valid_to is {LONGEST_RUN_DAYS} days past the run",
        ),
        (
            (run_s > now.timestamp()) | (run_s < _EARLIEST_S),
            "the run is in the future, or before 1940",
        ),
        (stated & (periods.available_s < run_s), "available_at is before the run"),
        ((periods.rain_mm < -ROUNDING_MM).any(axis=1), "its rain is negative"),
        ((periods.rain_mm > most_mm).any(axis=1), "its rain is past any record; is it in mm?"),
    )
    for wrong, cause in faults:
        for row in np.flatnonzero(wrong).tolist():
            raise InvalidError(f"{label(row)}: {cause}")
    order = periods.order()
    order = order[~np.isnan(periods.rain_mm[order]).all(axis=1)]
    periods = replace(periods[order], rain_mm=np.maximum(periods.rain_mm[order], 0))
    overlapping = ~periods.starts_a_run()
    overlapping[1:] &= periods.start_s[1:] < periods.end_s[:-1]
    rows = np.flatnonzero(overlapping)
    this, last = periods[rows], periods[rows - 1]
    same = (this.start_s == last.start_s) & (this.end_s == last.end_s)
    same &= np.isclose(this.rain_mm, last.rain_mm, 0, 0, equal_nan=True).all(axis=1)
    for row in rows[~same].tolist():
        raise InvalidError(
            f"{label(order[row])}: its period overlaps that of {label(order[row - 1])}. "
            "Give each period's own rain, and no running total"
        )
    return periods[~overlapping]


def _station_and_span(periods: Periods, row: int) -> str:
    return (
        f"{periods.station[row]}, {spelled(periods.start_s[row])} to {spelled(periods.end_s[row])}"
    )


def with_availability(periods: Periods, now: datetime) -> Periods:
    """Fill in each `available_s` that was left out."""
    fresh = now.timestamp() - periods.run_s <= FRESH_S
    usual_s: Seconds = np.where(fresh, int(now.timestamp()), periods.run_s + USUAL_DELAY_S)
    stated = periods.available_s != UNSTATED_S
    return replace(periods, available_s=np.where(stated, periods.available_s, usual_s))
