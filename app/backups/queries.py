"""Copying a whole store, between databases of either kind."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from app.observations.storage.blocks import Block, rows_of
from app.platform import dialects, state
from app.platform.tables import (
    alert_messages,
    api_keys,
    areas,
    events,
    forecasts,
    guidance_runs,
    metadata,
    record_blocks,
    rules,
    sessions,
    submissions,
    webhooks,
)

Progress = Callable[[Sequence[Any]], Iterable[Any]]

_ROWS_AT_ONCE = 1_000

# Only a backup has it: the installed bundles, without which the store would not serve the same.
_files = sa.Table(
    "backed_up_files",
    sa.MetaData(),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
)


def is_unused(connection: sa.Connection) -> bool:
    kept = (submissions, guidance_runs, areas, api_keys, rules, webhooks)
    return not any(connection.execute(table.select().limit(1)).first() for table in kept)


class Outlasting(NamedTuple):
    """What clients have been told, and so must outlast a restore."""

    highest_count: int  # as `Tokens.restore_number` counts
    last_modified_s: int
    revoked: dict[str, datetime]  # by the key's digest

    @classmethod
    def load(cls, connection: sa.Connection) -> Self:
        def highest(column: sa.Column[int]) -> int:
            return connection.scalar(sa.select(sa.func.max(column))) or 0

        counts = (
            state.tokens(connection).restore_number,
            highest(forecasts.c.revision),
            highest(alert_messages.c.sequence),
            highest(events.c.cursor) // state.CURSORS_A_COUNT,
        )
        keys = sa.select(*api_keys.c["digest", "revoked_at"]).where(
            api_keys.c.revoked_at.is_not(None)
        )
        return cls(
            max(counts),
            highest(forecasts.c.modified_s),
            {row.digest: row.revoked_at for row in connection.execute(keys)},
        )


def carry_over(connection: sa.Connection, before: Outlasting) -> None:
    """Keep keys revoked, and have every forecast issued anew with a later time than any served."""
    for digest, moment in before.revoked.items():
        key = api_keys.update().where(api_keys.c.digest == digest)
        connection.execute(key.values(revoked_at=moment))
    modified_s = max(before.last_modified_s, Outlasting.load(connection).last_modified_s)
    void = {"inputs": 0, "digest": "", "modified_s": modified_s}
    connection.execute(forecasts.update().values(void))


def replace_all(source: sa.Connection, target: sa.Connection, progress: Progress) -> int:
    """Replace the rows of `target` with those of `source`, and return the count of values.

    `source` must be a snapshot, and `target` a write transaction.
    """
    count = 0
    for table in reversed(metadata.sorted_tables):
        target.execute(table.delete())
    for table in progress([table for table in metadata.sorted_tables if table is not sessions]):
        rows = source.execute(table.select().execution_options(yield_per=_ROWS_AT_ONCE))
        for part in rows.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in part])
            if table is record_blocks:
                blocks_read = [Block(row["station_id"], row["number"], row["body"]) for row in part]
                count += int((~rows_of(blocks_read)[0]["replaced"]).sum())
        dialects.continue_ids(target, table)
    return count


def save_files(connection: sa.Connection, files: Iterable[tuple[str, bytes]]) -> None:
    _files.create(connection)
    for name, body in files:
        connection.execute(_files.insert(), {"name": name, "body": body})


def saved_files(connection: sa.Connection) -> Iterator[tuple[str, bytes]]:
    if sa.inspect(connection).has_table(_files.name):
        yield from connection.execute(_files.select())


def is_a_store(connection: sa.Connection) -> bool:
    return sa.inspect(connection).has_table(submissions.name)
