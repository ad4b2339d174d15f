"""One table's values, placed at their stations and days."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.imports.readers.cells import Parsed
from app.imports.readers.notes import Fate, Notes
from app.observations.merging import Provenance
from app.science.raindays import Days
from app.science.readings import Readings
from app.science.screening import Mask
from app.science.variables import CODES, MODELLED, RAIN, VARIABLES, Period

# Stands among a sheet's values for a blank that is to be stored as missing.
GAP = -np.inf


@dataclass
class Sheet:
    """One table's values with their stations and days, as arrays by row.

    A row that has no station or no day has no values.
    """

    layout: str
    source: Provenance
    lines: NDArray[np.int32]
    ids: list[str]
    station: NDArray[np.int32]  # a place in `ids`
    days: Days
    rain_days: Days  # the same array, unless rain is dated otherwise
    values: list[Parsed]
    notes: Notes
    unused: list[str]
    rain_unit: str | None
    blank: Mask | None  # rows that say that their rain is missing
    remarks: list[str] = field(default_factory=list)
    # For a logger's file: each of its lines, and the one of `lines` that stands for its day.
    added_lines: tuple[NDArray[np.int32], ...] | None = None
    marks: set[int] = field(default_factory=set)  # places in `values` that mark rain as modelled

    @property
    def name(self) -> str:
        return self.notes.file

    @property
    def modelled(self) -> bool:
        return self.source is Provenance.MODEL

    @property
    def last_line(self) -> int:
        noted = (lines for each in self.notes.lines.values() for lines in each)
        every = self.lines, *noted, *(self.added_lines or ())
        return max(int(lines.max(initial=0)) for lines in every)

    def has_values(self, names: Collection[str] = VARIABLES) -> bool:
        return any(np.isfinite(each.values).any() for each in self.values if each.name in names)

    def counts(self) -> list[int]:
        """Return about how many values each station in `ids` has."""
        rows = np.bincount(self.station, minlength=len(self.ids))
        return [count * len(self.values) for count in rows.tolist()]

    def at_stations(self, ids: Collection[str]) -> Mask:
        chosen: Mask = np.array([id_ in ids for id_ in self.ids], bool)[self.station]
        return chosen

    def days_of(self, column: int) -> Days:
        period = VARIABLES[self.values[column].name].period
        return self.rain_days if period is Period.RAIN_DAY or column in self.marks else self.days

    def distinct_days(self) -> Days:
        """Return the days that have a value."""
        numbers = [np.zeros(0, np.int64)]
        for column, each in enumerate(self.values):
            if len(days := self.days_of(column)[~np.isnan(each.values)].astype(np.int64)):
                numbers.append(np.flatnonzero(np.bincount(days - days.min())) + days.min())
        return np.unique(np.concatenate(numbers)).astype("M8[D]")

    def ends(self) -> tuple[date | None, date | None]:
        days = self.distinct_days()
        return (days[0].item(), days[-1].item()) if len(days) else (None, None)

    def stations_read(self) -> list[str]:
        read = np.zeros(len(self.ids), bool)
        for each in self.values:
            read[self.station[~np.isnan(each.values)]] = True
        return sorted({id_ for id_, has in zip(self.ids, read, strict=True) if has})

    def marks_model_output(self, row: int) -> bool:
        return self.modelled or any(n == MODELLED and v[row] == 1 for n, v, _ in self.values)

    def take(
        self, chosen: Callable[[Self, Days], Mask]
    ) -> Iterator[tuple[int, Readings, NDArray[np.int32]]]:
        """Yield each column's index, its readings on the chosen rows, and those rows."""
        rows_by_days: dict[int, NDArray[np.int32]] = {}
        ids = np.array(self.ids, object)
        for column, (name, values, _) in enumerate(self.values):
            if id(days := self.days_of(column)) not in rows_by_days:
                rows_by_days[id(days)] = np.flatnonzero(chosen(self, days)).astype(np.int32)
            rows = rows_by_days[id(days)]
            if len(rows := rows[~np.isnan(values[rows])]):
                variable, given = np.full(len(rows), CODES[name], np.int8), values[rows]
                given[given == GAP] = np.nan
                yield column, Readings(ids[self.station[rows]], days[rows], variable, given), rows

    def set_aside(self, column: int, causes: Mapping[int, str], outcome: Fate = "rejected") -> None:
        """Take out a column's values on these rows. An unreadable one has a cause of its own."""
        (name, values, unreadable), rows = self.values[column], np.array(sorted(causes), np.int64)

        def cause(place: int) -> str:
            row = int(rows[place])
            return unreadable(row) if np.isinf(values[row]) else causes[row]

        self.notes.add(self.lines[rows], name, cause, outcome)
        values[rows] = np.nan

    def by_source(self, ranks: Mapping[str, NDArray[np.int8]]) -> Iterator[Self]:
        """Yield a sheet for each source of its values. The first keeps the notes."""
        notes: Notes | None = self.notes
        for source in reversed(Provenance):
            values = [
                each._replace(values=np.where(its == source.rank, each.values, np.nan))
                for each in self.values
                for its in [ranks.get(each.name, self.source.rank)]
            ]
            if values := [each for each in values if not np.isnan(each.values).all()]:
                own = notes or Notes(f"{self.name} ({source})")
                yield replace(self, source=source, values=values, notes=own, marks=set())
                notes = None

    def mark_modelled(self) -> None:
        """If the sheet is model output, add a mark for each remaining value, on the same date."""
        for name, values, cause in self.values[:] if self.modelled else ():
            if VARIABLES[name].period is Period.RAIN_DAY:
                self.marks.add(len(self.values))
            self.values.append(Parsed(MODELLED, values * 0 + 1, cause))

    def add_gaps(self) -> None:
        """Give its blanks as values, so that they can erase what is stored."""
        if self.blank is not None and not self.modelled:
            self.values.append(Parsed(RAIN, np.where(self.blank, GAP, np.nan), str))
