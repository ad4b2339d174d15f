"""Values that repeat a station's earlier ones: stuck sensors and copied runs.

A day is judged on that day and earlier ones alone, so no forecast learns of its future here.
"""

from datetime import timedelta

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from app.science.record import Record
from app.science.variables import RAIN

Lags = NDArray[np.int16]

STUCK_DAYS = 7
COPY_DAYS = 14
FURTHEST_COPY_DAYS = 366

# How far back the judging of a day looks.
MEMORY = timedelta(days=FURTHEST_COPY_DAYS + COPY_DAYS)

# Dry days repeat by nature, so a copy needs this many changes to an amount that tells.
_LEAST_CHANGES = 5
_LEAST_RAIN_MM = 1.0  # below this, dew gives the same few tenths for days
_TOO_COARSE = ("cloud_okta", "cloud_at_reading_okta", "visibility_km")

_MIXERS = np.random.default_rng(0).integers(2**63, size=COPY_DAYS, dtype=np.uint64)
_STATIONS_AT_ONCE = 100  # so that the working arrays stay in the processor's cache
_ROW_BITS = 17  # holds every day since 1800


def repeats(record: Record) -> Lags:
    """Return how many days back each value's run was first seen: 1 if stuck, 0 if it is new."""
    if (count := len(record.station_ids)) > _STATIONS_AT_ONCE:
        parts = np.array_split(np.arange(count), -(-count // _STATIONS_AT_ONCE))
        return np.concatenate([repeats(record.at(part)) for part in parts], axis=-1)
    lags = np.zeros(record.values.shape, np.int16)
    for layer, (name, values) in enumerate(zip(record.variables, record.values, strict=True)):
        telling = values >= _LEAST_RAIN_MM if name == RAIN else np.abs(values) > 0
        if name in _TOO_COARSE or len(values) < 2 or not telling.any():
            continue
        same = np.zeros(values.shape, bool)
        same[1:] = values[1:] == values[:-1]
        if len(values) > COPY_DAYS:
            whole = _count(np.isnan(values), COPY_DAYS) == 0
            varied = _count(telling & ~same, COPY_DAYS - 1) >= _LEAST_CHANGES
            lags[layer] = _since_last_seen(values) * (whole & varied)
        lags[layer][_count(same & telling, STUCK_DAYS - 1) == STUCK_DAYS - 1] = 1
    return lags


def whole_runs(record: Record, lags: Lags) -> NDArray[np.bool_]:
    """Mark each repeated run in full, with hindsight: from its start, and through dry spells."""
    runs = np.zeros(lags.shape, bool)
    layers, _, places = np.nonzero(lags)
    for layer, place, lag in np.unique([layers, places, lags[lags > 0]], axis=1).T:
        values = record.values[layer, :, place]
        same = values[lag:] == values[:-lag]
        run = np.cumsum(~same)
        runs[layer, lag:, place] |= same & np.isin(run, run[lags[layer, lag:, place] == lag])
    return runs


def _count(marks: NDArray[np.bool_], days: int) -> NDArray[np.int32]:
    """Count the marks in the window of `days` that ends on each day."""
    total = np.cumsum(marks, axis=0, dtype=np.int32)
    total[days:] -= total[:-days].copy()
    return total


def _since_last_seen(values: NDArray[np.float32]) -> Lags:
    """Return the days since the same `COPY_DAYS` values last came in a row, or 0."""
    bits = (values.T + np.float32(0)).view(np.uint32).astype(np.uint64)  # the sum drops -0
    hashes = sliding_window_view(bits ^ (bits >> 16), COPY_DAYS, axis=1) @ _MIXERS
    # With its row in the low bits, a window sorts just after its last appearance.
    rows = np.arange(COPY_DAYS - 1, len(values), dtype=np.uint64)
    keys = np.sort(hashes >> _ROW_BITS << _ROW_BITS | rows, axis=1)
    apart = np.diff(keys, axis=1)
    place, entry = np.nonzero(apart <= FURTHEST_COPY_DAYS)
    lags = np.zeros(values.shape, np.int16)
    lags[keys[place, entry + 1] % (1 << _ROW_BITS), place] = apart[place, entry]
    return lags
