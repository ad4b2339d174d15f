"""Observation files as one archive, with every impossible cell set aside."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidError
from app.imports.readers.cells import Hints
from app.imports.readers.layouts import read_cells
from app.imports.readers.sheet import Note, Sheet
from app.imports.readers.sources import Source, labels, naming, texts
from app.imports.readers.table import NoHeaderError
from app.observations.bounds import impossible
from app.science.raindays import Days
from app.science.readings import Readings
from app.science.stations import Register
from app.science.variables import FILED

# A large archive is handled in parts of about this many values, which bounds its memory.
VALUES_AT_ONCE = 250_000


class ArchivePart(NamedTuple):
    """Some of an archive's values, and where each came from."""

    readings: Readings
    sheet: NDArray[np.int32]
    column: NDArray[np.int8]  # a place in the sheet's values
    row: NDArray[np.int32]


@dataclass(frozen=True)
class Archive:
    sheets: Sequence[Sheet]
    skipped: Sequence[str]  # a workbook's sheets that hold no known layout

    @property
    def set_aside(self) -> list[Note]:
        return [note for sheet in self.sheets for note in sorted(sheet.notes)]

    @property
    def zero_filled(self) -> list[str]:
        return [s.name for s in self.sheets if any(n.outcome == "flagged" for n in s.notes)]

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
            yield f"Sheets not read, having no known header: {', '.join(self.skipped)}"
        for layout in sorted({sheet.layout for sheet in self.sheets if sheet.modelled}):
            yield f"{layout} is model output, and is marked so: it is no gauge's reading"
        for layout in sorted({sheet.layout for sheet in self.sheets if sheet.moved}):
            yield f"{layout}'s rain is dated by the station's rain day that most of it fell in"
        if self.zero_filled:
            yield "Gaps were filled with zeros, so other zeros may be gaps too. Do not train on it"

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


def read_files(
    sources: Sequence[Source],
    register: Register,
    now: datetime,
    hints: Hints | None = None,
    progress: Callable[[Sequence[Source]], Iterable[Source]] = iter,
) -> Archive:
    hints, sheets, skipped = hints or Hints(), [], list[str]()
    if hints.variable not in (None, *FILED):
        raise InvalidError(f"--variable {hints.variable!r:.40} is none of {', '.join(FILED)}")
    for source, label in zip(progress(sources), labels(sources), strict=True):
        with naming(source if isinstance(source, Path) else label):
            sheets += _sheets(source, label, register, hints, skipped)
    if len({sheet.modelled for sheet in sheets}) > 1:
        raise InvalidError("import model output apart from gauges' readings")

    # Checked together, so that two files that disagree are caught too.
    archive, usable = Archive(sheets, skipped), 0
    for readings, numbers, columns, rows in archive.by_station():
        causes = impossible(readings, register, now)
        for at, cause in causes.items():
            sheets[numbers[at]].set_aside(columns[at], rows[at], cause)
        usable += len(readings) - len(causes)
    if not usable:
        raise InvalidError(f"no value can be used; the first fault is {archive.set_aside[0]}")
    for sheet in sheets:
        sheet.mark_modelled()
    return archive


def _sheets(
    source: Source, label: str, register: Register, hints: Hints, skipped: list[str]
) -> list[Sheet]:
    found, sheets = texts(source), []
    while found:
        text, name = found.pop(0), label
        named = register.get(text.sheet) if text.sheet else None
        name += f"[{text.sheet}]" if text.sheet else ""
        try:
            with naming(f"sheet {text.sheet!r}") if text.sheet else nullcontext():
                cells, broken = read_cells(text, register, hints)
                its = replace(hints, station=hints.station or (None if cells.stations else named))
                if named and its.station not in (None, named) and not cells.stations:
                    raise InvalidError(f"--station is not {named.id}, which the sheet is named for")
                sheets.append(Sheet.of(name, cells, broken, register, its.station))
        except InvalidError as error:
            if not isinstance(error.__cause__, NoHeaderError) or not (found or sheets):
                raise
            skipped.append(name)
    return sheets
