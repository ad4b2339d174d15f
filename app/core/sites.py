"""How gauges that a model was not trained on enter its neighbours' means.

A site is a trained station and the added gauges that lie nearest to it. Its reports share the
weight that the trained station had alone, so a cluster of gauges outweighs nothing, and the model
sees the network that it knows. A site is cut into cells by ring and quarter of the compass, and on
each day only a few gauges of a cell are read. So the cost does not grow with the network.
"""

import numpy as np
from numpy.typing import NDArray

from app.core.stations import Places, Positions, in_parts, offsets_between

Mask = NDArray[np.bool_]

RING_EDGES_KM = (25.0, 75.0)
READ_IN_A_CELL = 2

# What a trained station keeps of its site's weight, when added gauges report too.
TRAINED_SHARE = 0.5

_RING_MIDDLES_KM = np.array([15.0, 40.0, 110.0])
_STATIONS_AT_ONCE = 1_000


class Sites:
    """A group is the stations of one site that share a calendar."""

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
        self._cell_edges = np.append(np.flatnonzero(differs.any(axis=0)), len(position))
        self._group_starts = np.flatnonzero(differs[:2].any(axis=0))
        self.first_of_group = self._order[self._group_starts]

    def count(self, marks: Mask) -> NDArray[np.int32]:
        """Count [..., station] marks as [..., group]."""
        in_order = marks.take(self._order, axis=-1)
        return np.add.reduceat(in_order, self._group_starts, axis=-1, dtype=np.int32)

    def chosen(self, reported: Mask) -> Mask:
        """Keep the [..., station] reports that are read: those nearest the middle of each cell."""
        if self._trained.all():
            return reported
        stations = len(self._order)
        found = np.append(np.flatnonzero(reported.take(self._order, axis=-1)), reported.size)
        edges = np.arange(0, reported.size, stations)[:, None] + self._cell_edges
        before = np.searchsorted(found, edges)
        chosen = np.zeros(reported.size, bool)
        for rank in range(READ_IN_A_CELL):
            nth = before[:, :-1] + rank
            row, column = np.divmod(found[nth[nth < before[:, 1:]]], stations)
            chosen[row * stations + self._order[column]] = True
        return chosen.reshape(reported.shape)

    def shares(self, chosen: Mask, places: Places) -> NDArray[np.float64]:
        """Return each chosen report's share of its site's weight. Both are [..., place]."""
        trained = self._trained[places]
        if trained.all():
            return chosen.astype(np.float64)
        sites, site = np.unique(self.site_of[places], return_inverse=True)
        # Each site has two kinds of station: added, and then trained.
        kind = 2 * site + trained
        members = (kind[:, None] == np.arange(2 * len(sites))).astype(np.float32)
        counts = chosen.reshape(-1, len(places)).astype(np.float32) @ members
        counts = counts.reshape(-1, len(sites), 2).astype(np.float64)
        of_kind = np.where(counts[..., ::-1] > 0, [1 - TRAINED_SHARE, TRAINED_SHARE], 1)
        each = (of_kind / np.maximum(counts, 1)).reshape(*chosen.shape[:-1], -1)
        shares: NDArray[np.float64] = each.take(kind, axis=-1) * chosen
        return shares
