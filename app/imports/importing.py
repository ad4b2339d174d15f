"""Storing files, and taking them back."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from app.imports import queries
from app.imports.readers import checks
from app.imports.readers.archive import Archive
from app.imports.report import ReportBuilder
from app.imports.schemas import ImportReport, PastImport, Undone
from app.imports.undo_queries import UndoDraft
from app.observations import logger_queries
from app.observations.merging import Provenance
from app.observations.storage import given
from app.observations.storage.writing import Draft, Submission
from app.quality.checking import days_at_once, flags_on
from app.runtime import Runtime
from app.science.loggers import Log
from app.science.repeats import MEMORY
from app.webhooks.corrections import announce_corrections

LAST_ID = 2**31 - 1  # that the store's column holds
_SMALL_BYTES = 100_000

Progress = Callable[[Sequence[Any], str], Iterable[Any]]


def stored_logs(runtime: Runtime, station_id: str, coming: Log) -> Log:
    """Return the logger's stored readings that the coming ones may complete."""
    with runtime.database.read() as connection:
        return logger_queries.load(connection, station_id, coming).log


def store_archive(
    runtime: Runtime,
    archive: Archive,
    sender: str | None = None,
    progress: Progress = lambda items, _: items,
    *,
    overwrite: bool = False,
    dry_run: bool = False,
) -> ImportReport:
    """Work out an import with no lock held, and store it in one short transaction."""
    builder, by = ReportBuilder(archive), f", by {sender}" if sender else ""
    if not all(sheet.modelled for sheet in archive.sheets):
        _check(runtime, archive, builder, progress)
    if overwrite:
        checks.add_gaps(archive)
    sources = [
        Submission(f"import {s.name}{by}", *s.ends(), s.source is Provenance.RELAY)
        for s in archive.sheets
    ]
    with runtime.database.read() as connection:
        draft = Draft(connection, sources, importing=True, overwrite=overwrite)
    for ids in progress(archive.station_groups(), "Comparing"):
        part = archive.at_stations(ids)
        with runtime.database.read() as connection:
            builder.enter(part, *draft.add(connection, part.readings, part.sheet))
    import_id = None
    if not dry_run:
        with runtime.database.write() as connection:
            import_id = draft.commit(connection, now := runtime.clock())
            logs = {
                id_: logger_queries.worth_keeping(log, now) for id_, log in archive.logs.items()
            }
            logger_queries.save(connection, logs, now, draft.import_id)
            announce_corrections(runtime, connection, draft.corrected)
    return ImportReport(
        **vars(draft.tally()),
        flags=[flag._asdict() for flag in sorted(builder.flags)],
        flagged=builder.flagged,
        import_id=import_id,
        dry_run=dry_run,
        rejected=builder.rejected,
        files=list(builder.files()),
        findings=builder.findings(),
        remarks=[*archive.remarks(), *builder.remarks()],
    )


def past_imports(runtime: Runtime, limit: int, at_most: int | None = None) -> list[PastImport]:
    with runtime.database.read() as connection:
        return [PastImport(**each._asdict()) for each in queries.latest(connection, limit, at_most)]


def is_small(runtime: Runtime, import_id: int) -> bool:
    """Say whether undoing it takes less time than starting a process would."""
    with runtime.database.read() as connection:
        return given.size(connection, import_id) <= _SMALL_BYTES


def undo_import(runtime: Runtime, import_id: int) -> Undone:
    with runtime.database.read() as connection:
        draft = UndoDraft(connection, import_id)
    with runtime.database.write() as connection:
        undone = draft.commit(connection, runtime.clock())
        announce_corrections(runtime, connection, draft.spans)
    return Undone(
        restored=undone.restored, removed=undone.removed, repeated_by=sorted(undone.repeated_by)
    )


def _check(runtime: Runtime, archive: Archive, builder: ReportBuilder, progress: Progress) -> None:
    with runtime.database.read() as connection:
        view = runtime.view(connection)
        for start, end in progress(archive.spans(days_at_once(view).days), "Checking"):
            part = archive.between(start - np.timedelta64(MEMORY), end)
            builder.flag(part, flags_on(connection, view, part.readings, start))
