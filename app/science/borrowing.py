"""Tables for stations that a model was not trained on, blended from trained ones nearby."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.science.stations import Places, Station, in_parts, offsets_between, positions

SAME_SITE_KM = 25.0
BORROW_KM = 200.0

_STATIONS_AT_ONCE = 1_000

# Scattered pairs are blended row by row, if the table that they span is so many times larger.
_MOST_WASTE = 8


@dataclass(frozen=True)
class Lenders:
    """The trained stations that each station takes its normals from."""

    own: Places  # its own place among the trained, or -1
    row: Places  # if it has none, its row of `weights`
    weights: NDArray[np.float32]  # [row, trained]

    @classmethod
    def of(
        cls,
        stations: Sequence[Station],
        trained: Sequence[Station],
        from_afar: Collection[str] = (),
    ) -> Self:
        """Choose each station's lenders: trained ones nearby, by inverse squared distance.

        With none in reach its weights are all zero: another climate's normals would mislead.
        Those `from_afar` have a record to correct them with, and take the nearest at any distance.
        """
        here, there = positions(stations), positions(trained)
        places = {station.id: place for place, station in enumerate(trained)}
        own = np.array([places.get(station.id, -1) for station in stations], np.int64)
        own[np.hypot(*offsets_between(here, there[own])) > SAME_SITE_KM] = -1
        parts = []
        for part in in_parts(np.flatnonzero(own < 0), _STATIONS_AT_ONCE):
            km = np.hypot(*offsets_between(here[part, None], there))
            weights = (km <= BORROW_KM) / (km**2 + 1)
            afar = ~weights.any(axis=1) & np.array(
                [stations[p].id in from_afar for p in part], bool
            )
            weights[afar, km[afar].argmin(axis=1)] = 1
            total = weights.sum(axis=1, keepdims=True)
            parts.append((weights / np.where(total > 0, total, 1)).astype(np.float32))
        return cls(own, np.cumsum(own < 0) - 1, np.concatenate(parts))

    @property
    def in_reach(self) -> NDArray[np.bool_]:
        reached = self.own >= 0
        reached[self.own < 0] = self.weights.any(axis=1)
        return reached

    def at(self, places: Places) -> Self:
        return type(self)(self.own[places], self.row[places], self.weights)

    def blend(self, table: NDArray[Any], places: Places) -> NDArray[Any]:
        """Turn a [row, trained, figure] table into [row, place, figure]."""
        own = self.own[places]
        if (own >= 0).all():
            return table.take(own, axis=1)
        # In float64, so that the result's last bit does not depend on the batch's shape.
        weights = self.weights[self.row[places]].astype(np.float64)
        trained = np.flatnonzero(own >= 0)
        weights[trained], weights[trained, own[trained]] = 0, 1
        by_figure = np.ascontiguousarray(table.transpose(2, 0, 1), np.float64)
        blended = by_figure.reshape(-1, table.shape[1]) @ weights.T
        shape = *by_figure.shape[:2], len(places)
        return np.asarray(blended, table.dtype).reshape(shape).transpose(1, 2, 0)


def three_axes(key: Any) -> tuple[Any, ...]:
    """Return the index of each axis of a [row, station, figure] table."""
    key = key if isinstance(key, tuple) else (key,)
    if key[0] is Ellipsis:
        key = (slice(None),) * (4 - len(key)) + key[1:]
    return (*key, slice(None), slice(None))[:3]


@dataclass(frozen=True)
class BorrowedTable:
    """A lazy [row, station, figure] table, which blends only the entries that are indexed."""

    of_trained: NDArray[Any]
    lenders: Lenders

    def __len__(self) -> int:
        return len(self.of_trained)

    def __getitem__(self, key: Any) -> NDArray[Any]:
        rows, places, figures = three_axes(key)
        row = np.arange(len(self))[rows] if isinstance(rows, slice) else np.asarray(rows)
        everyone = len(self.lenders.own)
        place = np.arange(everyone)[places] if isinstance(places, slice) else np.asarray(places)
        # A slice has an axis of its own, as in an array.
        if isinstance(places, slice):
            row = row[..., None]
        elif isinstance(rows, slice):
            row = row.reshape(-1, *[1] * place.ndim)
        return self._pairs(row, place)[..., figures]

    def _pairs(self, row: Places, place: Places) -> NDArray[Any]:
        table = self.of_trained
        if place.ndim == 1 and row.shape[-1:] == (1,):
            blended = self.lenders.blend(table[row.ravel()], place)
            return blended.reshape(*row.shape[:-1], *blended.shape[1:])
        rows, at_row = np.unique(row, return_inverse=True)
        places, at_place = np.unique(place, return_inverse=True)
        if len(rows) * len(places) <= _MOST_WASTE * np.broadcast(row, place).size:
            at = at_row.reshape(row.shape), at_place.reshape(place.shape)
            return np.asarray(self.lenders.blend(table[rows], places)[at])
        row, place = np.broadcast_arrays(row, place)
        found = np.empty((*row.shape, table.shape[-1]), table.dtype)
        for each in rows.tolist():
            found[row == each] = self.lenders.blend(table[[each]], place[row == each])[0]
        return found
