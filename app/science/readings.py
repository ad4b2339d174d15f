"""Values in bulk: the one form in which files, requests and the store exchange them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from operator import itemgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.science.raindays import EARLIEST_DAY, Days
from app.science.variables import CODES, NAMES

Row = tuple[str, date, str, float | None]

_UNIX_EPOCH = date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class Readings:
    """Values with their station, day and variable, as parallel arrays.

    NaN says "this value is missing".
    """

    station: NDArray[np.object_]  # ids
    day: Days
    variable: NDArray[np.int8]  # places in `variables.NAMES`
    value: NDArray[np.float64]

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[Any]]) -> Self:
        """Build from (station id, day, variable, value) rows."""
        # Not zip(*rows), whose iterator per row keeps setting off the garbage collector.
        stations, days, variables, values = (list(map(itemgetter(i), rows)) for i in range(4))
        return cls(
            np.array(stations, dtype=object),
            to_days(days),
            np.array([CODES[name] for name in variables], dtype=np.int8),
            np.array(values, dtype=np.float64),
        )

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        columns = (vars(part).values() for part in (cls.from_rows([]), *parts))
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, which: NDArray[Any] | slice) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))

    def rows(self) -> Iterator[Row]:
        values = self.value.astype(object)
        values[np.isnan(self.value)] = None
        names = np.array(NAMES, dtype=object)[self.variable]
        columns = self.station.tolist(), self.day.tolist(), names.tolist(), values.tolist()
        return zip(*columns, strict=True)

    def station_ids(self) -> list[str]:
        return sorted(set(self.station.tolist()))

    def station_places(self, ids: Sequence[str]) -> NDArray[np.int64]:
        """Return each value's station as a place in `ids`, or -1."""
        # A station's values mostly come together, so each run of them is looked up once.
        starts = np.flatnonzero(np.append(len(self) > 0, self.station[1:] != self.station[:-1]))
        places = {id_: place for place, id_ in enumerate(ids)}
        found = np.array([places.get(id_, -1) for id_ in self.station[starts].tolist()], np.int64)
        return found.repeat(np.diff(starts, append=len(self)))

    def keys(self, ids: Sequence[str]) -> NDArray[np.int64]:
        """Return a number for each value that sorts by station, day and variable."""
        days = (self.day - np.datetime64(EARLIEST_DAY)).astype(np.int64)
        station_day: NDArray[np.int64] = (self.station_places(ids) << 32) + days
        return station_day * len(NAMES) + self.variable


def to_days(dates: Sequence[date]) -> Days:
    # By way of ordinals, because NumPy converts date objects slowly.
    ordinals = np.fromiter(map(date.toordinal, dates), np.int64, len(dates))
    return (ordinals - _UNIX_EPOCH).astype("datetime64[D]")


def station_days(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Drop the variable from `Readings.keys`."""
    return keys // len(NAMES)
