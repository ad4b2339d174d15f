"""Finding the nearest stations that reported on each day, without a table of all pairs."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from app.science.stations import Places, Positions, in_parts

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
    """A search for the nearest stations that reported on each day.

    It remembers each station's nearest few, and looks further only where too few reported.
    """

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
        if not len(columns):
            return values, others
        day, place = np.indices(shape[:2]).reshape(2, -1)
        found = _first_reports(given, columns, ranked, day, place, count)
        values[day, place], others[day, place] = found

        day, place = np.nonzero((others[..., -1] < 0) & (ranked[:, -1] >= 0))
        if not len(day):
            return values, others
        usable = self._usable(places[np.unique(place)], self._everyone)[1]
        columns, row = np.flatnonzero(usable.any(axis=0)), day - day[0]
        given = read(slice(day[0], day[-1] + 1), columns)
        reported = ~np.isnan(given)
        heard, kept = np.asarray(reported.any(axis=1))[row], reported[np.unique(row)].any(axis=0)
        if heard.any():
            columns, day, place = columns[kept], day[heard], place[heard]
            ranked = self._ranked(places, columns, len(columns))
            found = _first_reports(given[:, kept], columns, ranked, row[heard], place, count)
            values[day, place], others[day, place] = found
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


def _first_reports(
    given: Values, columns: Places, ranked: Places, rows: Places, places: Places, count: int
) -> tuple[Values, Places]:
    """Return the first reports in ranked order, and whose they are, as [pair, rank].

    A pair is a row of `given`, which holds the stations in `columns`, and a row of `ranked`.
    """
    values, others = (
        np.full((len(rows), count), np.nan, given.dtype),
        np.full((len(rows), count), -1),
    )
    at, listed = np.searchsorted(columns, ranked), ranked >= 0
    for part in in_parts(np.arange(len(rows)), _VALUES_AT_ONCE // ranked.shape[1] + 1):
        theirs = given[rows[part, None], at[places[part]]]
        reported = ~np.isnan(theirs) & listed[places[part]]
        rank = np.cumsum(reported, axis=1, dtype=np.int32)
        pair, column = np.nonzero(reported & (rank <= count))
        cells = part[pair], rank[pair, column] - 1
        values[cells], others[cells] = theirs[pair, column], ranked[places[part[pair]], column]
    return values, others


def reading(values: Values) -> Read:
    """Return a `Read` of a [day, station] array."""
    return lambda rows, places: values[rows].take(places, axis=1)
