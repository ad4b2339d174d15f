"""Everything that differs between PostgreSQL and SQLite."""

import sqlite3
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import psycopg
import sqlalchemy as sa
from psycopg.abc import PQGen
from sqlalchemy.dialects import postgresql, sqlite

from app.errors import InvalidError

T = TypeVar("T")

# Every ordinary write is short, so one that has waited this long is behind a stuck one.
LOCK_WAIT_S = 8

# Migrations and restores are long, and wait for each other.
LONG_WAIT_S = 3_600

# How long PostgreSQL may say nothing. A frozen server keeps its sockets open, so TCP never tells.
silence_limit_s: ContextVar[float] = ContextVar("silence_limit_s", default=LOCK_WAIT_S + 1)

DRIVER_ERRORS = (psycopg.Error, sqlite3.Error)

# A server that has vanished is noticed in seconds, where TCP alone would wait for minutes.
_PATIENCE = {
    **{"connect_timeout": "3", "tcp_user_timeout": "15000"},
    **{"keepalives_idle": "5", "keepalives_interval": "5", "keepalives_count": "2"},
}

_WRITER_LOCK = int.from_bytes(b"brishti")


def sqlite_engine(path: Path) -> sa.Engine:
    # Without the driver's own transactions, so that `lock_for_writing` can open them.
    options = {"timeout": LOCK_WAIT_S, "isolation_level": None}
    url = sa.URL.create("sqlite", database=str(path))
    engine = sa.create_engine(url, connect_args=options, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


class _WatchedConnection(psycopg.Connection[Any]):
    """Gives up on a server that has stopped answering. psycopg has no setting for that."""

    def wait(self, gen: PQGen[T], *arguments: Any, **options: Any) -> T:
        return super().wait(self._last_checks(gen), *arguments, **options)

    def _last_checks(self, steps: PQGen[T]) -> PQGen[T]:
        heard_s, limit_s = time.monotonic(), silence_limit_s.get()
        try:
            waiting = next(steps)
            while True:
                if ready := (yield waiting):  # also called ten times a second while nothing is
                    heard_s = time.monotonic()
                elif time.monotonic() - heard_s > limit_s:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(f"no answer for {limit_s:g} seconds")
                waiting = steps.send(ready)
        except StopIteration as done:
            result: T = done.value
            return result


def postgresql_engine(address: str) -> sa.Engine:
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        # The address itself stays out of the message: it may hold a password.
        raise InvalidError("BRISHTI_DATABASE_URL must look like postgresql://user@host/database")
    url = url.set(drivername="postgresql+psycopg", query={**_PATIENCE, **url.query})
    # Behind a pool such as PgBouncer, the next transaction may be on a connection that never saw a
    # prepared statement, or that has another under its name.
    options = {"prepare_threshold": None}
    engine = sa.create_engine(
        url, connect_args=options, pool_pre_ping=True, pool_timeout=2, hide_parameters=True
    )

    @sa.event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, arguments: Any, given: Any) -> Any:
        return _WatchedConnection.connect(*arguments, **given)

    return engine


def lock_for_writing(connection: sa.Connection, wait_s: int) -> None:
    """Become the only writer until the transaction ends."""
    if connection.dialect.name != "sqlite":
        # The second frees the lock if this process is suspended while it holds it.
        connection.exec_driver_sql(
            f"SET LOCAL lock_timeout = '{wait_s}s';"
            f"SET LOCAL idle_in_transaction_session_timeout = '{wait_s}s';"
            f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})"
        )
        return
    # SQLite's own waiting sleeps up to 100 ms at a time, and would often miss its turn.
    driver: Any = connection.connection.driver_connection
    deadline_s = time.monotonic() + wait_s
    driver.execute("PRAGMA busy_timeout = 1")
    try:
        while True:
            try:
                driver.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
                if not busy or time.monotonic() > deadline_s:
                    raise
    finally:
        driver.execute(f"PRAGMA busy_timeout = {1000 * LOCK_WAIT_S}")


def hold_snapshot(connection: sa.Connection) -> None:
    """See the store as it is now, until the transaction ends."""
    sqlite = connection.dialect.name == "sqlite"
    connection.exec_driver_sql(
        "BEGIN" if sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
    )


def continue_ids(connection: sa.Connection, table: sa.Table) -> None:
    """Move a table's next id past those of rows inserted with theirs. SQLite does so itself."""
    if connection.dialect.name != "sqlite" and (id_ := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, id_.name)
        following = sa.func.coalesce(sa.func.max(id_), 0) + 1
        connection.execute(sa.select(sa.func.setval(sequence, following, False)))


def copy_sqlite_file(source: Path, target: Path) -> None:
    """Copy a SQLite file, with whatever is still in its write-ahead log."""
    try:
        with closing(sqlite3.connect(source)) as given, closing(sqlite3.connect(target)) as copy:
            given.backup(copy)
    except sqlite3.Error as error:
        raise InvalidError(f"cannot read {source} as a backup: {error}") from error


def upsert(connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        connection.execute(_upsert_statement(connection.dialect.name, table), rows)


@cache
def _upsert_statement(dialect: str, table: sa.Table) -> sa.Insert:
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    changes = {c.name: insert.excluded[c.name] for c in table.columns if not c.primary_key}
    return insert.on_conflict_do_update(index_elements=table.primary_key.columns, set_=changes)
