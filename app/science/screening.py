"""Which suspect values a model may see. The record itself is never changed."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from app.science.peers import DATING_DAYS, Peers
from app.science.raindays import YEAR_DAYS
from app.science.readings import Readings
from app.science.record import Record
from app.science.repeats import Lags, repeats, whole_runs

Verdict = Literal["accepted", "rejected"]
Mask = NDArray[np.bool_]

WET_MM = 1.0


@dataclass(frozen=True)
class Verdicts:
    """Values that reviewers have judged. A verdict lapses when its value is corrected."""

    accepted: Readings
    rejected: Readings

    @classmethod
    def none(cls) -> Self:
        return cls(Readings.from_rows([]), Readings.from_rows([]))


def withheld(record: Record, lags: Lags, verdicts: Verdicts) -> Mask:
    """Mark the values that models may not see: rejected ones, and repeats not yet accepted.

    Reported rain counts until a person rejects it: dropping it could silence a warning.
    """
    doubted = lags > 0
    doubted[0] &= record.rain < WET_MM
    return (doubted & ~record.holds(verdicts.accepted)) | record.holds(verdicts.rejected)


def without(record: Record, *masks: Mask) -> Record:
    hidden = reduce(np.logical_or, masks)
    return replace(record, values=np.where(hidden, np.float32(np.nan), record.values))


def for_hindcast(record: Record, peers: Peers, verdicts: Verdicts) -> Record:
    """Return the record as a live service would have used it.

    It could not have had rain that is dated early.
    """
    mask = withheld(record, repeats(record), verdicts)
    mask[0] |= (peers.misdating(record.rain) < 0) & ~record.holds(verdicts.accepted)[0]
    return without(record, mask)


def faults_in_hindsight(record: Record, peers: Peers) -> dict[str, Mask]:
    """Return masks of the values that training leaves out, by check.

    Training has no reviewer, and can see each fault's start.
    """
    lags, shift = repeats(record), peers.misdating(record.rain)
    stuck = whole_runs(record, lags * (lags == 1))
    faults = {"stuck": stuck, "copied": whole_runs(record, lags * (lags > 1)) & ~stuck}
    for name, days in (("dated_early", -1), ("dated_late", 1)):
        found = shift == days
        # A dry season shows nothing, so a fault seen on both sides of it ran through it.
        between = _coming(found, YEAR_DAYS) & _coming(found[::-1], YEAR_DAYS)[::-1]
        faults[name] = np.zeros(lags.shape, bool)
        faults[name][0] = (_coming(found, DATING_DAYS) | between) & ~np.isnan(record.rain)
    return faults


def _coming(marks: Mask, days: int) -> Mask:
    """Say for each day whether a mark lies in the `days` days that start with it."""
    before = np.cumsum(np.pad(marks, [(1, days - 1), (0, 0)]), axis=0)
    coming: Mask = before[days:] > before[:-days]
    return coming
