"""The checks that need no normals, and so hold at any station: extremes and contradictions."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from app.quality.flags import Finding, Flag, as_flags
from app.science.nearest import Read, Values
from app.science.network import Places
from app.science.peers import BORNE_OUT, Peers
from app.science.reader import RecordReader
from app.science.variables import SO_FAR

# In any season, so much may be a slip of the decimal point. docs/quality.md says how it was chosen.
EXTREME_RAIN_MM = 250.0

# A longer total is no storm's, and lies in no alert's window.
LONGEST_CHECKED_TOTAL = timedelta(days=10)

# Rain so far may pass its day's total by this, as one of them may have been rounded.
_ROUNDING_MM = 1.0


def plain_flags(reader: RecordReader, peers: Peers, places: Places, first: date) -> list[Flag]:
    """Return the flags for extremes and contradictions, from `first` on.

    The reader must start `LONGEST_CHECKED_TOTAL` before that.
    """
    start = max((first - LONGEST_CHECKED_TOTAL - reader.grid.first).days, 0)
    reader = replace(reader, grid=reader.grid.from_row(start))
    own = reader.at(places)
    findings = *_extremes(reader, own, peers, places), *_contradictions(own)
    return [flag for flag in as_flags(findings, own) if flag.date >= first]


def contradiction_flags(reader: RecordReader, first: date) -> list[Flag]:
    return [flag for flag in as_flags(_contradictions(reader), reader) if flag.date >= first]


def _extremes(
    reader: RecordReader, own: RecordReader, peers: Peers, places: Places
) -> Iterator[Finding]:
    rain, spans = own.amounts(rejected=True).rain, own.spans
    extreme = (rain >= EXTREME_RAIN_MM) & (spans <= LONGEST_CHECKED_TOTAL.days)
    if not extreme.any():
        return
    highest = np.full(rain.shape, np.nan)
    for row, column in np.argwhere(extreme).tolist():
        covered = slice(max(row + 1 - int(spans[row, column]), 0), row + 1)
        highest[row, column] = peers.spread(_total(reader, covered), places[[column]])[2].item()
    alone = extreme & np.isnan(highest)
    yield Finding("range", 0, alone, "extreme, with no neighbours to bear it out")
    apart = extreme & (highest < BORNE_OUT * rain)
    yield Finding("neighbours", 0, apart, "far above every neighbour's")


def _total(reader: RecordReader, covered: slice) -> Read:
    """Return a `Read` whose one row is the rain of these days together."""

    def read(_: slice, places: Places) -> Values:
        rain = reader.at(places, covered).observed().rain
        return np.where(np.isnan(rain).all(axis=0), np.nan, np.nansum(rain, axis=0))[None]

    return read


def _contradictions(reader: RecordReader) -> Iterator[Finding]:
    """Find the values that contradict another value at the same station.

    Each is compared only with values that are not rejected, so rejecting one clears the other.
    """
    names = list(reader.grid.variables)
    given, standing = reader.amounts(rejected=True).values, reader.amounts().values
    if {"temp_min_c", "temp_max_c"} <= set(names):
        low, high = names.index("temp_min_c"), names.index("temp_max_c")
        cause = "the minimum is above the maximum"
        yield Finding("contradiction", low, given[low] > standing[high], cause)
        yield Finding("contradiction", high, standing[low] > given[high], cause)
    rain = given[0]
    dry = (rain == 0) & reader.rained & ~reader.trace
    yield Finding("contradiction", 0, dry, "no rain, on a day when it rained")
    if SO_FAR in names:
        short = rain + _ROUNDING_MM < standing[names.index(SO_FAR)]
        yield Finding("contradiction", 0, short, "less than the rain so far of its day")
    row, column = np.nonzero(reader.spans > 1)
    if len(row):
        daily = np.pad(np.nan_to_num(reader.observed().rain), [(1, 0), (0, 0)])
        before = np.cumsum(daily, axis=0, dtype=np.float64)
        start = np.maximum(row + 1 - reader.spans[row, column].astype(np.int64), 0)
        short = np.zeros(rain.shape, bool)
        short[row, column] = rain[row, column] + 1e-3 < before[row, column] - before[start, column]
        yield Finding("contradiction", 0, short, "a total that is less than its own days' readings")
