"""Tokens that change with what workers keep copies of."""

import secrets
from typing import Literal, NamedTuple

import sqlalchemy as sa

from app.store.dialects import upsert
from app.store.tables import versions

# Cursors count every station's events, and so rise far faster than one station's counts.
CURSORS_A_COUNT = 1_000

_ALL = versions.select()


class Tokens(NamedTuple):
    stations: str = ""  # and the active bundle
    record: str = ""  # changes only when values are taken away, which no submission shows
    restore: str = "0"

    @property
    def restore_number(self) -> int:
        """Every revision and sequence from before the last restore lies below this."""
        return int(self.restore)

    @property
    def restore_cursor(self) -> int:
        """The same for the events' cursors."""
        return self.restore_number * CURSORS_A_COUNT


def tokens(connection: sa.Connection) -> Tokens:
    return Tokens(**{row.name: row.token for row in connection.execute(_ALL)})


def mark_changed(
    connection: sa.Connection, name: Literal["stations", "record"] = "stations"
) -> None:
    # Random, not a count: after a rollback, a count would come round again for other contents.
    upsert(connection, versions, [{"name": name, "token": secrets.token_hex(8)}])


def mark_restored(connection: sa.Connection, number: int) -> None:
    upsert(connection, versions, [{"name": "restore", "token": str(number)}])
    mark_changed(connection, "record")
