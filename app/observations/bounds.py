"""Values that cannot be true. `flags` has those that are only hard to believe.

The checks give a cause per value, keyed by its place in the readings.
"""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from app.science.distribution import Floats
from app.science.raindays import DAY, EARLIEST_DAY
from app.science.readings import Readings
from app.science.stations import Register
from app.science.variables import CODES, NAMES, RAIN, VARIABLES, Period

Causes = dict[int, str]

TRACE_LIMIT_MM = 0.5

_LOW, _HIGH = np.array([(v.low, v.high) for v in VARIABLES.values()]).T
_WHOLE = np.array([v.kind is not float for v in VARIABLES.values()])


def impossible(readings: Readings, register: Register, now: datetime) -> Causes:
    """Return the cause for each value that must not be stored, by its row."""
    causes = dict(_out_of_bounds(readings)) | dict(_out_of_time(readings, register, now))
    keys = readings.keys(readings.station_ids())
    sound = _without(np.arange(len(readings)), causes)
    causes |= _conflicts(readings, keys, sound)
    causes |= _contradictions(readings, keys, _without(sound, causes))
    for total, span in zip(*_pairs(readings, keys, RAIN, "rain_days"), strict=True):
        if span in causes:
            causes.setdefault(int(total), "the number of days that it covers is unknown")
    return causes


def _too_much_for_a_trace(trace: Floats, rain_mm: Floats) -> NDArray[np.bool_]:
    clash: NDArray[np.bool_] = (trace == 1) & (rain_mm > TRACE_LIMIT_MM)
    return clash


def _without(rows: NDArray[np.int64], causes: Causes) -> NDArray[np.int64]:
    return rows[~np.isin(rows, list(causes))]


def _out_of_bounds(readings: Readings) -> Iterator[tuple[int, str]]:
    value, code = readings.value, readings.variable
    for row in np.flatnonzero(_WHOLE[code] & (value > np.floor(value))).tolist():
        yield row, f"{value[row]:g} is not a whole number"
    for row in np.flatnonzero((value < _LOW[code]) | (value > _HIGH[code])).tolist():
        yield row, f"{value[row]:g} is outside {_LOW[code[row]]:g} to {_HIGH[code[row]]:g}"


def _out_of_time(
    readings: Readings, register: Register, now: datetime
) -> Iterator[tuple[int, str]]:
    for row in np.flatnonzero(readings.day < np.datetime64(EARLIEST_DAY)).tolist():
        yield row, f"{readings.day[row]} is before {EARLIEST_DAY}"

    # No station's last finished day lies further back than this, whatever its time zone.
    recent = readings.day > np.datetime64(now.date() - 3 * DAY)
    for row in np.flatnonzero(recent).tolist():
        calendar, day = register.find(readings.station[row]).calendar, readings.day[row].item()
        period, ended = VARIABLES[NAMES[readings.variable[row]]].period, calendar.last_rain_day(now)
        if day > (calendar.today(now) if period is Period.CALENDAR_DAY else ended + DAY):
            yield row, f"the date {day} is in the future at this station"
        elif period in (Period.RAIN_DAY, Period.READING) and day > ended:
            end = calendar.local(calendar.rain_day_end(day)).isoformat()
            advice = "; until then use rain_so_far_mm" * (period is Period.RAIN_DAY)
            yield row, f"rain day {day} ends in the future, at {end}{advice}"


def _conflicts(readings: Readings, keys: NDArray[np.int64], rows: NDArray[np.int64]) -> Causes:
    """Find every copy of a value that is given twice and differs: neither can be preferred."""
    rows = rows[np.argsort(keys[rows], kind="stable")]
    key, value = keys[rows], np.nan_to_num(readings.value[rows], nan=np.inf)
    clashing = key[1:][(key[1:] == key[:-1]) & (value[1:] != value[:-1])]
    return {
        row: f"{readings.station[row]} has different values for {readings.day[row]}"
        for row in rows[np.isin(key, clashing)].tolist()
    }


def _contradictions(readings: Readings, keys: NDArray[np.int64], rows: NDArray[np.int64]) -> Causes:
    rules = (
        ("temp_min_c", "temp_max_c", np.greater, "temp_min_c is above temp_max_c"),
        ("trace", RAIN, _too_much_for_a_trace, f"a trace cannot be over {TRACE_LIMIT_MM} mm"),
    )
    sound = readings[rows]
    causes: Causes = {}
    for one, other, clash, cause in rules:
        pairs = rows[np.array(_pairs(sound, keys[rows], one, other))]
        clashing = pairs[:, clash(*readings.value[pairs])]
        causes |= dict.fromkeys(clashing.ravel().tolist(), cause)
    return causes


def _pairs(
    readings: Readings, keys: NDArray[np.int64], one: str, other: str
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the rows of two variables' values on the days that have both."""
    ones, others = (np.flatnonzero(readings.variable == CODES[name]) for name in (one, other))
    if not len(ones) or not len(others):
        return ones[:0], others[:0]
    others = others[np.argsort(keys[others])]
    wanted = keys[ones] - CODES[one] + CODES[other]
    match = others[np.searchsorted(keys[others], wanted).clip(max=len(others) - 1)]
    found = keys[match] == wanted
    return ones[found], match[found]
