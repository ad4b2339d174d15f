"""Reading observation files into one archive, or saying which options would read them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from app.errors import InvalidError
from app.imports.readers import checks, logged
from app.imports.readers.archive import Archive
from app.imports.readers.cells import Cells
from app.imports.readers.layouts import read_cells
from app.imports.readers.logged import Earlier, Logged
from app.imports.readers.options import Hints, OptionNeededError, ReadOptions, as_arguments
from app.imports.readers.placing import place_cells
from app.imports.readers.sheet import Sheet
from app.imports.readers.sources import Allowance, Source, Text, labels, naming, texts
from app.imports.readers.suggestions import shown_header
from app.imports.readers.table import Column, NoHeaderError, Table, first_lines
from app.imports.readers.zeros import flag_months_of_zeros
from app.science.stations import Register
from app.science.variables import FILED

# Options are tried on this much of a refused file, and so many times.
_TRIED_BYTES = 200_000
_MOST_TRIES = 8

# These cannot be wrong for a file, or are checked against it where they are applied.
_ALWAYS_USED = {"station", "date_order", "source", "keep_zeros", "skip_unknown"}


@dataclass
class _Found:
    sheets: list[Sheet] = field(default_factory=list)
    logged: list[Logged] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def read_files(
    sources: Sequence[Source],
    register: Register,
    now: datetime,
    options: ReadOptions | None = None,
    progress: Callable[[Sequence[Source]], Iterable[Source]] = iter,
    *,
    earlier_logs: Earlier | None = None,
    allowance: Allowance | None = None,
    overwrite: bool = False,
) -> Archive:
    """Read the files, with impossible cells set aside. By default each has its own allowance."""
    hints, found = Hints(options or ReadOptions(), register, now), _Found()
    if hints.options.variable not in (None, *FILED):
        raise InvalidError(
            f"--variable {hints.options.variable!r:.40} is none of {', '.join(FILED)}"
        )
    for source, label in zip(progress(sources), labels(sources), strict=True):
        with naming(source if isinstance(source, Path) else label):
            _read_file(texts(source, allowance), label, hints, found)
    if not found.sheets and not found.logged:
        raise InvalidError(f"no table is in {', '.join(found.skipped[:20])}")
    added_up, logs = logged.add_up(found.logged, hints, earlier_logs)
    archive = Archive([*found.sheets, *added_up], found.skipped, logs)
    checks.set_aside_impossible(archive, hints)
    checks.require_values(archive, blanks_count=overwrite)
    _require_options_used(archive, hints)
    checks.drop_outranked(archive)
    for sheet in archive.sheets:
        if not hints.options.keep_zeros and not sheet.added_lines:
            flag_months_of_zeros(sheet)
        sheet.mark_modelled()
    return archive


def _read_file(inside: list[Text], label: str, hints: Hints, found: _Found) -> None:
    several, before, failure = len(inside) > 1, len(found.sheets) + len(found.logged), None
    while inside:
        text = inside.pop(0)  # so that it is let go once it is read
        name = label + f"/{text.member}" * bool(text.member) + f"[{text.sheet}]" * bool(text.sheet)
        with naming(text.member), naming(text.sheet and f"sheet {text.sheet!r}"):
            try:
                for each in _sheets(text, name, hints):
                    found.logged.append(each) if isinstance(each, Logged) else found.sheets.append(
                        each
                    )
            except NoHeaderError as error:
                if not (several or hints.options.skip_unknown):
                    raise
                found.skipped.append(name)
                failure = error
            except InvalidError as error:
                raise _with_advice(error, text, hints) from error
    if (
        failure
        and not hints.options.skip_unknown
        and before == len(found.sheets) + len(found.logged)
    ):
        raise failure


def _sheets(text: Text, name: str, hints: Hints) -> Iterator[Sheet | Logged]:
    for number, (cells, table) in enumerate(read_cells(text, hints), 1):
        named = name if number == 1 else f"{name} (table {number})"
        sheet = _sheet(named, _with_sheet_name(cells, text, hints), table, hints)
        _require_values(sheet, cells, skip_unknown=hints.options.skip_unknown or bool(text.member))
        if cells.logger:
            yield logged.read_logs(sheet, cells, hints)
        elif cells.ranks and sheet.values and not hints.options.source:
            yield from sheet.by_source(cells.ranks)
        else:
            yield sheet


def _sheet(name: str, cells: Cells, table: Table, hints: Hints) -> Sheet:
    return place_cells(
        name, replace(cells, source=hints.options.source or cells.source), table, hints
    )


def _with_sheet_name(cells: Cells, text: Text, hints: Hints) -> Cells:
    """A workbook's sheet may be named for its station."""
    if cells.stations or not (station := hints.register.get(text.sheet or "")):
        return cells
    return replace(cells, stations=Column.constant("", station.id, len(cells.lines)))


def _require_values(sheet: Sheet, cells: Cells, *, skip_unknown: bool) -> None:
    if sheet.values or (cells.logger and any(sheet.ids)):
        return
    if not sheet.notes.listed:
        if sheet.blank is None or not sheet.blank.any():
            raise InvalidError("it holds no values")
        return
    first = min(sheet.notes.listed)
    if not (skip_unknown and first.cause.startswith("unknown station")):
        advice = ". Among other files, --skip-unknown passes it" * first.cause.startswith("unknown")
        raise InvalidError(f"line {first.line}: {first.cause}{advice}")


def _require_options_used(archive: Archive, hints: Hints) -> None:
    used = hints.used | _ALWAYS_USED
    if any(
        each.name == hints.options.variable for sheet in archive.sheets for each in sheet.values
    ):
        used.add("variable")
    if idle := {name: value for name, value in hints.options.given().items() if name not in used}:
        first = archive.sheets[0]
        read = (
            f"{first.name} is read as {first.layout}"
            + f", with rain in {first.rain_unit}" * bool(first.rain_unit)
        )
        raise InvalidError(f"{as_arguments(idle)} fits none of the files, so leave it out: {read}")


def _with_advice(error: InvalidError, text: Text, hints: Hints) -> InvalidError:
    """Add the header that was found, and all the options with which a trial then reads the text."""
    start = text._replace(utf8=text.utf8[: text.utf8.rfind(b"\n", 0, _TRIED_BYTES) + 1 or None])
    causes, options, outcome = [str(error)], dict[str, Any](), error
    while isinstance(outcome, OptionNeededError) and outcome.options and len(causes) < _MOST_TRIES:
        options |= outcome.options
        trial = Hints(hints.options.model_copy(update=options), hints.register, hints.now)
        try:
            list(_sheets(start, "", trial))
            break
        except InvalidError as later:
            if str(outcome := later) in causes:
                break
            causes.append(str(later))
    header = shown_header(first_lines(text), hints.now.date())
    said = ". Also, ".join(causes) + f". Its header is {header}" * bool(header)
    if not options:
        return InvalidError(said)
    return OptionNeededError(
        f"{said}. If they fit the file, add these options: {as_arguments(options)}", options
    )
