"""Storing files, and taking them back."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from app.core.repeats import MEMORY
from app.forecasting.checking import DAYS_AT_ONCE, flags_on
from app.forecasting.desk import Desk
from app.forecasting.ledger import Ledger
from app.forecasting.receipts import ImportReport, PastImport, Undone
from app.readers.files import Archive
from app.store import given, imports
from app.store.undoing import UndoDraft
from app.store.writing import Draft, Submission

LAST_ID = 2**31 - 1  # that the store's column holds
_SMALL_BYTES = 100_000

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
    """Work out an import with no lock held, and store it in one short transaction."""
    ledger, by = Ledger(archive), f", by {sender}" if sender else ""
    if not any(sheet.modelled for sheet in archive.sheets):
        _check(desk, archive, ledger, progress)
    sources = [Submission(f"import {sheet.name}{by}", *sheet.ends()) for sheet in archive.sheets]
    with desk.database.read() as connection:
        draft = Draft(connection, sources, importing=True, overwrite=overwrite)
    for ids in progress(archive.station_groups(), "Comparing"):
        part = archive.at_stations(ids)
        with desk.database.read() as connection:
            ledger.enter(part, *draft.add(connection, part.readings, part.sheet))
    import_id = None
    if not dry_run:
        with desk.database.write() as connection:
            import_id = draft.commit(connection, desk.clock())
    return ImportReport(
        **vars(draft.tally()),
        flags=[flag._asdict() for flag in sorted(ledger.flags)],
        flagged=ledger.flagged,
        import_id=import_id,
        dry_run=dry_run,
        rejected=ledger.rejected,
        files=list(ledger.files()),
        findings=ledger.findings(),
        remarks=[*archive.remarks(), *ledger.remarks()],
    )


def past_imports(desk: Desk, limit: int, at_most: int | None = None) -> list[PastImport]:
    with desk.database.read() as connection:
        return [PastImport(**each._asdict()) for each in imports.latest(connection, limit, at_most)]


def is_small(desk: Desk, import_id: int) -> bool:
    """Say whether undoing it takes less time than starting a process would."""
    with desk.database.read() as connection:
        return given.size(connection, import_id) <= _SMALL_BYTES


def undo_import(desk: Desk, import_id: int) -> Undone:
    with desk.database.read() as connection:
        draft = UndoDraft(connection, import_id)
    with desk.database.write() as connection:
        undone = draft.commit(connection, desk.clock())
    return Undone(
        restored=undone.restored, removed=undone.removed, repeated_by=sorted(undone.repeated_by)
    )


def _check(desk: Desk, archive: Archive, ledger: Ledger, progress: Progress) -> None:
    with desk.database.read() as connection:
        view = desk.view(connection)
        for start, end in progress(archive.spans(DAYS_AT_ONCE.days), "Checking"):
            part = archive.between(start - np.timedelta64(MEMORY), end)
            ledger.flag(part, flags_on(connection, view, part.readings, start))
