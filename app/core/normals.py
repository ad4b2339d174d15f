"""What is usual at each station on each day of the year."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.core.stations import Station, distances_km

SAME_SITE_KM = 25.0
BORROW_KM = 200.0


@dataclass(frozen=True)
class Normals:
    """Arrays whose axes 0 and 1 are the day of the year and the station.

    `mean` and `spread` end in the variable, with rain as its square root. `steps` ends
    in the rung, and gives climatology through `Distribution.from_steps`. `totals` does the
    same by span, for the days after every fifth day of the year. `months` has a row for each month
    instead: a day's share of the month's `month_sums.FIGURES`, and then the trend in the first two.
    """

    mean: NDArray[np.float32]
    spread: NDArray[np.float32]
    steps: NDArray[np.float32]
    totals: NDArray[np.float32]  # spans and rungs share its last axis
    months: NDArray[np.float32]

    def blend(self, weights: NDArray[np.float64]) -> Self:
        """Normals for other stations, from [other, station] weights that sum to 1."""
        mix = weights.astype(np.float32)
        return type(self)(*(mix @ table for table in vars(self).values()))


def modelled_scale(values: NDArray[np.float32]) -> NDArray[np.float64]:
    """[variable, ...] values with rain as its square root, which tames its skew."""
    scaled = values.astype(np.float64)
    scaled[0] = np.sqrt(scaled[0])
    return scaled


def lending_weights(
    stations: Sequence[Station], trained: Sequence[Station]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each station's [station, trained] weights, and whether it was itself trained on.

    A new station borrows from trained ones nearby, by inverse squared distance. With
    none in reach its weights are all zero: another climate's normals would mislead.
    """
    distance = distances_km(stations, trained)
    ids = np.array([station.id for station in stations], dtype=str)
    same = (ids[:, None] == [station.id for station in trained]) & (distance <= SAME_SITE_KM)
    own = same.any(axis=1)
    weights = np.where(own[:, None], same, (distance <= BORROW_KM) / (distance**2 + 1))
    total = weights.sum(axis=1, keepdims=True)
    return weights / np.where(total > 0, total, 1), own
