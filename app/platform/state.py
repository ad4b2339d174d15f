"""Tokens that change with what workers keep copies of, and the count of all changes."""

import secrets
from typing import Literal, NamedTuple

import sqlalchemy as sa

from app.errors import ConflictError
from app.platform.tables import state

# Cursors count every station's events, and so rise far faster than one station's counts.
CURSORS_A_COUNT = 1_000

_READ = sa.select(
    *state.c["stations", "verdicts", "restore_number", "changes", "guidance", "areas"]
)
_COUNT = state.update().values(changes=state.c.changes + 1).returning(state.c.changes)


class Tokens(NamedTuple):
    stations: str  # with their own normals, and the active bundle
    verdicts: str
    restore_number: int  # every revision and sequence from before the last restore lies below it
    changes: int  # rises with every change to the record, a forecast, an alert or a job
    guidance: str  # the past runs that are learnt from; empty while the store has no runs
    areas: str

    @property
    def restore_cursor(self) -> int:
        """Return a cursor above that of every event from before the last restore."""
        return self.restore_number * CURSORS_A_COUNT


def tokens(connection: sa.Connection) -> Tokens:
    return Tokens(*connection.execute(_READ).one())


def count_change(connection: sa.Connection) -> int:
    """Return a change's number. Writers take turns, so numbers rise in the order of commits."""
    number: int = connection.execute(_COUNT).scalar_one()
    return number


def mark_changed(
    connection: sa.Connection, name: Literal["stations", "verdicts", "guidance", "areas"]
) -> None:
    # Random, not a count: after a rollback, a count would come round again for other contents.
    connection.execute(state.update().values({name: secrets.token_hex(8)}))
    count_change(connection)


def forget_guidance(connection: sa.Connection) -> None:
    connection.execute(state.update().values(guidance=""))


def mark_restored(connection: sa.Connection, number: int) -> None:
    connection.execute(state.update().values(restore_number=number))


def require_same_store(now: Tokens, then: Tokens) -> None:
    if now.restore_number != then.restore_number:
        raise ConflictError("the store was restored meanwhile; try again")
