"""A backup is one SQLite file, whichever database it came from."""

import os
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from app.core.errors import ConflictError, InvalidError
from app.inference.shelf import Shelf
from app.settings import Settings
from app.store import copying, dialects, setup
from app.store.copying import Progress
from app.store.database import SQLITE_FILE, Database


def back_up(settings: Settings, file: Path, progress: Progress) -> int:
    """Of one moment, while the service goes on. Gives the count of values."""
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
                count = copying.replace_all(source, target, progress)
                copying.save_files(target, Shelf(settings.home).files())
        (made := Path(folder, SQLITE_FILE)).chmod(0o600)  # it holds the webhooks' secrets
        made.rename(file)
    os.sync()
    return count


def restore(settings: Settings, file: Path, progress: Progress, *, replace: bool) -> int:
    """In one transaction. `file` may also be a SQLite store, of this release or an earlier one."""
    file.open("rb").close()  # for a plain word on a missing file
    store = Database.at(settings.database_address, settings.home)
    store.migrate()
    with TemporaryDirectory(prefix="brishti-") as folder:
        dialects.copy_sqlite_file(file, Path(folder, SQLITE_FILE))  # so that it can be migrated
        with closing(Database.at(None, Path(folder))) as copy:
            with copy.read() as source:
                if not copying.is_a_store(source):
                    raise InvalidError(f"{file} is not a backup of Brishti's")
            copy.migrate()
            with copy.read() as source, store.write() as target:
                if not (replace or copying.is_unused(target)):
                    raise ConflictError("the store is in use; --replace would erase what it holds")
                Shelf(settings.home).install_files(copying.saved_files(source))
                count = copying.replace_all(source, target, progress)
                setup.mark_changed(target, "record")
    return count
