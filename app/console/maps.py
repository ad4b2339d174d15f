"""Where stations, their names and the countries around them fall on a map of any network."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.areas.schemas import Point
from app.science.distribution import Floats
from app.science.stations import DEGREE_KM, Station

# Natural Earth's 1:50m countries, which are in the public domain. `steps` holds the differences
# between points in hundredths of a degree, and `sizes` the points in each outline.
COUNTRIES = Path(__file__).parents[1] / "bundled" / "countries.npz"

WIDTH = 440
MOST_NAMED = 80

_LEAST_SPAN_DEGREES = 1.0
_LETTER, _LINE, _MARK = 5.4, 11, 11  # a label's rough size, and a marker's radius


class Label(NamedTuple):
    x: float
    y: float
    anchor: str
    text: str


class Map:
    def __init__(self, stations: Sequence[Station], also: Sequence[Point] = ()) -> None:
        """`also` are further points that must fit."""
        degrees = np.array(
            [*((s.longitude, s.latitude) for s in stations), *also] or [(0, 0)], float
        )
        # From the mean direction, so that a network may lie across the date line.
        middle = np.degrees(np.angle(np.exp(1j * np.radians(degrees[:, 0])).sum()))
        degrees[:, 0] = (degrees[:, 0] - middle + 180) % 360 - 180 + middle
        self._centre = (degrees.min(axis=0) + degrees.max(axis=0)) / 2
        squeeze = np.array([max(np.cos(np.radians(self._centre[1])), 0.2), 1])
        wide, tall = 1.2 * np.maximum(np.ptp(degrees, axis=0) * squeeze, _LEAST_SPAN_DEGREES)
        self.width, self.height = WIDTH, int(WIDTH * np.clip(tall / wide, 0.7, 1.25))
        per_degree = min(self.width / wide, self.height / tall)
        self._scale = per_degree * squeeze * (1, -1)
        self.places = dict(
            zip((s.id for s in stations), self._at(degrees).round(1).tolist(), strict=False)
        )
        self.marker = round(float(np.clip(np.sqrt(50 / len(degrees)), 0.3, 1)), 2)
        self.land = "".join(self._outlines())
        longest_km = WIDTH / 4 / per_degree * DEGREE_KM
        self.rule_km = max(
            k * 10**n for n in range(5) for k in (1, 2, 5) if k * 10**n <= longest_km
        )
        self.rule = round(self.rule_km / DEGREE_KM * per_degree, 1)

    def labels(self, texts: dict[str, str]) -> Iterator[Label]:
        """Place the stations' labels, leaving out any that finds no room.

        `texts` are by station id, the most important first.
        """
        if len(self.places) > MOST_NAMED:
            return
        taken = [
            (x - _MARK + 4, y - _MARK + 4, x + _MARK - 4, y + _MARK - 4)
            for x, y in self.places.values()
        ]
        for id_, text in texts.items():
            (x, y), length = self.places[id_], _LETTER * len(text := text[:24])
            for anchor, start, left, top in (
                ("start", x + _MARK + 2, x + _MARK + 2, y - _LINE / 2),
                ("end", x - _MARK - 2, x - _MARK - 2 - length, y - _LINE / 2),
                ("middle", x, x - length / 2, y + _MARK + 1),
                ("middle", x, x - length / 2, y - _MARK - 1 - _LINE),
            ):
                right, bottom = left + length, top + _LINE
                clash = (left < r and l < right and top < b and t < bottom for l, t, r, b in taken)  # noqa: E741
                if left > 0 and right < self.width and not any(clash):
                    taken.append((left, top, right, bottom))
                    yield Label(round(start, 1), round(bottom - 2, 1), anchor, text)
                    break

    def path(self, rings: Sequence[Sequence[Point]]) -> str:
        """Return an SVG path of an area's outline."""
        drawn = (self._at(np.array(ring)).round().astype(int).ravel().tolist() for ring in rings)
        return "".join(f"M{' '.join(map(str, ring))}z" for ring in drawn)

    def _at(self, degrees: Floats) -> Floats:
        return np.asarray(
            (degrees - self._centre) * self._scale + (self.width / 2, self.height / 2)
        )

    def _outlines(self) -> Iterator[str]:
        size = np.array([self.width, self.height])
        for outline in _countries():
            turns = np.round((self._centre[0] - outline[:, 0].mean()) / 360)
            points = self._at(outline + np.array([360 * turns, 0]))
            if (points.max(axis=0) > 0).all() and (points.min(axis=0) < size).all():
                # Unseen points move to just past the edge, in runs that need only their ends.
                points = points.clip(-9, size + 9).round().astype(int)
                points = points[(points != np.roll(points, 1, 0)).any(axis=1)]
                level = (np.roll(points, 1, 0) == points) & (np.roll(points, -1, 0) == points)
                if len(points := points[~level.any(axis=1)]) > 2:
                    yield "M" + " ".join(map(str, points.ravel().tolist())) + "z"


@cache
def _countries() -> list[Floats]:
    with np.load(COUNTRIES) as arrays:
        return np.split(arrays["steps"].cumsum(axis=1).T / 100, arrays["sizes"].cumsum()[:-1])
