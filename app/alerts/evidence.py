"""The rain that rules look at: what gauges have shown, and what is forecast."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.alerts.rules import LONGEST_WINDOW_DAYS
from app.core.distribution import Distribution, Floats
from app.core.raindays import Days, day_of_year, day_range
from app.core.record import Grid, Record
from app.core.stations import Station
from app.core.variables import RAIN, RAIN_QUALIFIERS, SO_FAR
from app.forecasting.desk import View
from app.inference.fallback import LEADS
from app.inference.prospects import Prospects
from app.store import observations, verdicts
from app.store.database import Connection

# Days after a row's last finished rain day, and the column of that day among them.
OFFSETS = np.arange(-LONGEST_WINDOW_DAYS, LEADS + 1)
LAST = LONGEST_WINDOW_DAYS


@dataclass(frozen=True)
class Evidence:
    """A row is a station at a moment. Arrays are [row] or [row, offset], and NaN is missing."""

    stations: Sequence[Station]
    day: Days  # the last finished rain day
    rain_mm: Floats
    spans: Floats  # the days that each amount covers
    so_far_mm: Floats
    heard: NDArray[np.bool_]  # something was said of the day's rain, even if it was rejected
    normal_mm: Floats  # zero at a station without a forecast
    prospects: Prospects

    @classmethod
    def load(
        cls,
        connection: Connection,
        view: View,
        stations: Sequence[Station],
        day: Days,
        prospects: Prospects,
    ) -> Self:
        ids, column = np.unique([station.id for station in stations], return_inverse=True)
        first, last = (day.min() + OFFSETS[0]).item(), (day.max() + OFFSETS[-1]).item()
        names, ids = (RAIN, SO_FAR), ids.tolist()
        given = observations.load_named(connection, ids, (*names, *RAIN_QUALIFIERS), first, last)
        grid = Grid.empty(names, ids, first, last).updated(given)
        trace, spans, rained, modelled = grid.values[len(names) :]
        amounts = Record(first, names, ids, grid.values[: len(names)])
        amounts.rain[(trace == 1) & np.isnan(amounts.rain)] = 0
        amounts.values[:, modelled == 1] = np.nan
        heard = ~np.isnan(amounts.rain) | (rained == 1)
        amounts.values[amounts.holds(verdicts.standing(connection, first, last).rejected)] = np.nan
        # Rounded, so that tenths held as float32 add up to the threshold that they reach.
        rain, so_far = amounts.values.astype(np.float64).round(3)
        normal = _normals(view, ids, day_range(first, last))
        at = grid.rows(day)[:, None] + OFFSETS, column[:, None]
        covers = np.nan_to_num(spans[at], nan=1)
        return cls(stations, day, rain[at], covers, so_far[at], heard[at], normal[at], prospects)

    def observed(self, last: int, days: int) -> tuple[Floats, NDArray[np.int64]]:
        """The least that fell in so many days to an offset, and how many of them are missing.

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
    """NaN only where both are."""
    return np.where(np.isnan(one), other, one + np.nan_to_num(other))


def _normals(view: View, ids: Sequence[str], days: Days) -> Floats:
    network, normal = view.forecaster.network, np.zeros((len(days), len(ids)))
    places = np.array([network.places.get(id_, -1) for id_ in ids])
    steps = network.normals.steps[day_of_year(days)[:, None], places[places >= 0]]
    usual = Distribution.from_steps(steps.astype(np.float64), view.manifest.whole_mm)
    normal[:, places >= 0] = usual.mean()
    return normal
