"""What became of each line of an import."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from app.imports.readers.archive import Archive, ArchivePart
from app.imports.readers.notes import Note
from app.imports.schemas import FileRead, Finding, LineOutcome
from app.observations.merging import Outcome, Provenance
from app.quality.flags import Flag, spells
from app.science.distribution import Floats
from app.science.readings import Readings
from app.science.variables import CODES, MODELLED, NAMES

# Of corrected values, and of kept ones. Their lines are all listed.
MOST_EXPLAINED = 1_000
MOST_FLAGS = 10_000  # listed one by one. `findings` covers them all.

_OUTCOMES: tuple[LineOutcome, ...] = get_args(LineOutcome)  # starting as `Outcome` does


class ReportBuilder:
    def __init__(self, archive: Archive) -> None:
        self._sheets = archive.sheets
        self._outcomes = [np.full(sheet.last_line + 1, -1, np.int8) for sheet in self._sheets]
        self._notes, self._explained = archive.set_aside, Counter[Outcome]()
        self._suspect = [np.zeros(len(lines), bool) for lines in self._outcomes]
        self._flag_findings: list[Finding] = []
        self.flags: list[Flag] = []
        counts = sum((sheet.notes.counts for sheet in self._sheets), Counter())
        self.flagged, self.rejected = counts["flagged"], counts["rejected"]
        self._unlisted = counts.total() - len(self._notes)

    def flag(self, part: ArchivePart, flags: Sequence[Flag]) -> None:
        """Add flags to the report. They must be on the part's values."""
        if not flags:
            return
        self.flagged += len(flags)
        self.flags += flags[: max(MOST_FLAGS - len(self.flags), 0)]
        ids = part.readings.station_ids()
        keys, first = np.unique(part.readings.keys(ids), return_index=True)
        cells = Readings.from_rows([(f.station, f.date, f.field, f.value) for f in flags])
        places = dict(
            zip(flags, self._lines(part, first[keys.searchsorted(cells.keys(ids))]), strict=True)
        )
        for spell in spells(flags):
            for number, group in groupby(spell, lambda flag: places[flag][0]):
                start, *rest = its = list(group)
                self._suspect[number][lines := [places[flag][1] for flag in its]] = True
                what = f"{len(its)} values from" if rest else f"{start.value:g} on"
                cause = f"{what} {start.date} at {start.station}: {start.cause}"
                note = Note(self._sheets[number].name, min(lines), start.field, cause, "flagged")
                self._flag_findings.append(_finding(note, max(lines)))

    def enter(self, part: ArchivePart, outcome: NDArray[np.int8], before: Floats) -> None:
        if not len(outcome):
            return
        numbers, starts = np.unique(part.sheet, return_index=True)
        pieces = (np.split(each, starts[1:]) for each in (part.row, outcome))
        for number, rows, its in zip(numbers.tolist(), *pieces, strict=True):
            np.maximum.at(self._outcomes[number], self._sheets[number].lines[rows], its)
        given = part.readings.variable != CODES[MODELLED]
        for kind in (Outcome.CORRECTED, Outcome.KEPT):
            rows = np.flatnonzero((outcome == kind) & given)
            room = max(MOST_EXPLAINED - self._explained[kind], 0)
            self._explained[kind] += len(rows)
            self._notes += self._explain(part, rows[:room], kind, before)

    def files(self) -> Iterator[FileRead]:
        for sheet, outcomes, suspect in zip(
            self._sheets, self._outcomes, self._suspect, strict=True
        ):
            if sheet.added_lines:
                lines, standing_for = sheet.added_lines
                outcomes[lines] = outcomes[standing_for]
            marks = {name: outcomes == code for code, name in enumerate(_OUTCOMES)}
            marks["flagged"] = suspect
            for name, noted in sheet.notes.lines.items():
                marks[name][np.concatenate(noted)] = True
            first, last = sheet.ends()
            yield FileRead(
                name=sheet.name,
                layout=sheet.layout,
                modelled=sheet.modelled,
                source=sheet.source,
                stations=sheet.stations_read(),
                first_day=first,
                last_day=last,
                rain_unit=sheet.rain_unit,
                lines={name: _runs(its) for name, its in marks.items() if its.any()},
            )

    def findings(self) -> list[Finding]:
        found = [*merged(self._notes), *self._flag_findings]
        return sorted(found, key=lambda finding: (finding.file, finding.line))

    def remarks(self) -> Iterator[str]:
        if self._unlisted:
            yield f"{self._unlisted:,} more findings are counted, and not listed"
        for kind, count in self._explained.items():
            if count > MOST_EXPLAINED:
                yield f"Of {count} {_OUTCOMES[kind]} values, {MOST_EXPLAINED} are explained"

    def _lines(self, part: ArchivePart, rows: NDArray[np.int64]) -> Iterator[tuple[int, int]]:
        """Yield the sheet number and line of each of these values."""
        for number, row in zip(part.sheet[rows].tolist(), part.row[rows].tolist(), strict=True):
            yield number, int(self._sheets[number].lines[row])

    def _explain(
        self, part: ArchivePart, rows: NDArray[np.int64], kind: Outcome, before: Floats
    ) -> Iterator[Note]:
        for row, (number, line) in zip(rows.tolist(), self._lines(part, rows), strict=True):
            name = self._sheets[number].name
            field, value = NAMES[part.readings.variable[row]], part.readings.value[row]
            was, now = ("missing" if np.isnan(v) else f"{v:g}" for v in (before[row], value))
            if kind is Outcome.CORRECTED:
                yield Note(name, line, field, f"was {was}, and is now {now}", "corrected")
            elif self._sheets[number].marks_model_output(part.row[row]):
                yield Note(name, line, "row", "model output never replaces a reading", "kept")
            else:
                relayed = self._sheets[number].source is Provenance.RELAY
                why = "a gauge's own is better than a relay" if relayed else "corrected by hand"
                cause = f"stays {was}, as {why}; --overwrite would make it {now}"
                yield Note(name, line, field, cause, "kept")


def merged(notes: Iterable[Note]) -> Iterator[Finding]:
    """Yield findings, merging the notes that say the same thing of consecutive lines."""

    def saying(note: Note) -> tuple[str, ...]:
        return note.file, note.what, note.cause, note.outcome

    for _, alike in groupby(sorted(notes, key=lambda note: (saying(note), note.line)), saying):
        first, *rest = alike
        last = first
        for note in rest:
            if note.line > last.line + 1:
                yield _finding(first, last.line)
                first = note
            last = note
        yield _finding(first, last.line)


def _finding(note: Note, last_line: int) -> Finding:
    file, line, field, cause, outcome = note
    return Finding(
        file=file, line=line, last_line=last_line, outcome=outcome, field=field, cause=cause
    )


def _runs(marked: NDArray[np.bool_]) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(np.pad(marked, 1)))
    return list(zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True))
