"""What becomes of given values where others are stored already."""

from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.core.distribution import Floats
from app.core.quality import displaced
from app.core.readings import Readings, station_days
from app.core.screening import Mask
from app.core.variables import CODES, MODELLED, RAIN, VARIABLES, Period

# A day's amount, its trace and the days that it covers are one statement.
_STATEMENT = np.array(
    [CODES[RAIN if v.period is Period.RAIN_DAY else name] for name, v in VARIABLES.items()], np.int8
)


class Outcome(IntEnum):
    """A day's or a line's is the highest of its values'."""

    UNCHANGED = 0
    KEPT = 1  # the stored value stays
    STORED = 2
    CORRECTED = 3


class Merge(NamedTuple):
    """Arrays are by given value."""

    outcome: NDArray[np.int8]
    before: Floats
    inserts: Mask
    updates: Mask
    cleared: Readings  # stored values that the given ones make missing
    cleared_by: NDArray[np.int64]  # for each of those, a given value of its day


def merge(given: Readings, stored: Readings, protected: Readings, claimed: Readings) -> Merge:
    """`given` is sorted, with no repeats. `protected` and `claimed` are among `stored`.

    A protected value is not replaced. A claimed one is written again even if it is the same,
    so that it outlasts the undoing of its import.
    """
    ids = given.station_ids()
    keys, old = given.keys(ids), stored.keys(ids)
    days, old_days = station_days(keys), station_days(old)
    _, ours, theirs = np.intersect1d(keys, old, True, return_indices=True)
    held, before = np.zeros(len(given), bool), np.full(len(given), np.nan)
    held[ours], before[ours] = True, stored.value[theirs]

    # A day holds readings or model output, never both.
    modelled, present = _among(days, days[_marks(given)]), ~np.isnan(stored.value)
    stand_in = _among(old_days, old_days[_marks(stored)])
    ousted = stand_in & present & _among(old_days, days[~modelled])
    replacing = _among(days, old_days[ousted])
    differs = ~np.isclose(given.value, before, 0, 0, equal_nan=True) | (replacing & held)
    kept = modelled & _among(days, old_days[present & ~stand_in])
    if len(protected):
        statements = (replace(r, variable=_STATEMENT[r.variable]) for r in (given, protected))
        kept |= differs & ~replacing & _among(*(each.keys(ids) for each in statements))
    differs &= ~kept
    # The mark goes with the newest model output, or undoing the older would unmark it.
    renewed = _marks(given) & _among(days, days[differs])
    written = differs | (~kept & (renewed | _among(keys, claimed.keys(ids))))

    cleared = stored[ousted & ~_among(old, keys)]
    if any((each.variable == CODES["trace"]).any() for each in (given, stored)):
        cleared = Readings.join([cleared, displaced(given[~kept], stored[~ousted])])
    cleared.value[:] = np.nan
    cleared_by = np.searchsorted(days, station_days(cleared.keys(ids)))
    outcome = np.select(
        [differs & held, differs, kept], [Outcome.CORRECTED, Outcome.STORED, Outcome.KEPT]
    ).astype(np.int8)
    outcome[cleared_by] = np.where(kept[cleared_by], Outcome.KEPT, Outcome.CORRECTED)
    return Merge(outcome, before, written & ~held, written & held, cleared, cleared_by)


def _marks(readings: Readings) -> Mask:
    marks: Mask = (readings.variable == CODES[MODELLED]) & (readings.value == 1)
    return marks


def _among(keys: NDArray[np.int64], others: NDArray[np.int64]) -> Mask:
    return np.isin(keys, others) if len(others) else np.zeros(len(keys), bool)
