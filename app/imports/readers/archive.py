"""The sheets of one import, handed out in parts that bound its memory."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.imports.readers.notes import Fate, Note
from app.imports.readers.sheet import Sheet
from app.imports.readers.zeros import MONTH_OF_ZEROS
from app.science.loggers import Log
from app.science.raindays import Days
from app.science.readings import Readings

# A large archive is handled in parts of about this many values, which bounds its memory.
VALUES_AT_ONCE = 250_000


class ArchivePart(NamedTuple):
    """Some of an archive's values, and where each came from."""

    readings: Readings
    sheet: NDArray[np.int32]
    column: NDArray[np.int8]  # a place in the sheet's values
    row: NDArray[np.int32]

    def at(self, chosen: NDArray[np.bool_]) -> "ArchivePart":
        return ArchivePart(*(each[chosen] for each in self))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Archive:
    sheets: Sequence[Sheet]
    skipped: Sequence[str] = ()  # sheets and a folder's files that hold no table
    logs: Mapping[str, Log] = field(default_factory=dict)  # loggers' readings, by station

    @property
    def set_aside(self) -> list[Note]:
        return [note for sheet in self.sheets for note in sorted(sheet.notes.listed)]

    @property
    def zero_filled(self) -> list[str]:
        return [
            s.name for s in self.sheets if any(n.cause == MONTH_OF_ZEROS for n in s.notes.listed)
        ]

    @property
    def unused_columns(self) -> list[str]:
        return sorted({title for sheet in self.sheets for title in sheet.unused})

    @property
    def station_ids(self) -> list[str]:
        return sorted({id_ for sheet in self.sheets for id_ in sheet.ids} - {""})

    @property
    def readings(self) -> Readings:
        return Readings.join(part.readings for part in self.by_station())

    def remarks(self) -> Iterator[str]:
        """Yield remarks on anything else that the person who gave the files should know."""
        if self.unused_columns:
            yield f"Columns not read: {', '.join(map(repr, self.unused_columns))}"
        if self.skipped:
            yield f"Not read, having no table: {', '.join(self.skipped)}"
        for layout in sorted({sheet.layout for sheet in self.sheets if sheet.modelled}):
            yield f"{layout} is model output, and is marked so: it is no gauge's reading"
        yield from sorted({f"{s.layout}: {remark}" for s in self.sheets for remark in s.remarks})
        if self.zero_filled:
            yield (
                "Gaps were filled with zeros, so other zeros may be gaps too. Do not train on it. "
                "If those months were truly dry, give --keep-zeros"
            )

    def take_out(self, part: ArchivePart, causes: Mapping[int, str], outcome: Fate) -> None:
        """Take these of a part's values out of their sheets, with a note of each one's cause."""
        by_column: dict[tuple[int, int], dict[int, str]] = {}
        for at, cause in causes.items():
            by_column.setdefault((part.sheet[at], part.column[at]), {})[int(part.row[at])] = cause
        for (number, column), its in by_column.items():
            self.sheets[number].set_aside(column, its, outcome)

    def by_station(self) -> Iterator[ArchivePart]:
        return map(self.at_stations, self.station_groups())

    def station_groups(self) -> list[set[str]]:
        sizes = Counter[str]()
        for sheet in self.sheets:
            for id_, count in zip(sheet.ids, sheet.counts(), strict=True):
                sizes[id_] += count
        ids = np.array(self.station_ids, object)
        groups = np.cumsum([sizes[id_] for id_ in ids]) // VALUES_AT_ONCE
        return [set(ids[groups == group]) for group in np.unique(groups)]

    def at_stations(self, ids: set[str]) -> ArchivePart:
        sheets = [n for n, sheet in enumerate(self.sheets) if not ids.isdisjoint(sheet.ids)]
        return self._part(sheets, lambda sheet, _: sheet.at_stations(ids))

    def spans(self, most_days: int) -> list[tuple[np.datetime64, np.datetime64]]:
        """Return stretches of days that hold all the values, as (first day, day after the last)."""
        days = np.unique(np.concatenate([sheet.distinct_days() for sheet in self.sheets]))
        daily = sum(sum(sheet.counts()) for sheet in self.sheets) / max(len(days), 1)
        step, spans = int(np.clip(2 * VALUES_AT_ONCE / max(daily, 1), 30, most_days)), []
        while len(days):
            spans.append((days[0], days[0] + step))
            days = days[np.searchsorted(days, days[0] + step) :]
        return spans

    def between(self, start: np.datetime64, end: np.datetime64) -> ArchivePart:
        return self._part(range(len(self.sheets)), lambda _, days: (days >= start) & (days < end))

    def _part(
        self, sheets: Iterable[int], chosen: Callable[[Sheet, Days], NDArray[np.bool_]]
    ) -> ArchivePart:
        found = [(n, *each) for n in sheets for each in self.sheets[n].take(chosen)]
        sizes = [len(rows) for *_, rows in found]
        return ArchivePart(
            Readings.join(readings for _, _, readings, _ in found),
            np.array([each[0] for each in found], np.int32).repeat(sizes),
            np.array([each[1] for each in found], np.int8).repeat(sizes),
            np.concatenate([np.zeros(0, np.int32), *(rows for *_, rows in found)]),
        )
