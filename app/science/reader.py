"""The one reader of the record.

It alone knows what a trace, a total over several days, model output, a verdict and the time of a
part-day report mean. Forecasts, alerts, checks, scores, exports and training each ask it for the
values that suit their purpose, so that none of them can forget a case.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.science.distribution import Floats
from app.science.gauges import Gauges
from app.science.peers import Peers
from app.science.readings import Readings, station_days
from app.science.record import Grid, Record
from app.science.repeats import Lags
from app.science.screening import Mask, Verdicts, for_hindcast, withheld, without
from app.science.variables import AS_OF, CODES, MODELLED, RAIN, RAIN_QUALIFIERS, SO_FAR

_GOES_WITH = {RAIN: (RAIN, "trace", "rain_days"), SO_FAR: (SO_FAR, AS_OF)}


class Reports(NamedTuple):
    """What a forecast is made from."""

    usable: Record  # the gauges' readings that models may see
    gauges: Gauges  # what counts as observed: all that no reviewer has rejected
    model_output: Record | None = None  # on the days of `usable`, if there is any


@dataclass(frozen=True)
class RecordReader:
    """A reader that gives the stored values in the form that each purpose needs.

    Masks and arrays are [day, station]. No record holds model output unless it says so.
    """

    grid: Grid
    verdicts: Verdicts = field(default_factory=Verdicts.none)

    @classmethod
    def of(
        cls,
        readings: Readings,
        variables: Sequence[str],
        station_ids: Sequence[str],
        days: tuple[date, date],
        verdicts: Verdicts | None = None,
    ) -> Self:
        grid = Grid.empty(variables, station_ids, *days).updated(readings)
        return cls(grid, verdicts or Verdicts.none())

    def between(self, first: date, last: date) -> Self:
        return replace(self, grid=self.grid.between(first, last))

    def at(self, places: NDArray[np.int64], rows: slice = slice(None)) -> Self:
        return replace(self, grid=self.grid.at(places, rows))

    @property
    def modelled(self) -> Mask:
        return self._is(MODELLED)

    @property
    def trace(self) -> Mask:
        return self._is("trace")

    @property
    def rained(self) -> Mask:
        """True where a gauge had rain of an unknown amount."""
        return self._is("rained") & ~self.modelled

    @property
    def spans(self) -> NDArray[np.float32]:
        """The days that each amount of rain covers."""
        return np.nan_to_num(self._qualifier("rain_days"), nan=1)

    @property
    def qualified(self) -> Mask:
        """True where anything qualifies the day's rain, so that a new amount may clear it."""
        return self.modelled | self.trace | self._is("rained") | (self.spans > 1)

    @property
    def heard(self) -> Mask:
        """True where a gauge said something of its rain, even if a reviewer then rejected it."""
        return ~np.isnan(self.amounts(rejected=True).rain) | self.rained

    @cached_property
    def stored(self) -> Record:
        """Every value, for showing: model output and rejected values too. A trace is no rain."""
        grid = self.grid
        values = grid.values[: len(grid.variables)].copy()
        values[0, self.trace & np.isnan(values[0])] = 0
        return Record(grid.first, grid.variables, grid.station_ids, values)

    @cached_property
    def rejected(self) -> Mask:
        """True where a reviewer has rejected the value, as [variable, day, station]."""
        return self.stored.holds(self.verdicts.rejected)

    def amounts(self, *, rejected: bool = False) -> Record:
        """Return the gauges' values, where rain may be a total over `spans` days."""
        return without(self.stored, self.modelled if rejected else self.modelled | self.rejected)

    def observed(self, *, rejected: bool = False) -> Record:
        """Return the gauges' values of single days. Only the checks want `rejected` ones too."""
        return self._single_days(self.amounts(rejected=rejected))

    def gauges(self) -> Gauges:
        return Gauges.of_amounts(self.amounts(), self.spans, self.rained)

    def for_forecast(self, lags: Lags) -> Reports:
        """Return the reports that a live forecast may use.

        `lags` are the `repeats` of the values that were `observed`, with rejected ones.
        """
        record = self.observed(rejected=True)
        return self._reports(without(record, withheld(record, lags, self.verdicts)))

    def for_hindcast(self, peers: Peers) -> Reports:
        return self._reports(for_hindcast(self.observed(rejected=True), peers, self.verdicts))

    def so_far_as_rain(self) -> tuple[Self, Mask]:
        """Return a reader of rain in which rain so far stands for a missing total, and where."""
        so_far = self.stored.values[list(self.grid.variables).index(SO_FAR)]
        unfinished = np.isnan(self.stored.rain) & ~np.isnan(so_far)
        values = self.grid.values[[0, *range(-len(RAIN_QUALIFIERS), 0)]]
        values[0, unfinished] = so_far[unfinished]

        def as_rain(judged: Readings) -> Readings:
            codes = np.where(judged.variable == CODES[SO_FAR], CODES[RAIN], judged.variable)
            return replace(judged, variable=codes.astype(np.int8))

        verdicts = Verdicts(as_rain(self.verdicts.accepted), as_rain(self.verdicts.rejected))
        grid = replace(self.grid, variables=(RAIN,), values=values)
        return type(self)(grid, verdicts), unfinished

    def _reports(self, usable: Record) -> Reports:
        model_output = None
        if self.modelled.any():
            model_output = self._single_days(without(self.stored, ~self.modelled | self.rejected))
        return Reports(usable, self.gauges(), model_output)

    def _single_days(self, record: Record) -> Record:
        record.rain[self.spans > 1] = np.nan  # a total over several days is no day's rain
        return record

    def _is(self, name: str) -> Mask:
        marked: Mask = self._qualifier(name) == 1
        return marked

    def _qualifier(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self.grid.values[len(self.grid.variables) + RAIN_QUALIFIERS.index(name)])


class RainSoFar(NamedTuple):
    """Part-day rain and when it was read, as arrays of one shape; NaN without a report."""

    rain_mm: Floats
    as_of_s: Floats  # Unix time

    @classmethod
    def of(cls, reader: RecordReader, readings: Readings) -> Self:
        """Take [day, station] arrays from a reader of `SO_FAR`, and the readings behind it."""
        record = reader.amounts()
        rain_mm = record.values[list(record.variables).index(SO_FAR)].astype(np.float64).round(3)
        # Not from the grid, whose float32 holds a time only to two minutes.
        as_of_s = np.full(rain_mm.shape, np.nan)
        (_, row, column), times = record.cells(readings, [AS_OF])
        as_of_s[row, column] = times
        return cls(rain_mm, np.where(np.isnan(rain_mm), np.nan, as_of_s))

    def at(self, rows: NDArray[np.int64], columns: NDArray[np.int64]) -> Self:
        return type(self)(self.rain_mm[rows, columns], self.as_of_s[rows, columns])

    def known_by(self, moments_s: Floats) -> Self:
        """Leave out what was read after these moments."""
        later = self.as_of_s > moments_s
        return type(self)(*(np.where(later, np.nan, each) for each in self))


def observed_record(
    readings: Readings, variables: Sequence[str], ids: Sequence[str], first: date, last: date
) -> Record:
    """Return the gauges' values of single days, from files, which carry no verdicts."""
    return RecordReader.of(readings, variables, ids, (first, last)).observed()


def is_model_output(readings: Readings) -> Mask:
    """Say, by value, whether these readings mark its day as model output."""
    marks = (readings.variable == CODES[MODELLED]) & (readings.value == 1)
    if not marks.any():
        return np.zeros(len(readings), bool)
    days = station_days(readings.keys(readings.station_ids()))
    return np.isin(days, days[marks])


def without_rejected(readings: Readings, verdicts: Verdicts) -> Readings:
    """Leave out rejected values, with whatever says what a rejected amount means."""
    ids = readings.station_ids()
    rejected = verdicts.rejected[verdicts.rejected.station_places(ids) >= 0]
    if not len(rejected):
        return readings
    first, last = rejected.day.min().item(), rejected.day.max().item()
    names = list(dict.fromkeys([RAIN, *(name for _, _, name, _ in rejected.rows())]))
    reader = RecordReader.of(readings, names, ids, (first, last), verdicts)
    gone = [
        (ids[column], reader.stored.days[row].item(), name, None)
        for layer, row, column in np.argwhere(reader.rejected).tolist()
        for name in _GOES_WITH.get(names[layer], (names[layer],))
    ]
    return readings[~np.isin(readings.keys(ids), Readings.from_rows(gone).keys(ids))]


def judged_values(readings: Readings) -> dict[tuple[date, str], float]:
    """Return one station's values by day and field, as a verdict names them."""
    values = {(day, name): value for _, day, name, value in readings.rows() if value is not None}
    traces = (day for (day, name), value in values.items() if name == "trace" and value)
    return {(day, RAIN): 0.0 for day in traces} | values
