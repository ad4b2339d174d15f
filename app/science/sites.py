"""How gauges that a model was not trained on enter its neighbours' means.

A site is a trained station and the added gauges that lie nearest to it. Its reports share the
weight that the trained station had alone, so a cluster of gauges outweighs nothing, and the model
sees the network that it knows. A site is cut into cells by ring and quarter of the compass, and on
each day only a few gauges of a cell are read. So the cost does not grow with the network.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.science.stations import Places, Positions, in_parts, offsets_between

Mask = NDArray[np.bool_]

RING_EDGES_KM = (60.0,)
READ_IN_A_CELL = 2

# What a trained station keeps of its site's weight, when added gauges report too. At a half,
# noisy gauges cost skill on 2013 to 2015, and sound ones added no more.
TRAINED_SHARE = 0.75

_RING_MIDDLES_KM = np.array([25.0, 100.0])
_STATIONS_AT_ONCE = 1_000

# So many gauges of each cell nearly always hold enough reports, which spares a look at the rest.
_TRIED_FIRST = 8


class _Cells(NamedTuple):
    order: Places  # stations by cell, and within it from the first to be read
    edges: Places  # where in `order` each cell starts, and then its end

    def cut_to(self, most: int) -> Self:
        sizes = np.diff(self.edges)
        rank = np.arange(len(self.order)) - self.edges[:-1].repeat(sizes)
        return type(self)(self.order[rank < most], np.cumsum([0, *np.minimum(sizes, most)]))

    def choose(self, reported: Mask, rows: Places, chosen: Mask) -> Mask:
        """Mark each cell's first reports in these rows, and say which [row, cell] has too few."""
        width = len(self.order)
        found = np.flatnonzero(reported[rows].take(self.order, axis=1))
        before = np.searchsorted(found, width * np.arange(len(rows))[:, None] + self.edges)
        counts = np.diff(before)
        for rank in range(READ_IN_A_CELL):
            row, cell = np.nonzero(counts > rank)
            chosen[rows[row], self.order[found[before[row, cell] + rank] - row * width]] = True
        lacking: Mask = counts < READ_IN_A_CELL
        return lacking


class Sites:
    """The assignment of stations to sites, and of each site's weight to its reports.

    A group is the stations of one site that share a calendar.
    """

    def __init__(
        self, position: Positions, calendar_of: Places, trained: Mask, unregistered: Positions
    ) -> None:
        """`unregistered` are the positions of trained stations that are not in the network."""
        self.position = np.concatenate([position[trained], unregistered])
        self._trained, added = trained, np.flatnonzero(~trained)
        self.site_of = np.cumsum(trained) - 1
        for part in in_parts(added, _STATIONS_AT_ONCE) if len(added) else ():
            km = np.hypot(*offsets_between(position[part, None], self.position))
            self.site_of[part] = km.argmin(axis=1)

        east, north = offsets_between(self.position[self.site_of], position)
        ring = np.searchsorted(RING_EDGES_KM, np.hypot(east, north))
        cell = np.where(trained, -1, 4 * ring + 2 * (east > 0) + (north > 0))
        middle = _RING_MIDDLES_KM[ring] / np.sqrt(2)
        off_middle = np.hypot(np.abs(east) - middle, np.abs(north) - middle)
        self._order = np.lexsort([off_middle, cell, calendar_of, self.site_of])
        keys = np.array([self.site_of, calendar_of, cell])[:, self._order]
        differs = np.diff(keys, prepend=-2) != 0
        edges = np.append(np.flatnonzero(differs.any(axis=0)), len(position))
        self._cells, self._largest = _Cells(self._order, edges), np.diff(edges).max(initial=0)
        self._first_few = self._cells.cut_to(_TRIED_FIRST)
        self._group_starts = np.flatnonzero(differs[:2].any(axis=0))
        self.first_of_group = self._order[self._group_starts]

    def count(self, marks: Mask) -> NDArray[np.int32]:
        """Count [..., station] marks as [..., group]."""
        in_order = marks.take(self._order, axis=-1)
        return np.add.reduceat(in_order, self._group_starts, axis=-1, dtype=np.int32)

    def chosen(self, reported: Mask) -> Mask:
        """Keep the [..., station] reports that are read: those nearest the middle of each cell."""
        if self._largest <= READ_IN_A_CELL:
            return reported
        flat = reported.reshape(-1, reported.shape[-1])
        chosen, rows = np.zeros(flat.shape, bool), np.flatnonzero(flat.any(axis=1))
        lacking = self._first_few.choose(flat, rows, chosen)
        rows = rows[(lacking & (np.diff(self._cells.edges) > _TRIED_FIRST)).any(axis=1)]
        if len(rows):
            self._cells.choose(flat, rows, chosen)
        return chosen.reshape(reported.shape)

    def shares(self, chosen: Mask, places: Places) -> NDArray[np.float64]:
        """Return each chosen report's share of its site's weight. Both are [..., place]."""
        trained = self._trained[places]
        if trained.all():
            return chosen.astype(np.float64)
        # Each site has two kinds of station: added, and then trained.
        kind, kinds = 2 * self.site_of[places] + trained, 2 * len(self.position)
        flat = chosen.reshape(-1, len(places))
        bins = kinds * np.arange(len(flat))[:, None] + kind
        counts = np.bincount(bins[flat], minlength=kinds * len(flat)).reshape(len(flat), -1, 2)
        of_kind = np.where(counts[..., ::-1] > 0, [1 - TRAINED_SHARE, TRAINED_SHARE], 1)
        each = (of_kind / np.maximum(counts, 1)).reshape(*chosen.shape[:-1], -1)
        shares: NDArray[np.float64] = each.take(kind, axis=-1) * chosen
        return shares
