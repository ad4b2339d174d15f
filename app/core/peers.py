"""Holding a gauge's reports against those of its nearest neighbours."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from numpy.typing import NDArray

from app.core.stations import Station, distances_km

Values = NDArray[np.floating]
_Places = NDArray[np.int64] | slice
_EVERYONE = slice(None)

PEERS = 5
PEER_KM = 150.0

# Peers bear out a rare value by reaching this share of it.
BORNE_OUT = 1 / 3

# Gauges read further apart than this measure different storms under one date.
_PEER_HOURS = 6

DATING_DAYS = 120

# A wrong date must fit this many standard errors better, and leave this share of the error.
_DATING_SIGMAS = 2.5
_DATING_SHARE = 0.85


class Peers:
    """On each day, a station's peers are the nearest few that reported, so silence hides none."""

    def __init__(self, stations: Sequence[Station]) -> None:
        distance = distances_km(stations, stations)
        ends = np.array([s.calendar.rain_day_end(date(2020, 1, 1)).timestamp() for s in stations])
        distance[np.abs(ends[:, None] - ends) > _PEER_HOURS * 3600] = np.inf
        np.fill_diagonal(distance, np.inf)
        most = (distance <= PEER_KM).sum(axis=1).max(initial=0)
        self._nearest = np.argsort(distance, axis=1, kind="stable")[:, :most].astype(np.int32)
        self._near = np.take_along_axis(distance, self._nearest, axis=1) <= PEER_KM

    def values(self, values: Values, places: _Places) -> Values:
        """Return the peers' values as [day, place, peer], with NaN past the last."""
        reported = ~np.isnan(values)
        usable = self._near[places] & np.asarray(reported.any(axis=0))[self._nearest[places]]
        usable_first = np.argsort(~usable, axis=1, kind="stable")
        others = np.take_along_axis(self._nearest[places], usable_first, axis=1)
        available = usable.sum(axis=1)
        found = np.full((len(values), len(others), PEERS), np.nan, values.dtype)
        # Go outwards, with the days and places that still lack peers.
        day, place = np.nonzero(reported.any(axis=1, keepdims=True) & (available > 0))
        count, rank = np.zeros(len(day), np.int64), 0
        while len(day):
            found[day, place, count] = theirs = values[day, others[place, rank]]
            count, rank = count + ~np.isnan(theirs), rank + 1
            if not (lacking := (count < PEERS) & (available[place] > rank)).all():
                day, place, count = day[lacking], place[lacking], count[lacking]
        return found

    def spread(self, values: Values, places: _Places) -> tuple[Values, Values, Values]:
        """The peers' lowest, median and highest, as [day, place]. NaN with fewer than two."""
        return _spread(self.values(values, places))

    def misdating(self, rain_mm: Values, places: _Places = _EVERYONE) -> NDArray[np.int8]:
        """1 where a gauge dates its rain a day late, -1 where a day early, as [day, place].

        A day is judged on the `DATING_DAYS` before it, by which of its peers' days they fit.
        """
        root = np.sqrt(rain_mm)
        low, median, high = _spread(peers := self.values(root, places))
        # One misdated peer of two would drag their median along, so there the nearer one counts.
        pair = (~np.isnan(peers)).sum(axis=-1) == 2
        theirs = np.pad(
            np.where(pair, [low, high], median), [(0, 0), (1, 1), (0, 0)], constant_values=np.nan
        )
        before, same, after = (
            np.abs(root[:, places] - theirs[:, start : start + len(root)]).min(axis=0)
            for start in range(3)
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
    """Ends two days back, so that even the peers' next day had been read."""
    padded = np.pad(np.nan_to_num(daily), [(DATING_DAYS + 2, 0), (0, 0)])
    total = np.cumsum(padded, axis=0, dtype=np.float64)
    return total[DATING_DAYS:-2] - total[: -DATING_DAYS - 2]
