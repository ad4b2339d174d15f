"""Finding the rain of a weekly day off, folded into the next day's."""

from datetime import date

import numpy as np

from app.quality.flags import Finding, Flag, as_flags
from app.science.reader import RecordReader
from app.science.screening import WET_MM, Mask

WEEK = 7

# A weekday is a day off if it was blank in so many weeks running, while the next was reported.
BLANK_WEEKS = 5
# Or if in a year it had no rain, while the other weekdays had this many wet days each.
WET_DAYS_EACH = 14
_YEAR_WEEKS = 52


def folded_flags(reader: RecordReader, first: date) -> list[Flag]:
    """Flag rain on the day after a weekly day off, which holds both days' rain.

    The reader starts a year before `first`.
    """
    rain, start = reader.observed(rejected=True).rain, (first - reader.grid.first).days
    folded = np.zeros(rain.shape, bool)
    suspect = (rain[start:] >= WET_MM) & ~(rain[start - 1 : -1] > 0)
    if len(columns := np.flatnonzero(suspect.any(axis=0))):
        its = rain[:, columns]
        after_blank = ~np.isnan(its) & np.isnan(np.roll(its, 1, axis=0))
        # A gauge that is only read weekly, or in storms, is mostly blank, and folds nothing.
        mostly_read = sum(np.roll(~np.isnan(its), n, axis=0) for n in range(WEEK)) >= WEEK - 3
        blank = _by_weekday(after_blank & mostly_read, BLANK_WEEKS) == BLANK_WEEKS
        wet = _by_weekday(its > 0, _YEAR_WEEKS)
        others = sum(np.roll(wet, n, axis=0) for n in range(2, WEEK + 1)) / (WEEK - 1)
        zeroed = (np.roll(wet, 1, axis=0) == 0) & (others >= WET_DAYS_EACH)
        folded[start:, columns] = suspect[:, columns] & (blank | zeroed)[start:]
    cause = "the day before is blank or dry every week, so this may be the rain of both"
    return as_flags([Finding("folded", 0, folded, cause)], reader) if folded.any() else []


def _by_weekday(marked: Mask, weeks: int) -> np.ndarray:
    """Count the marks on each day's weekday, in that day's week and the weeks before it."""
    padded = np.pad(marked, [(WEEK * weeks, -len(marked) % WEEK), (0, 0)])
    so_far = np.cumsum(padded.reshape(-1, WEEK, marked.shape[1]), axis=0)
    return (so_far[weeks:] - so_far[:-weeks]).reshape(-1, marked.shape[1])[: len(marked)]
