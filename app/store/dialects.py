"""Everything that differs between PostgreSQL and SQLite."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import psycopg
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from app.core.errors import InvalidError

# Long enough to sit out the import of a national archive.
LOCK_WAIT_S = 60

DRIVER_ERRORS = (psycopg.Error, sqlite3.Error)

# A server that has vanished is noticed in seconds, where TCP alone would wait for minutes.
_PATIENCE = {
    **{"connect_timeout": "5", "tcp_user_timeout": "15000"},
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
    return sa.create_engine(url, connect_args=options, pool_pre_ping=True, hide_parameters=True)


def lock_for_writing(connection: sa.Connection) -> None:
    """Become the only writer until the transaction ends."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql(
            f"SET LOCAL lock_timeout = '{LOCK_WAIT_S}s';"
            f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})"
        )


def hold_snapshot(connection: sa.Connection) -> None:
    """See the store as it is now, until the transaction ends."""
    sqlite = connection.dialect.name == "sqlite"
    connection.exec_driver_sql(
        "BEGIN" if sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
    )


def continue_ids(connection: sa.Connection, table: sa.Table) -> None:
    """After rows were inserted with their ids. SQLite needs no telling."""
    if connection.dialect.name != "sqlite" and (id_ := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, id_.name)
        following = sa.func.coalesce(sa.func.max(id_), 0) + 1
        connection.execute(sa.select(sa.func.setval(sequence, following, False)))


def copy_sqlite_file(source: Path, target: Path) -> None:
    """With whatever is still in its write-ahead log."""
    try:
        with closing(sqlite3.connect(source)) as given, closing(sqlite3.connect(target)) as copy:
            given.backup(copy)
    except sqlite3.Error as error:
        raise InvalidError(f"cannot read {source} as a backup: {error}") from error


def bulk_insert(connection: sa.Connection, table: sa.Table, rows: Iterable[Sequence[Any]]) -> None:
    """Rows hold every column in order, with days as ISO text."""
    driver: Any = connection.connection.driver_connection
    into = f"{table.name} ({', '.join(table.columns.keys())})"
    if connection.dialect.name == "sqlite":
        driver.executemany(f"INSERT INTO {into} VALUES ({', '.join('?' * len(table.c))})", rows)
        return
    with driver.cursor() as cursor, cursor.copy(f"COPY {into} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def upsert(connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        connection.execute(_upsert_statement(connection.dialect.name, table), rows)


@cache
def _upsert_statement(dialect: str, table: sa.Table) -> sa.Insert:
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    changes = {c.name: insert.excluded[c.name] for c in table.columns if not c.primary_key}
    return insert.on_conflict_do_update(index_elements=table.primary_key.columns, set_=changes)
