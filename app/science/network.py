"""The stations that forecasts are made for, with their normals and their neighbours."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.science.borrowing import Lenders
from app.science.nearest import NearestStations
from app.science.normals import Normals
from app.science.own_normals import ENOUGH_DAYS, OwnNormals, days_behind, with_moves
from app.science.peers import Peers
from app.science.sites import Sites
from app.science.stations import Places, Positions, Station, in_parts, offsets_between, positions

__all__ = ["REACH_KM", "TARGETS_AT_ONCE", "VIEWS", "Network", "Places"]

# No report moves a forecast that lies further than this from the report's site.
REACH_KM = 500.0

# Bounds the arrays that pair targets with their neighbours.
TARGETS_AT_ONCE = 250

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
    """The stations that are forecast, each addressed by its place (index) in `stations`."""

    def __init__(
        self,
        stations: Sequence[Station],
        normals: Normals,
        trained: NDArray[np.bool_],
        unregistered: Sequence[Station] = (),
        beyond_reach: Collection[str] = (),
    ) -> None:
        """`unregistered` are the model's trained stations that are not among `stations`.

        Stations `beyond_reach` of the model have only their normals, and are sites of their own.
        """
        self.stations, self.normals, self.trained = stations, normals, trained
        self.ids = [station.id for station in stations]
        self.places = {id_: place for place, id_ in enumerate(self.ids)}
        self.position = positions(stations)
        calendars = [station.calendar for station in stations]
        self.calendars = sorted(set(calendars))
        numbers = {calendar: number for number, calendar in enumerate(self.calendars)}
        self.calendar_of = np.array([numbers[calendar] for calendar in calendars], np.int64)
        self.modelled = np.array([id_ not in beyond_reach for id_ in self.ids], bool)
        own_site = trained | ~self.modelled
        self.sites = Sites(self.position, self.calendar_of, own_site, positions(unregistered))
        parts = in_parts(self.everyone, TARGETS_AT_ONCE)
        # [station, site]
        self._in_reach = np.concatenate(
            [_in_reach(self.position[part], self.sites.position) for part in parts]
        )

    @classmethod
    def covering(
        cls,
        stations: Sequence[Station],
        trained: Sequence[Station],
        normals: Normals,
        own: OwnNormals | None = None,
    ) -> Self:
        """Build the network of the `stations` that are active, and have or can borrow normals."""
        own, lenders = own or {}, Lenders.of(stations, trained)
        unreached = (stations[place].id for place in np.flatnonzero(~lenders.in_reach).tolist())
        if far := {id_ for id_ in unreached if days_behind(own.get(id_)) >= ENOUGH_DAYS}:
            lenders = Lenders.of(stations, trained, far)
        keep = np.flatnonzero(lenders.in_reach & np.array([s.active for s in stations], bool))
        kept, lenders = [stations[place] for place in keep.tolist()], lenders.at(keep)
        registered = set(lenders.own.tolist())
        others = [station for place, station in enumerate(trained) if place not in registered]
        moves = [own.get(s.id) if at < 0 else None for s, at in zip(kept, lenders.own, strict=True)]
        return cls(kept, with_moves(normals.blend(lenders), moves), lenders.own >= 0, others, far)

    @cached_property
    def peers(self) -> Peers:
        return Peers(self.stations)

    @cached_property
    def nearest(self) -> NearestStations:
        return NearestStations(self.position, self.reaches)

    @property
    def everyone(self) -> Places:
        return np.arange(len(self.stations))

    def reaches(self, targets: Places, others: Places) -> NDArray[np.bool_]:
        """Say, as [target, other], whether each other station's site is in the target's reach."""
        return self._in_reach[targets].take(self.sites.site_of[others], axis=1)

    def neighbours(self, targets: Places, others: Places) -> NDArray[np.bool_]:
        """Say, as [target, other], whose reports may move a target's forecast, besides its own."""
        neighbours: NDArray[np.bool_] = self.reaches(targets, others) & (targets[:, None] != others)
        return neighbours

    def offsets_km(
        self, targets: Places, others: Places
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return how far east and north the others lie, as [target, other]."""
        return offsets_between(self.position[targets, None], self.position[others])

    def weights(self, targets: Places, others: Places) -> NDArray[np.float32]:
        """Return the weights in each of `VIEWS` as [view, target, other], before sites' shares."""
        east, north = self.offsets_km(targets, others)
        weights = np.empty((len(VIEWS), *east.shape), np.float32)
        for view, (x, y, width) in enumerate(VIEWS.values()):
            weights[view] = np.exp(np.sqrt((east - x) ** 2 + (north - y) ** 2) / -width)
        weights *= self.neighbours(targets, others)
        return weights

    def around(self, ids: Sequence[str]) -> list[str]:
        """Return the stations whose forecasts these stations' reports may move, with themselves."""
        places = [self.places[id_] for id_ in ids if id_ in self.places]
        near = self._in_reach[:, np.unique(self.sites.site_of[places])].any(axis=1)
        return [self.ids[place] for place in np.flatnonzero(near).tolist()]


def _in_reach(stations: Positions, sites: Positions) -> NDArray[np.bool_]:
    reached: NDArray[np.bool_] = np.hypot(*offsets_between(stations[:, None], sites)) <= REACH_KM
    return reached
