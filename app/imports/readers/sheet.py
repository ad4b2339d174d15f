"""One table's values, placed at their stations and days."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidError
from app.imports.readers.cells import Cells, Parsed, station_ids
from app.science.raindays import DAY, Days
from app.science.readings import Readings
from app.science.stations import Register, Station
from app.science.variables import CODES, MODELLED, VARIABLES, Period

_ANY_DAY = date(2021, 1, 15)


class Note(NamedTuple):
    """A note of what became of a value or a row, on one line of a file."""

    file: str
    line: int
    what: str
    cause: str
    outcome: Literal["rejected", "flagged", "kept", "corrected"] = "rejected"

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.what}: {self.cause}"


@dataclass
class Sheet:
    """One table's values with their stations and days, as arrays by row.

    A row that has no station or no day has no values.
    """

    name: str
    layout: str
    modelled: bool
    lines: NDArray[np.int32]
    ids: list[str]
    station: NDArray[np.int32]  # a place in `ids`
    days: Days
    moves: NDArray[np.int64]  # by place in `ids`: the days from a row's date to its rain day
    values: list[Parsed]
    of_rain_day: list[bool]  # for each of `values`
    notes: list[Note]
    unused: list[str]

    @classmethod
    def of(
        cls,
        name: str,
        cells: Cells,
        broken: dict[int, str],
        register: Register,
        given: Station | None,
    ) -> Self:
        (days, undated), lines = cells.dated, cells.lines
        ids, codes = station_ids(cells.stations, given, register, ~np.isnat(days))
        unknown = (np.array(ids, object) == "")[codes] & ~np.isnat(days)
        causes = broken | {int(lines[row]): cause for row, cause in undated.items()}
        if cells.stations:
            causes |= _unknown_stations(cells.stations.texts, codes[unknown], lines[unknown])
        notes = [Note(name, line, "row", cause) for line, cause in causes.items()]
        notes += [Note(name, line, "row", why, "flagged") for line, why in cells.gaps.items()]
        for parsed in cells.values:
            parsed.values[unknown | np.isnat(days)] = np.nan
        values = [parsed for parsed in cells.values if not np.isnan(parsed.values).all()]
        if not values:
            raise InvalidError(
                f"line {min(notes).line}: {min(notes).cause}" if notes else "it holds no values"
            )
        moves = np.array([_move(cells, register.find(id_)) if id_ else 0 for id_ in ids])
        rainy = [VARIABLES[parsed.name].period is Period.RAIN_DAY for parsed in values]
        placed = lines, ids, codes, days, moves, values, rainy
        return cls(name, cells.layout, cells.modelled, *placed, notes, [*cells.unused])

    @property
    def moved(self) -> bool:
        return bool(self.moves.any())

    @property
    def last_line(self) -> int:
        return max([int(self.lines.max()), *(note.line for note in self.notes)])

    def counts(self) -> list[int]:
        """Return about how many values each station in `ids` has."""
        rows = np.bincount(self.station, minlength=len(self.ids))
        return [count * len(self.values) for count in rows.tolist()]

    def at_stations(self, ids: Collection[str]) -> NDArray[np.bool_]:
        chosen: NDArray[np.bool_] = np.array([id_ in ids for id_ in self.ids])[self.station]
        return chosen

    def distinct_days(self) -> Days:
        days = np.unique(self.days[~np.isnat(self.days)])
        return np.unique(days[:, None] + np.unique([0, *self.moves]))

    def ends(self) -> tuple[date, date]:
        days = self.distinct_days()
        return days[0].item(), days[-1].item()

    def marks_model_output(self, row: int) -> bool:
        return self.modelled or any(n == MODELLED and v[row] == 1 for n, v, _ in self.values)

    def take(
        self, chosen: Callable[[Self, Days], NDArray[np.bool_]]
    ) -> Iterator[tuple[int, Readings, NDArray[np.int32]]]:
        """Yield each column's index, its readings on the chosen rows, and those rows."""
        by_move: dict[bool, tuple[Days, NDArray[np.int32]]] = {}
        for column, (name, values, _) in enumerate(self.values):
            moves = self.moved and self.of_rain_day[column]
            if moves not in by_move:
                days = self.days + self.moves[self.station] if moves else self.days
                by_move[moves] = days, np.flatnonzero(chosen(self, days)).astype(np.int32)
            days, rows = by_move[moves]
            if len(rows := rows[~np.isnan(values[rows])]):
                ids, variable = np.array(self.ids, object), np.full(len(rows), CODES[name], np.int8)
                yield (
                    column,
                    Readings(ids[self.station[rows]], days[rows], variable, values[rows]),
                    rows,
                )

    def set_aside(self, column: int, row: int, cause: str) -> None:
        name, values, unreadable = self.values[column]
        cause = unreadable(row) if np.isinf(values[row]) else cause
        self.notes.append(Note(self.name, int(self.lines[row]), name, cause))
        values[row] = np.nan

    def mark_modelled(self) -> None:
        """If the sheet is model output, add a mark for each remaining value, on the same date."""
        if self.modelled:
            self.values += [Parsed(MODELLED, each.values * 0 + 1, str) for each in self.values]
            self.of_rain_day *= 2


def _move(cells: Cells, station: Station) -> int:
    """Return the days to add to a source's date, to reach the rain day that ends nearest to it."""
    cells.require(station)
    if cells.day_end is None:
        return 0
    late = cells.day_end(station, _ANY_DAY) - station.calendar.rain_day_end(_ANY_DAY)
    return (late + timedelta(hours=12)) // DAY


def _unknown_stations(
    texts: list[str], codes: NDArray[np.int32], lines: NDArray[np.int32]
) -> dict[int, str]:
    causes = {
        code: f"unknown station {name[0][:60]!r}; add it to the register, or give --station"
        if (name := texts[code].strip().splitlines())
        else "no station"
        for code in np.unique(codes).tolist()
    }
    return dict(zip(lines.tolist(), map(causes.__getitem__, codes.tolist()), strict=True))
