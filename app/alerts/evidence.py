"""The rain that rules look at: what gauges have shown, and what is forecast."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.alerts.rules import LONGEST_WINDOW_DAYS
from app.areas.weights import Area
from app.models.exceedance import ExceedanceCurves
from app.models.fallback import LEADS
from app.observations.reading import read_rain
from app.platform.database import Connection
from app.runtime import View
from app.science.distribution import Distribution, Floats
from app.science.raindays import Days, day_of_year, day_range
from app.science.stations import Station

# Days after a row's last finished rain day, and the column of that day among them.
OFFSETS = np.arange(-LONGEST_WINDOW_DAYS, LEADS + 1)
LAST = LONGEST_WINDOW_DAYS


@dataclass(frozen=True)
class Evidence:
    """The observed and forecast rain that rules are evaluated on.

    A row is a place at a moment. Arrays are [row] or [row, offset], and NaN is missing.
    """

    places: Sequence[Station | Area]
    day: Days  # the last finished rain day
    rain_mm: Floats
    spans: Floats  # the days that each amount covers
    so_far_mm: Floats
    heard: NDArray[np.bool_]  # something was said of the day's rain, even if it was rejected
    normal_mm: Floats  # zero at a station without a forecast
    exceedance_curves: ExceedanceCurves

    @classmethod
    def load(
        cls,
        connection: Connection,
        view: View,
        stations: Sequence[Station],
        day: Days,
        exceedance_curves: ExceedanceCurves,
        moments_s: Floats | None = None,
    ) -> Self:
        """Read the rain around each row's last finished rain day.

        Rows of the past give their `moments_s`, and see no rain so far that was read later.
        """
        ids, column = np.unique([station.id for station in stations], return_inverse=True)
        first, last = (day.min() + OFFSETS[0]).item(), (day.max() + OFFSETS[-1]).item()
        reader, so_far = read_rain(connection, ids.tolist(), first, last)
        at = reader.grid.rows(day)[:, None] + OFFSETS, column[:, None]
        so_far = so_far.at(*at)
        if moments_s is not None:
            so_far = so_far.known_by(moments_s[:, None])
        return cls(
            stations,
            day,
            # Rounded, so that tenths held as float32 add up to the threshold that they reach.
            reader.amounts().rain[at].astype(np.float64).round(3),
            reader.spans[at].astype(np.float64),
            so_far.rain_mm,
            reader.heard[at],
            _normals(view, ids.tolist(), day_range(first, last))[at],
            exceedance_curves,
        )

    def observed(self, last: int, days: int) -> tuple[Floats, NDArray[np.int64]]:
        """Return the least rain that fell in `days` days to offset `last`, and the days missing.

        A total over several days counts if all of them lie inside. With nothing known, it is NaN.
        """
        if (last, days) not in self._sums:
            total, missing = np.full(len(self.day), np.nan), np.zeros(len(self.day), np.int64)
            covered = np.zeros(len(self.day))  # days left of a total that has been counted
            for back in range(days):
                at = LAST + last - back
                rain, spans = self.rain_mm[:, at], self.spans[:, at]
                counts = (covered <= 0) & ~np.isnan(rain) & (spans <= days - back)
                lacking = (covered <= 0) & ~counts
                total = plus(total, np.select([counts, lacking], [rain, self.so_far_mm[:, at]], 0))
                missing += lacking
                covered = np.where(counts, spans, covered) - 1
            self._sums[last, days] = total, missing
        return self._sums[last, days]

    @cached_property
    def _sums(self) -> dict[tuple[int, int], tuple[Floats, NDArray[np.int64]]]:
        return {}


def plus(one: Floats, other: Floats) -> Floats:
    """Add two arrays, giving NaN only where both are NaN."""
    return np.where(np.isnan(one), other, one + np.nan_to_num(other))


def _normals(view: View, ids: Sequence[str], days: Days) -> Floats:
    network, normal = view.forecaster.network, np.zeros((len(days), len(ids)))
    places = np.array([network.places.get(id_, -1) for id_ in ids])
    steps = network.normals.steps[day_of_year(days)[:, None], places[places >= 0]]
    usual = Distribution.from_steps(steps.astype(np.float64), view.manifest.whole_mm)
    normal[:, places >= 0] = usual.mean()
    return normal
