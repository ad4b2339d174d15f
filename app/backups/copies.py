"""Making and restoring backups. A backup is one SQLite file, whichever database it came from."""

import os
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from app.alerts import check_queries
from app.alerts.restoring import Announced, reconcile
from app.backups import queries
from app.backups.queries import Outlasting, Progress
from app.errors import ConflictError, InvalidError
from app.models.registry import BundleRegistry
from app.platform import dialects, job_queue, state
from app.platform.database import SQLITE_FILE, Connection, Database
from app.platform.job_queue import Kind, Priority
from app.platform.settings import Settings
from app.science.raindays import system_clock

# Recent, so that the seconds since fit the store's 32-bit counts until 2090.
_COUNTED_FROM = datetime(2024, 1, 1, tzinfo=UTC)


def back_up(settings: Settings, file: Path, progress: Progress) -> int:
    """Copy a snapshot of the store to `file` while the service runs. Return the count of values."""
    if file.exists():
        raise ConflictError(f"{file} exists already")
    if not settings.database_url and not (settings.home.expanduser() / SQLITE_FILE).exists():
        raise InvalidError(f"there is no store in {settings.home}")
    store = Database.at(settings.database_address, settings.home)
    store.migrate()
    with TemporaryDirectory(prefix=".brishti-", dir=file.parent) as folder:
        with closing(Database.at(None, Path(folder))) as copy:
            copy.migrate()
            with store.snapshot() as source, copy.write() as target:
                count = queries.replace_all(source, target, progress)
                queries.save_files(target, BundleRegistry(settings.home).files())
        (made := Path(folder, SQLITE_FILE)).chmod(0o600)  # it holds the webhooks' secrets
        made.rename(file)
    os.sync()
    return count


def restore(settings: Settings, file: Path, progress: Progress, *, replace: bool) -> int:
    """Replace the store with a backup in one transaction, and return the count of values.

    `file` may also be a SQLite store, of this release or an earlier one.
    """
    file.open("rb").close()  # for a plain word on a missing file
    store = Database.at(settings.database_address, settings.home)
    store.migrate()
    with TemporaryDirectory(prefix="brishti-") as folder:
        dialects.copy_sqlite_file(file, Path(folder, SQLITE_FILE))  # so that it can be migrated
        with closing(Database.at(None, Path(folder))) as copy:
            with copy.read() as source:
                if not queries.is_a_store(source):
                    raise InvalidError(f"{file} is not a backup of Brishti's")
            copy.migrate()
            with copy.read() as source, store.write(long=True) as target:
                if not (replace or queries.is_unused(target)):
                    raise ConflictError("the store is in use; --replace would erase what it holds")
                BundleRegistry(settings.home).install_files(queries.saved_files(source))
                return _replace(source, target, settings, progress)


def _replace(source: Connection, target: Connection, settings: Settings, progress: Progress) -> int:
    before, announced = Outlasting.load(target), Announced.load(target)
    count, now = queries.replace_all(source, target, progress), system_clock()
    # Where the old store is lost, only the time can tell how far its counts may have gone.
    elapsed_s = int((now - _COUNTED_FROM).total_seconds())
    number = 1 + max(elapsed_s, before.highest_count, Outlasting.load(target).highest_count)
    state.mark_restored(target, number)
    queries.carry_over(target, before)
    reconcile(target, announced, number, settings, now)
    check_queries.forget_silence(target)
    job_queue.release_all(target)
    job_queue.ask(target, Kind.FORECAST)
    job_queue.ask(target, Kind.ALERTS, priority=Priority.OBSERVED)
    return count
