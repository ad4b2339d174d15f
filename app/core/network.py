"""The stations that forecasts are made for, with their normals and their neighbours."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.core.normals import Normals, lending_weights
from app.core.peers import PEER_KM, Peers
from app.core.stations import Station, distances_km, offsets_km

Places = NDArray[np.int64]

# No report moves a forecast further away than this.
REACH_KM = 500.0

# A missed day is estimated only if one of so many nearest neighbours reported.
NEAREST = 48

# A view is a weighted mean of neighbours: km east and north of its centre, and its width.
VIEWS = {
    "near": (0, 0, 45),
    "region": (0, 0, 250),
    "north": (0, 130, 65),
    "south": (0, -130, 65),
    "east": (130, 0, 65),
    "west": (-130, 0, 65),
    "close_north": (0, 45, 25),
    "close_south": (0, -45, 25),
    "close_east": (45, 0, 25),
    "close_west": (-45, 0, 25),
    "far_northeast": (220, 220, 65),
    "far_northwest": (-220, 220, 65),
    "far_southeast": (220, -220, 65),
    "far_southwest": (-220, -220, 65),
}


class Network:
    """Stations are addressed by their place in `stations`."""

    def __init__(
        self, stations: Sequence[Station], normals: Normals, trained: NDArray[np.bool_]
    ) -> None:
        self.stations, self.normals, self.trained = stations, normals, trained
        self.ids = [station.id for station in stations]
        self.places = {id_: place for place, id_ in enumerate(self.ids)}
        self.position = np.array([(s.latitude, s.longitude) for s in stations]).reshape(-1, 2)
        self.calendars = sorted({station.calendar for station in stations})
        self.calendar_of = np.array([self.calendars.index(s.calendar) for s in stations], np.int64)

        east, north = offsets_km(stations, stations)
        own = np.eye(len(stations), dtype=bool)
        distance = np.hypot(east, north)
        self.neighbours, self.close = ((distance <= km) & ~own for km in (REACH_KM, PEER_KM))
        # [view, station, other]; the first view is the station itself.
        self.weights = np.empty((1 + len(VIEWS), *own.shape), np.float32)
        self.weights[0] = own
        for view, (x, y, width) in enumerate(VIEWS.values(), 1):
            self.weights[view] = np.exp(-np.hypot(east - x, north - y) / width) * self.neighbours

    @classmethod
    def covering(
        cls, stations: Sequence[Station], trained: Sequence[Station], normals: Normals
    ) -> Self:
        """Those of `stations` that are active and that the trained normals reach."""
        weights, own = lending_weights(stations, trained)
        keep = weights.any(axis=1) & np.array([s.active for s in stations], dtype=bool)
        kept = [stations[place] for place in np.flatnonzero(keep).tolist()]
        return cls(kept, normals.blend(weights[keep]), own[keep])

    @cached_property
    def peers(self) -> Peers:
        return Peers(self.stations)

    @cached_property
    def nearest(self) -> tuple[Places, NDArray[np.float32]]:
        """Each station's neighbours from the nearest on, and their km; NaN past the last."""
        km = np.where(self.neighbours, distances_km(self.stations, self.stations), np.nan)
        km = np.pad(km, [(0, 0), (0, NEAREST)], constant_values=np.nan).astype(np.float32)
        order = np.argsort(km, axis=1, kind="stable")[:, :NEAREST]
        return order % len(self.stations), np.take_along_axis(km, order, axis=1)

    @property
    def everyone(self) -> Places:
        return np.arange(len(self.stations))

    def around(self, ids: Sequence[str]) -> list[str]:
        """These stations and all their neighbours."""
        places = [self.places[id_] for id_ in ids if id_ in self.places]
        near = np.asarray(self.neighbours[places].any(axis=0))
        near[places] = True
        return [self.ids[place] for place in np.flatnonzero(near)]
