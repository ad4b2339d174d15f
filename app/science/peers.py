"""Comparing a gauge's reports with those of its nearest neighbours."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from numpy.typing import NDArray

from app.science.nearest import NearestStations, Read, Values, reading
from app.science.stations import EARTH_RADIUS_KM, Places, Station, in_parts, positions

PEERS = 5
PEER_KM = 150.0

# Peers bear out a rare value by reaching this share of it.
BORNE_OUT = 1 / 3

# Gauges read further apart than this measure different storms under one date.
_PEER_HOURS = 6

DATING_DAYS = 120

# How many days before a day its dating looks: two that may be unread, and the peers' day before.
DATING_MEMORY_DAYS = DATING_DAYS + 3

# A wrong date must fit this many standard errors better, and leave this share of the error.
_DATING_SIGMAS = 2.5
_DATING_SHARE = 0.85

_STATIONS_AT_ONCE = 500


class Peers:
    """Each station's peers: on each day, the nearest few that reported.

    So a silent neighbour does not hide the next one.
    """

    def __init__(self, stations: Sequence[Station]) -> None:
        calendars = [station.calendar for station in stations]
        end = {each: each.rain_day_end(date(2020, 1, 1)).timestamp() for each in set(calendars)}
        ends = np.array([end[calendar] for calendar in calendars])

        def read_together(places: Places, others: Places) -> NDArray[np.bool_]:
            together: NDArray[np.bool_] = (
                np.abs(ends[places, None] - ends[others]) <= _PEER_HOURS * 3600
            )
            return together

        self._everyone = np.arange(len(stations))
        self._nearest = NearestStations(
            positions(stations), read_together, PEER_KM / EARTH_RADIUS_KM
        )

    def values(self, read: Read, places: Places) -> Values:
        """Return the peers' values as [day, place, peer], with NaN past the last."""
        return self._nearest.reporting(read, places, PEERS)[0]

    def spread(self, read: Read, places: Places) -> tuple[Values, Values, Values]:
        """Return the peers' lowest, median and highest as [day, place]; NaN with fewer than two."""
        return _spread(self.values(read, places))

    def misdating(self, rain_mm: Values) -> NDArray[np.int8]:
        """Return `misdating_at` for every station, from [day, station] rain."""
        parts = in_parts(self._everyone, _STATIONS_AT_ONCE)
        return np.concatenate([self.misdating_at(reading(rain_mm), part) for part in parts], axis=1)

    def misdating_at(self, rain_mm: Read, places: Places) -> NDArray[np.int8]:
        """Return 1 where a gauge dates its rain a day late and -1 a day early, as [day, place].

        A day is judged on the `DATING_DAYS` before it, by which of its peers' days they fit.
        """
        root, peers = np.sqrt(rain_mm(slice(None), places)), np.sqrt(self.values(rain_mm, places))
        low, median, high = _spread(peers)
        # One misdated peer of two would drag their median along, so there the nearer one counts.
        pair = (~np.isnan(peers)).sum(axis=-1) == 2
        theirs = np.pad(
            np.where(pair, [low, high], median), [(0, 0), (1, 1), (0, 0)], constant_values=np.nan
        )
        before, same, after = (
            np.abs(root - theirs[:, start : start + len(root)]).min(axis=0) for start in range(3)
        )
        shift = np.zeros(same.shape, np.int8)
        for days, other in ((1, before), (-1, after)):
            gain = same - other
            total, squares, error = (_recent_sum(x) for x in (gain, gain**2, same + 0 * gain))
            clear = total > _DATING_SIGMAS * np.sqrt(np.abs(squares))
            shift[clear & (total > np.maximum((1 - _DATING_SHARE) * error, 1))] = days
        return shift


def _spread(peers: Values) -> tuple[Values, Values, Values]:
    found = np.sort(peers)
    count = (~np.isnan(found)).sum(axis=-1, keepdims=True)
    ranks = np.concatenate([0 * count, (count - 1) // 2, count // 2, count - 1], axis=-1)
    low, below, above, high = np.moveaxis(
        np.where(count >= 2, np.take_along_axis(found, ranks, axis=-1), np.nan), -1, 0
    )
    return low, (below + above) / 2, high


def _recent_sum(daily: Values) -> NDArray[np.float64]:
    """Return each day's sum over the `DATING_DAYS` that end two days before it.

    They end there so that even the peers' next day had been read.
    """
    padded = np.pad(np.nan_to_num(daily), [(DATING_DAYS + 2, 0), (0, 0)])
    total = np.cumsum(padded, axis=0, dtype=np.float64)
    return total[DATING_DAYS:-2] - total[: -DATING_DAYS - 2]
