"""Tokens that change with what workers keep copies of."""

import secrets
from typing import Literal, NamedTuple

import sqlalchemy as sa

from app.store.dialects import upsert
from app.store.tables import versions

_ALL = versions.select()


class Tokens(NamedTuple):
    stations: str = ""  # and the active bundle
    record: str = ""  # changes only when values are taken away, which no submission shows


def tokens(connection: sa.Connection) -> Tokens:
    return Tokens(**{row.name: row.token for row in connection.execute(_ALL)})


def mark_changed(
    connection: sa.Connection, name: Literal["stations", "record"] = "stations"
) -> None:
    # Random, not a count: after a rollback, a count would come round again for other contents.
    upsert(connection, versions, [{"name": name, "token": secrets.token_hex(8)}])
