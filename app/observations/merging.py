"""What becomes of given values where others are stored already."""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum, StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.observations.bounds import TRACE_LIMIT_MM
from app.science.distribution import Floats
from app.science.reader import is_model_output
from app.science.readings import Readings, station_days
from app.science.screening import Mask
from app.science.variables import CODES, RAIN, VARIABLES, Period

# A day's amount, its trace and the days that it covers are one statement.
_STATEMENT = np.array(
    [CODES[RAIN if v.period is Period.RAIN_DAY else name] for name, v in VARIABLES.items()], np.int8
)
_QUALIFIERS = [CODES[name] for name in ("trace", "rained", "rain_days")]


class Provenance(StrEnum):
    """Where values come from, the worst first."""

    MODEL = "model"
    RELAY = "relay"  # a gauge's reading as another service passed it on, rounded or by another day
    GAUGE = "gauge"

    @property
    def rank(self) -> int:
        return list(Provenance).index(self)


class Outcome(IntEnum):
    """What storing a value did. A day or a line takes the highest of its values' outcomes."""

    UNCHANGED = 0
    KEPT = 1  # the stored value stays
    STORED = 2
    CORRECTED = 3


class Merge(NamedTuple):
    """The result of a merge, in arrays with an item for each given value."""

    outcome: NDArray[np.int8]
    before: Floats
    inserts: Mask
    updates: Mask
    cleared: Readings  # stored values that the given ones make missing
    cleared_by: NDArray[np.int64]  # for each of those, a given value of its day


def statement_keys(readings: Readings, ids: Sequence[str]) -> NDArray[np.int64]:
    """Return keys that are the same for all that one day says of its rain."""
    return replace(readings, variable=_STATEMENT[readings.variable]).keys(ids)


def speaks_of(given: Readings, others: Readings) -> Mask:
    """Say, by given value, whether one of the others is of the same statement."""
    if not len(others):
        return np.zeros(len(given), bool)
    ids = given.station_ids()
    return _among(statement_keys(given, ids), statement_keys(others, ids))


def merge(
    given: Readings, stored: Readings, yielding: Mask | None = None, *, gaps: bool = False
) -> Merge:
    """Merge sorted, distinct values into the stored ones. Those `yielding` replace nothing.

    With `gaps`, a missing value is a file's blank, which erases only a gauge's zero.
    """
    ids = given.station_ids()
    keys, old = given.keys(ids), stored.keys(ids)
    days, old_days = station_days(keys), station_days(old)
    _, ours, theirs = np.intersect1d(keys, old, True, return_indices=True)
    is_stored, before = np.zeros(len(given), bool), np.full(len(given), np.nan)
    is_stored[ours], before[ours] = True, stored.value[theirs]

    # A day holds readings or model output, never both.
    modelled, stand_in = is_model_output(given), is_model_output(stored)
    present = ~np.isnan(stored.value)
    idle = np.isnan(given.value) & gaps
    if idle.any():
        marked = stand_in | ((stored.variable == CODES["trace"]) & (stored.value == 1))
        idle &= (before != 0) | _among(days, old_days[marked])
    ousted = stand_in & present & _among(old_days, days[~modelled & ~idle])
    replacing = _among(days, old_days[ousted])
    differs = ~np.isclose(given.value, before, 0, 0, equal_nan=True) | (replacing & is_stored)
    kept = modelled & _among(days, old_days[present & ~stand_in])
    if yielding is not None:
        kept |= differs & ~replacing & yielding & ~idle
    differs &= ~kept & ~idle

    contradicted = _contradicted(given[~kept & ~idle], stored[~ousted], ids)
    cleared = Readings.join([stored[ousted & ~_among(old, keys)], contradicted])
    cleared.value[:] = np.nan
    cleared_by = np.searchsorted(days, station_days(cleared.keys(ids)))
    outcome = np.select(
        [differs & is_stored, differs, kept], [Outcome.CORRECTED, Outcome.STORED, Outcome.KEPT]
    ).astype(np.int8)
    outcome[cleared_by] = np.where(kept[cleared_by], Outcome.KEPT, Outcome.CORRECTED)
    return Merge(outcome, before, differs & ~is_stored, differs & is_stored, cleared, cleared_by)


def _contradicted(given: Readings, stored: Readings, ids: Sequence[str]) -> Readings:
    """Return the stored parts of a day's rain that a new word on that rain makes false."""
    if not any(np.isin(each.variable, _QUALIFIERS).any() for each in (given, stored)):
        return stored[:0]
    given, stored = (each[_STATEMENT[each.variable] == CODES[RAIN]] for each in (given, stored))
    new_days, old_days = (station_days(each.keys(ids)) for each in (given, stored))
    days = np.union1d(new_days, old_days)
    at_new = given.variable, days.searchsorted(new_days)
    at_old = stored.variable, days.searchsorted(old_days)
    # Each is [variable, day].
    new, old = np.full((2, max(_QUALIFIERS) + 1, len(days)), np.nan)
    mentioned, false = np.zeros((2, *new.shape), bool)
    new[at_new], old[at_old], mentioned[at_new] = given.value, stored.value, True
    rain, (trace, rained, span) = CODES[RAIN], _QUALIFIERS

    has_amount = ~np.isnan(new[rain]) & (new[rain] != old[rain])
    has_amount |= (new[trace] == 1) & (old[trace] != 1)
    erased = mentioned[rain] & np.isnan(new[rain])
    is_trace = np.where(mentioned[trace], new[trace], old[trace]) == 1
    false[trace] = (old[trace] == 1) & (new[rain] > TRACE_LIMIT_MM)
    false[rain] = (new[trace] == 1) & (old[rain] > TRACE_LIMIT_MM)
    false[rain] |= (new[rained] == 1) & (old[rain] == 0) & ~is_trace
    false[rained] = (old[rained] == 1) & has_amount
    # Taken as the old total's, a day's heavy rain would raise no alert.
    false[span] = (old[span] > 1) & ~np.isnan(old[rain]) & (has_amount | erased)
    return stored[(false & ~mentioned)[at_old]]


def _among(keys: NDArray[np.int64], others: NDArray[np.int64]) -> Mask:
    return np.isin(keys, others) if len(others) else np.zeros(len(keys), bool)
