"""What became of each line of an import."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from app.core.distribution import Floats
from app.core.flags import Flag, spells
from app.core.merging import Outcome
from app.core.readings import Readings
from app.core.variables import CODES, MODELLED, NAMES
from app.forecasting.receipts import FileRead, Finding, LineOutcome
from app.readers.files import Archive, Part
from app.readers.sheet import Note

# Of corrected values, and of kept ones. Their lines are all listed.
MOST_EXPLAINED = 1_000

_OUTCOMES: tuple[LineOutcome, ...] = get_args(LineOutcome)  # starting as `Outcome` does


class Ledger:
    def __init__(self, archive: Archive) -> None:
        self._sheets = archive.sheets
        self._outcomes = [np.full(sheet.lines.max() + 1, -1, np.int8) for sheet in self._sheets]
        self._notes, self._explained = archive.set_aside, Counter[Outcome]()
        self._places: dict[Flag, tuple[str, int]] = {}
        self._flagged: dict[tuple[object, ...], Flag] = {}
        self.rejected = sum(note.outcome == "rejected" for note in self._notes)

    @property
    def flags(self) -> list[Flag]:
        return sorted(self._flagged.values())

    def flag(self, part: Part, flags: Sequence[Flag]) -> None:
        """The flags must be on the part's values."""
        ids = part.readings.station_ids()
        keys, first = np.unique(part.readings.keys(ids), return_index=True)
        cells = Readings.from_rows([(f.station, f.date, f.field, f.value) for f in flags])
        rows = first[np.searchsorted(keys, cells.keys(ids))]
        self._places.update(zip(flags, self._lines(part, rows), strict=True))
        self._flagged.update(((f.station, f.date, f.field), f) for f in flags)

    def enter(self, part: Part, outcome: NDArray[np.int8], before: Floats) -> None:
        numbers, starts = np.unique(part.sheet, return_index=True)
        pieces = (np.split(each, starts[1:]) for each in (part.row, outcome))
        for number, rows, its in zip(numbers.tolist(), *pieces, strict=True):
            np.maximum.at(self._outcomes[number], self._sheets[number].lines[rows], its)
        if self._flagged:
            for row in part.readings[outcome == Outcome.KEPT].rows():
                self._flagged.pop(row[:3], None)
        given = part.readings.variable != CODES[MODELLED]
        for kind in (Outcome.CORRECTED, Outcome.KEPT):
            rows = np.flatnonzero((outcome == kind) & given)
            room = max(MOST_EXPLAINED - self._explained[kind], 0)
            self._explained[kind] += len(rows)
            self._notes += self._explain(part, rows[:room], kind, before)

    def files(self) -> Iterator[FileRead]:
        noted: dict[tuple[str, LineOutcome], list[int]] = defaultdict(list)
        for note in self._notes:
            if note.outcome in ("flagged", "rejected"):
                noted[note.file, note.outcome].append(note.line)
        for name, line in map(self._places.__getitem__, self._flagged.values()):
            noted[name, "flagged"].append(line)
        for sheet, outcomes in zip(self._sheets, self._outcomes, strict=True):
            lines = {
                name: _runs(noted.get((sheet.name, name)) or np.flatnonzero(outcomes == code))
                for code, name in enumerate(_OUTCOMES)
            }
            lines = {name: runs for name, runs in lines.items() if runs}
            yield FileRead(
                name=sheet.name, layout=sheet.layout, modelled=sheet.modelled, lines=lines
            )

    def findings(self) -> list[Finding]:
        found = list(merged(self._notes))
        for spell in spells(self._flagged.values()):
            for name, group in groupby(spell, lambda flag: self._places[flag][0]):
                first, *rest = flags = list(group)
                lines = [self._places[flag][1] for flag in flags]
                what = f"{len(flags)} values from" if rest else f"{first.value:g} on"
                cause = f"{what} {first.date} at {first.station}: {first.cause}"
                note = Note(name, min(lines), first.field, cause, "flagged")
                found.append(_finding(note, max(lines)))
        return sorted(found, key=lambda finding: (finding.file, finding.line))

    def remarks(self) -> Iterator[str]:
        for kind, count in self._explained.items():
            if count > MOST_EXPLAINED:
                yield f"Of {count} {_OUTCOMES[kind]} values, {MOST_EXPLAINED} are explained"

    def _lines(self, part: Part, rows: NDArray[np.int64]) -> Iterator[tuple[str, int]]:
        for number, row in zip(part.sheet[rows].tolist(), part.row[rows].tolist(), strict=True):
            yield self._sheets[number].name, int(self._sheets[number].lines[row])

    def _explain(
        self, part: Part, rows: NDArray[np.int64], kind: Outcome, before: Floats
    ) -> Iterator[Note]:
        for row, (name, line) in zip(rows.tolist(), self._lines(part, rows), strict=True):
            field, value = NAMES[part.readings.variable[row]], part.readings.value[row]
            was = "missing" if np.isnan(before[row]) else f"{before[row]:g}"
            if kind is Outcome.CORRECTED:
                yield Note(name, line, field, f"was {was}, and is now {value:g}", "corrected")
            elif self._sheets[part.sheet[row]].marks_model_output(part.row[row]):
                yield Note(
                    name, line, "row", "model output does not replace what is stored", "kept"
                )
            else:
                cause = f"stays {was}, as corrected by hand; --overwrite would make it {value:g}"
                yield Note(name, line, field, cause, "kept")


def merged(notes: Iterable[Note]) -> Iterator[Finding]:
    """Notes that say the same of one line after another become one."""

    def saying(note: Note) -> tuple[str, ...]:
        return note.file, note.what, note.cause, note.outcome

    for _, alike in groupby(sorted(notes, key=saying), saying):
        note, *_ = group = list(alike)
        for first, last in (
            _runs([each.line for each in group]) if group[1:] else [(note.line,) * 2]
        ):
            yield _finding(note._replace(line=first), last)


def _finding(note: Note, last_line: int) -> Finding:
    file, line, field, cause, outcome = note
    return Finding(
        file=file, line=line, last_line=last_line, outcome=outcome, field=field, cause=cause
    )


def _runs(lines: Sequence[int] | NDArray[np.int64]) -> list[tuple[int, int]]:
    ordered = np.unique(np.asarray(lines, np.int64))
    firsts = ordered[np.diff(ordered, prepend=-2) > 1]
    lasts = ordered[np.diff(ordered, append=np.iinfo(np.int64).max) > 1]
    return list(zip(firsts.tolist(), lasts.tolist(), strict=True))
