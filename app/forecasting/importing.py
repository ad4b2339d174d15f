"""Storing files, and taking them back."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from app.core.errors import ConflictError, NotFoundError
from app.core.repeats import MEMORY
from app.forecasting.checking import DAYS_AT_ONCE, flags_on
from app.forecasting.desk import Desk
from app.forecasting.ledger import Ledger
from app.forecasting.receipts import ImportReport, PastImport, Undone
from app.readers.files import Archive
from app.store import forecasts, imports, setup, undoing, watches
from app.store.database import Connection
from app.store.writing import Submission, Writer

LAST_ID = 2**31 - 1  # that the store's column holds

Progress = Callable[[Sequence[Any], str], Iterable[Any]]


def store_archive(
    desk: Desk,
    archive: Archive,
    sender: str | None = None,
    progress: Progress = lambda items, _: items,
    *,
    overwrite: bool = False,
    dry_run: bool = False,
) -> ImportReport:
    """In one transaction. Reissuing is left to the service."""
    ledger, by = Ledger(archive), f", by {sender}" if sender else ""
    # Before the write lock is taken, so that reports wait no longer than they must.
    if not any(sheet.modelled for sheet in archive.sheets):
        _check(desk, archive, ledger, progress)
    sources = [Submission(f"import {sheet.name}{by}", *sheet.ends()) for sheet in archive.sheets]
    with desk.database.read() if dry_run else desk.database.write() as connection:
        writer = Writer(
            connection, sources, desk.clock(), importing=True, overwrite=overwrite, dry_run=dry_run
        )
        for ids in progress(archive.station_groups(), "Comparing" if dry_run else "Storing"):
            part = archive.at_stations(ids)
            ledger.enter(part, *writer.save(part.readings, part.sheet))
        if writer.import_id:
            _announce(connection)
    return ImportReport(
        **vars(writer.tally),
        flags=[flag._asdict() for flag in sorted(ledger.flags)],
        flagged=ledger.flagged,
        import_id=writer.import_id,
        dry_run=dry_run,
        rejected=ledger.rejected,
        files=list(ledger.files()),
        findings=ledger.findings(),
        remarks=[*archive.remarks(), *ledger.remarks()],
    )


def past_imports(desk: Desk, limit: int, at_most: int | None = None) -> list[PastImport]:
    with desk.database.read() as connection:
        return [PastImport(**each._asdict()) for each in imports.latest(connection, limit, at_most)]


def undo_import(desk: Desk, import_id: int) -> Undone:
    with desk.database.write() as connection:
        found = imports.latest(connection, 1, import_id)
        if not found or found[0].id != import_id:
            raise NotFoundError(f"there is no import {import_id}")
        if found[0].undone_at:
            raise ConflictError(f"import {import_id} has been undone already")
        undone = undoing.undo(connection, import_id, desk.clock())
        setup.mark_changed(connection, "record")
        _announce(connection)
    return Undone(
        restored=undone.restored, removed=undone.removed, repeated_by=sorted(undone.repeated_by)
    )


def _check(desk: Desk, archive: Archive, ledger: Ledger, progress: Progress) -> None:
    with desk.database.read() as connection:
        view = desk.view(connection)
        for start, end in progress(archive.spans(DAYS_AT_ONCE.days), "Checking"):
            part = archive.between(start - np.timedelta64(MEMORY), end)
            ledger.flag(part, flags_on(connection, view, part.readings, start))


def _announce(connection: Connection) -> None:
    forecasts.outdate_all(connection)
    watches.wake_all(connection)
