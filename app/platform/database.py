"""Connections, transactions and migrations."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError

from app.errors import BrishtiError, UnavailableError
from app.platform import dialects

Connection = sa.Connection

SQLITE_FILE = "brishti.sqlite3"

# A wheel carries the migrations beside this file; a checkout keeps them at its top.
_PACKAGED = Path(__file__).parent / "migrations"
MIGRATIONS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "migrations"


class Database:
    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine
        self._writer, self._next = threading.Lock(), threading.Lock()

    @classmethod
    def at(cls, url: str | None, home: Path) -> Self:
        if url:
            return cls(dialects.postgresql_engine(url))
        home = home.expanduser()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return cls(dialects.sqlite_engine(home / SQLITE_FILE))

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with _failures_as_unavailable(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self.read() as connection:
            dialects.hold_snapshot(connection)
            yield connection

    @contextmanager
    def write(self, *, long: bool = False) -> Iterator[Connection]:
        """Yield one transaction, alone among all writers, and on disk once the block ends.

        Keep it short: work things out before it. Only a migration or a restore is `long`.
        """
        wait_s = dialects.LONG_WAIT_S if long else dialects.LOCK_WAIT_S
        # Threads queue here, so they neither poll SQLite nor use up the pool. The next in line
        # holds a lock of its own, or a thread that writes in a loop would keep jumping the queue.
        deadline_s = time.monotonic() + wait_s
        with self._next:
            acquired = self._writer.acquire(timeout=max(deadline_s - time.monotonic(), 0))
        if not acquired:
            raise UnavailableError("the store is busy with another write")
        usual = dialects.silence_limit_s.set(wait_s + 1)
        try:
            with (
                _suspension_put_off(),
                _failures_as_unavailable(),
                self.engine.begin() as connection,
            ):
                dialects.lock_for_writing(connection, wait_s)
                yield connection
        finally:
            dialects.silence_limit_s.reset(usual)
            self._writer.release()

    def migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.read() as connection:
            revision = MigrationContext.configure(connection).get_current_revision()
        if revision == ScriptDirectory.from_config(config).get_current_head():
            return
        with self.write(long=True) as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise BrishtiError(
                    f"the store is from a newer Brishti, or another program: {error}"
                ) from error

    def close(self) -> None:
        self.engine.dispose()


@contextmanager
def _suspension_put_off() -> Iterator[None]:
    """Hold back Ctrl-Z until the block ends, or a suspended command would block every writer."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    asked: list[int] = []
    usual = signal.signal(signal.SIGTSTP, lambda number, _: asked.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTSTP, usual)
        if asked:
            signal.raise_signal(signal.SIGTSTP)


@contextmanager
def _failures_as_unavailable() -> Iterator[None]:
    try:
        yield
    except (sa.exc.DBAPIError, sa.exc.TimeoutError, *dialects.DRIVER_ERRORS) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise UnavailableError(f"cannot use the store: {cause}") from error
