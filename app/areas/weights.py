"""The gauges that stand for an area, and its mean of their rain.

An area is a set of points. Each takes its nearest gauge, as in Thiessen's method, and on a day that
this one missed, the next nearest that is close enough.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from app.areas.schemas import MAX_GAUGES, Coverage, Definition
from app.science.borrowing import BORROW_KM
from app.science.distribution import Floats
from app.science.network import Network
from app.science.raindays import Calendar
from app.science.stations import EARTH_RADIUS_KM, Places, Station, on_the_globe

STAND_IN_KM = 50.0

# A day's mean needs a reading for this much of the area.
LEAST_SHARE = 0.8

_NEAREST, _NEAREST_TRAINED = 6, 3
_GOOD_KM, _FAIR_KM = 15, 30


class Finder:
    """Finds the gauges nearest to some points, among those on one calendar."""

    def __init__(self, network: Network) -> None:
        self.network, self._globe = network, on_the_globe(*network.position.T)
        self._trees: dict[tuple[Calendar | None, bool], tuple[Places, KDTree]] = {}

    def nearest(
        self, points: Floats, count: int, calendar: Calendar | None = None, *, trained: bool = False
    ) -> tuple[Floats, Places]:
        """Return their km and their places, as [point, rank]. `points` are longitude, latitude."""
        if (calendar, trained) not in self._trees:
            network = self.network
            on_it = np.array([calendar in (None, each) for each in network.calendars], bool)
            places = np.flatnonzero(on_it[network.calendar_of] & (network.trained | (not trained)))
            self._trees[calendar, trained] = places, KDTree(self._globe[places])
        places, tree = self._trees[calendar, trained]
        if not len(places):
            return np.zeros((len(points), 0)), np.zeros((len(points), 0), np.int64)
        ranks = [*range(1, min(count, len(places)) + 1)]
        chords, found = tree.query(on_the_globe(points[:, 1], points[:, 0]), k=ranks)
        return EARTH_RADIUS_KM * chords, places[found]

    def in_order(self, points: Floats, calendar: Calendar, *, far: bool) -> tuple[Floats, Places]:
        """Return the gauges that each point may take, the nearest first, and then -1.

        So that added gauges take nothing away, the nearest trained ones are always among them. With
        `far`, one is so at any distance in the model's reach.
        """
        trained = self.nearest(points, _NEAREST_TRAINED, calendar, trained=True)
        km, places = map(
            np.hstack, zip(self.nearest(points, _NEAREST, calendar), trained, strict=True)
        )
        order = km.argsort(axis=1, kind="stable")
        km, places = (np.take_along_axis(each, order, 1) for each in (km, places))
        reach_km = np.maximum(km[:, :1], STAND_IN_KM)
        if far and (trained_km := trained[0][:, :1]).size:
            reach_km = np.maximum(reach_km, trained_km * (trained_km <= BORROW_KM))
        return np.asarray(km, np.float64), np.where(km <= reach_km, places, -1).astype(np.int64)

    def calendar_at(self, points: Floats, hour: int | None) -> Calendar | None:
        """Return the nearest trained gauge's calendar, which no added gauge can change.

        With an `hour`, or with no trained gauge in reach, it is that of the nearest gauge.
        """
        for trained in (True, False) if hour is None else (False,):
            found = [
                (km.min(), calendar)
                for calendar in self.network.calendars
                if hour in (None, calendar.rain_day_hour)
                and (km := self.nearest(points, 1, calendar, trained=trained)[0]).size
            ]
            if found and min(found)[0] <= BORROW_KM:
                return min(found)[1]
        return None


class Mean(NamedTuple):
    rain_mm: Floats  # NaN where too little of the area has a reading
    least_mm: Floats  # with no rain where there is none; NaN if there is none at all
    whole: NDArray[np.bool_]  # every point has its own gauge's reading


@dataclass(frozen=True, eq=False)
class Area:
    """An area with its gauges, which all share one calendar."""

    id: str
    name: str
    calendar: Calendar
    readers: list[Station]  # its own gauges, and then those that may stand in
    weights: Floats  # of its own gauges
    shares: Floats  # of its points
    choices: Places  # [point, rank] among `readers`; past the last where there is none
    km: Floats  # from points to their own gauges

    @classmethod
    def of(cls, definition: Definition, finder: Finder) -> Self | None:
        """Return None if no gauge with a forecast is in reach."""
        network = finder.network
        if definition.kind == "polygon":
            points = np.array(definition.points)
            if not (calendar := finder.calendar_at(points, definition.rain_day_hour)):
                return None
            km, ranked = finder.in_order(points, calendar, far=True)
            shares, apart_km = np.ones(len(points)), km[:, 0]
        else:
            calendar, own = _own_gauges(definition, network)
            if not calendar:
                return None
            points = network.position[own, ::-1]
            ranked = np.column_stack([own, finder.in_order(points, calendar, far=False)[1]])
            shares = np.array([definition.gauges[network.ids[place]] for place in own])
            # With no polygon to measure, take half of the way from each gauge to the next.
            apart_km = np.asarray(finder.nearest(points, 2)[0][:, -1] / 2)
        # Points that have the same choices are one.
        ranked, which = np.unique(ranked, axis=0, return_inverse=True)
        shares = np.bincount(which, shares) / shares.sum()
        readers = [*dict.fromkeys([*ranked[:, 0].tolist(), *ranked[ranked >= 0].tolist()])]
        numbers = {place: number for number, place in enumerate([*readers, -1])}
        choices = np.array([[numbers[place] for place in row] for row in ranked.tolist()])
        weights = np.bincount(choices[:, 0], shares).astype(np.float64)
        stations = [network.stations[place] for place in readers]
        return cls(
            definition.id, definition.name, calendar, stations, weights, shares, choices, apart_km
        )

    @property
    def gauges(self) -> list[Station]:
        return self.readers[: len(self.weights)]

    @cached_property
    def coverage(self) -> Coverage:
        weights = zip(self.gauges, self.weights.round(4).tolist(), strict=True)
        mean_km = round(float(self.km.mean()), 1)
        return Coverage(
            rating="good" if mean_km <= _GOOD_KM else "fair" if mean_km <= _FAIR_KM else "poor",
            mean_km=mean_km,
            furthest_km=round(float(self.km.max()), 1),
            gauges={gauge.id: weight for gauge, weight in weights},
        )

    def mean(self, rain_mm: Floats) -> Mean:
        """Return the area's mean of its readers' [..., reader] rain, in which NaN is missing."""
        padded = np.concatenate([rain_mm, np.nan * rain_mm[..., :1]], axis=-1)[..., self.choices]
        first = np.isfinite(padded).argmax(axis=-1, keepdims=True)
        at_points = np.take_along_axis(padded, first, axis=-1)[..., 0]
        known, total = np.isfinite(at_points) @ self.shares, np.nan_to_num(at_points) @ self.shares
        return Mean(
            np.where(known >= LEAST_SHARE - 1e-9, total / np.maximum(known, 1e-9), np.nan).round(2),
            np.where(known > 0, total, np.nan).round(2),
            np.isfinite(padded[..., 0]).all(axis=-1),
        )


def _own_gauges(definition: Definition, network: Network) -> tuple[Calendar | None, Places]:
    """Return the named gauges that have a forecast, on the calendar that most of them share.

    A division keeps to its trained gauges, if it has any.
    """
    places = [network.places[id_] for id_ in definition.gauges if id_ in network.places]
    if definition.kind == "division":
        places = [place for place in places if network.trained[place]] or places
    counts = Counter(network.stations[place].calendar for place in places)
    calendar = max(counts, key=counts.__getitem__, default=None)
    kept = [place for place in places if network.stations[place].calendar == calendar]
    return calendar, np.array(kept[:MAX_GAUGES], np.int64)
