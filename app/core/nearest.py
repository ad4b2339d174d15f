"""Finding the nearest stations that reported on each day, without a table of all pairs."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from app.core.stations import Places, Positions, in_parts

Values = NDArray[np.floating]

# Gives [day, station] values for some rows and stations, so that no others need be worked out.
Read = Callable[[slice, Places], Values]

# Says which of the others may serve each station, as [station, other].
Eligible = Callable[[Places, Places], NDArray[np.bool_]]

_REMEMBERED = 24
_STATIONS_AT_ONCE = 128
_VALUES_AT_ONCE = 2_000_000
_PLACE_BITS = 20
_NOBODY = np.iinfo(np.int64).max


class NearestStations:
    """Remembers each station's nearest few, and looks further only where too few reported."""

    def __init__(
        self, position: Positions, eligible: Eligible, within_angle: float = np.pi
    ) -> None:
        latitude, longitude = np.radians(position).T
        across = np.cos(latitude)
        axes = across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)
        self._vectors, self._eligible = np.stack(axes, axis=1), eligible
        self._least_cosine = np.cos(within_angle)
        self._everyone = np.arange(len(position))
        self._nearest = np.full((len(position), _REMEMBERED), -1, np.int32)
        self._found = np.zeros(len(position), bool)

    def reporting(self, read: Read, places: Places, count: int) -> tuple[Values, Places]:
        """Return the values and places of the nearest that reported, as [day, place, rank].

        Past the last one they are NaN and -1.
        """
        parts = [self._reporting(read, part, count) for part in in_parts(places, _STATIONS_AT_ONCE)]
        values, others = zip(*parts, strict=True)
        return np.concatenate(values, axis=1), np.concatenate(others, axis=1)

    def _reporting(self, read: Read, places: Places, count: int) -> tuple[Values, Places]:
        if len(new := places[~self._found[places]]):
            self._nearest[new] = self._ranked(new, self._everyone, _REMEMBERED)
            self._found[new] = True
        ranked = self._nearest[places].astype(np.int64)
        columns = np.unique(ranked[ranked >= 0])
        given = read(slice(None), columns)
        shape = len(given), len(places), count
        values, others = np.full(shape, np.nan, given.dtype), np.full(shape, -1)

        def fill(day: Places, place: Places, first: int) -> None:
            at = np.searchsorted(columns, ranked)
            for part in in_parts(np.arange(len(day)), _VALUES_AT_ONCE // ranked.shape[1] + 1):
                days, which = day[part], place[part]
                theirs = given[days[:, None] - first, at[which]]
                reported = ~np.isnan(theirs) & (ranked >= 0)[which]
                rank = np.cumsum(reported, axis=1, dtype=np.int32)
                pair, column = np.nonzero(reported & (rank <= count))
                cells = days[pair], which[pair], rank[pair, column] - 1
                values[cells], others[cells] = theirs[pair, column], ranked[which[pair], column]

        if not len(columns):
            return values, others
        day, place = np.indices(shape[:2]).reshape(2, -1)
        fill(day, place, 0)

        day, place = np.nonzero((others[..., -1] < 0) & (ranked[:, -1] >= 0))
        if len(day):
            lacking = places[np.unique(place)]
            columns = np.flatnonzero(self._usable(lacking, self._everyone)[1].any(axis=0))
            given = read(slice(day[0], day[-1] + 1), columns)
            reported = ~np.isnan(given)
            if (kept := reported[np.unique(day) - day[0]].any(axis=0)).any():
                columns, given = columns[kept], given[:, kept]
                ranked = self._ranked(places, columns, len(columns))
                heard = np.asarray(reported.any(axis=1))[day - day[0]]
                fill(day[heard], place[heard], day[0])
        return values, others

    def _usable(self, places: Places, others: Places) -> tuple[Values, NDArray[np.bool_]]:
        """Return the cosine of each pair's angle, and whether the other may serve."""
        cosine = self._vectors[places] @ self._vectors[others].T
        usable = (cosine >= self._least_cosine) & (places[:, None] != others)
        return cosine, usable & self._eligible(places, others)

    def _ranked(self, places: Places, others: Places, count: int) -> Places:
        """Return the nearest of `others` in order, as [place, count], with -1 past the last."""
        cosine, usable = self._usable(places, others)
        # With its place in the low bits, a tie falls the same way whoever else is there.
        keys = (np.abs(1 - cosine) * 2.0**40).astype(np.int64) << _PLACE_BITS | others
        keys[~usable] = _NOBODY
        if len(others) > count:
            keys = np.partition(keys, count - 1, axis=1)[:, :count]
        keys = np.sort(keys, axis=1)
        ranked = np.full((len(places), count), -1)
        ranked[:, : len(others)] = np.where(keys == _NOBODY, -1, keys % (1 << _PLACE_BITS))
        return ranked


def reading(values: Values) -> Read:
    """Return a `Read` of a [day, station] array."""
    return lambda rows, places: values[rows].take(places, axis=1)
