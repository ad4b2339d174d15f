"""A network's daily values as one dense array, which is what features are made from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.science.raindays import Days, day_range
from app.science.readings import Readings
from app.science.variables import CODES, NAMES, RAIN_QUALIFIERS

_Cells = tuple[NDArray[np.int64], ...]


@dataclass(frozen=True)
class _Layers:
    """Daily values in one [variable, day, station] array, with NaN where they are missing.

    Rain is the first variable.
    """

    first: date
    variables: Sequence[str]
    station_ids: Sequence[str]
    values: NDArray[np.float32]

    @property
    def last(self) -> date:
        return self.first + timedelta(days=self.values.shape[1] - 1)

    def rows(self, days: Days) -> NDArray[np.int64]:
        return (days - np.datetime64(self.first)).astype(np.int64)

    def between(self, first: date, last: date) -> Self:
        """Return a copy of the days from `first` to `last`. Those that it lacks are missing."""
        return replace(self, first=first, values=self.values_between(first, last))

    def values_between(
        self, first: date, last: date, places: NDArray[np.int64] | None = None
    ) -> NDArray[np.float32]:
        """Copy these days' values, at `places` alone if they are given."""
        start, days = (first - self.first).days, max((last - first).days + 1, 0)
        inside = self.values[:, max(start, 0) : max(start + days, 0)]
        inside = inside if places is None else _columns(inside, places)
        values = np.full((len(inside), days, inside.shape[2]), np.nan, np.float32)
        values[:, max(-start, 0) :][:, : inside.shape[1]] = inside
        return values

    def part(self, first: date, last: date, places: NDArray[np.int64]) -> Self:
        """Return these days at these stations, without copying any others."""
        ids = [self.station_ids[place] for place in places.tolist()]
        values = self.values_between(first, last, places)
        return replace(self, first=first, station_ids=ids, values=values)

    def at(self, places: NDArray[np.int64], rows: slice = slice(None)) -> Self:
        """Return these stations alone, on a run of rows."""
        ids = [self.station_ids[place] for place in places.tolist()]
        first = self.first + timedelta(days=int(rows.start or 0))
        return replace(
            self, first=first, station_ids=ids, values=_columns(self.values[:, rows], places)
        )

    def from_row(self, row: int) -> Self:
        """Return the later days, which share their memory with these."""
        return replace(self, first=self.first + timedelta(days=row), values=self.values[:, row:])

    def cells(self, readings: Readings, names: Sequence[str]) -> tuple[_Cells, NDArray[np.float64]]:
        """Return the indices and values of the readings that fall inside, with a layer per name."""
        layers = np.full(len(NAMES), -1)
        layers[[CODES[name] for name in names]] = range(len(names))
        layer, row = layers[readings.variable], self.rows(readings.day)
        column = readings.station_places(self.station_ids)
        keep = (layer >= 0) & (column >= 0) & (row >= 0) & (row < self.values.shape[1])
        return (layer[keep], row[keep], column[keep]), readings.value[keep]


def _columns(values: NDArray[np.float32], places: NDArray[np.int64]) -> NDArray[np.float32]:
    """Take [variable, day, station] values at these places."""
    # A layer at a time, as `take` would first copy the whole of a run of days from several.
    taken = np.empty((*values.shape[:2], len(places)), values.dtype)
    for layer, its in enumerate(values):
        taken[layer] = its.take(places, axis=1) if its.flags.c_contiguous else its[:, places]
    return taken


class Record(_Layers):
    """Values that each describe one day."""

    @property
    def days(self) -> Days:
        return day_range(self.first, self.last)

    @property
    def rain(self) -> NDArray[np.float32]:
        rain: NDArray[np.float32] = self.values[0]
        return rain

    def reported(self, first: date, last: date, layers: slice = slice(None)) -> NDArray[np.bool_]:
        """Say where these days have a value, as [variable, day, station], copying no values."""
        start, days = (first - self.first).days, (last - first).days + 1
        inside = self.values[layers, max(start, 0) : max(start + days, 0)]
        reported = np.zeros((len(inside), days, inside.shape[2]), bool)
        reported[:, max(-start, 0) :][:, : inside.shape[1]] = ~np.isnan(inside)
        return reported

    def holds(self, readings: Readings) -> NDArray[np.bool_]:
        """Say where the record has exactly these readings' values."""
        matches = np.zeros(self.values.shape, bool)
        if len(readings):
            cells, given = self.cells(readings, self.variables)
            matches[cells] = self.values[cells] == given.astype(np.float32)
        return matches


class Grid(_Layers):
    """Values as they were stored, followed by layers for `RAIN_QUALIFIERS`.

    Only `RecordReader` looks inside one.
    """

    @classmethod
    def empty(
        cls, variables: Sequence[str], station_ids: Sequence[str], first: date, last: date
    ) -> Self:
        shape = len(variables) + len(RAIN_QUALIFIERS), (last - first).days + 1, len(station_ids)
        return cls(first, variables, station_ids, np.full(shape, np.nan, np.float32))

    def updated(self, readings: Readings) -> Self:
        """Return a copy that is updated with the readings that fall inside it."""
        cells, given = self.cells(readings, (*self.variables, *RAIN_QUALIFIERS))
        values = self.values.copy()
        values[cells] = given
        return replace(self, values=values)
