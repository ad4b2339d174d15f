"""Keep what each submission gave, and let a receiver pause its webhook."""

import json
import zlib
from collections import defaultdict
from datetime import date
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_EPOCH = date(1970, 1, 1)

# A file never gives a missing value: one under its name was cleared by another of its values.
_HISTORY = sa.text("""
    SELECT submission_id, day, variable, value FROM (
        SELECT submission_id, day, variable, value FROM observations WHERE station_id = :id
        UNION ALL
        SELECT submission_id, day, variable, value FROM earlier_values WHERE station_id = :id
    ) AS history JOIN submissions ON submissions.id = submission_id
    WHERE undone_at IS NULL AND (value IS NOT NULL OR import_id IS NULL)
    ORDER BY submission_id, day
""").columns(day=sa.Date)


def upgrade() -> None:
    # Whatever an earlier submission left in the history, it did write.
    for name in ("overwrite", "changed"):
        op.add_column(
            "submissions", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.true())
        )
    op.add_column(
        "webhooks", sa.Column("paused_until_s", sa.Double(), nullable=False, server_default="0")
    )
    given_values = op.create_table(
        "given_values",
        sa.Column("station_id", sa.Text(), nullable=False),
        sa.Column("submission_id", sa.Integer(), nullable=False),
        sa.Column("first_day", sa.Date(), nullable=False),
        sa.Column("last_day", sa.Date(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["station_id"], ["stations.id"], name=op.f("fk_given_values_station_id")
        ),
        sa.ForeignKeyConstraint(
            ["submission_id"], ["submissions.id"], name=op.f("fk_given_values_submission_id")
        ),
        sa.PrimaryKeyConstraint("station_id", "submission_id", name=op.f("pk_given_values")),
    )
    op.create_index(op.f("ix_given_values_submission_id"), "given_values", ["submission_id"])

    connection = op.get_bind()
    for id_ in connection.scalars(sa.text("SELECT id FROM stations")).all():
        history = connection.execute(_HISTORY, {"id": id_}).all()
        rows = [_row(id_, by, list(values)) for by, values in groupby(history, itemgetter(0))]
        if rows:
            op.bulk_insert(given_values, rows)
    op.execute(
        "DELETE FROM earlier_values WHERE submission_id IN "
        "(SELECT id FROM submissions WHERE undone_at IS NOT NULL)"
    )


def _row(station_id: str, submission_id: int, values: list[Any]) -> dict[str, Any]:
    days, amounts = defaultdict(list), defaultdict(list)
    for _, day, name, value in values:
        days[name].append((day - _EPOCH).days)
        amounts[name].append(value)
    body = {name: [[b - a for a, b in pairwise([0, *days[name]])], amounts[name]] for name in days}
    return {
        "station_id": station_id,
        "submission_id": submission_id,
        "first_day": values[0].day,
        "last_day": values[-1].day,
        "body": zlib.compress(json.dumps(body).encode()),
    }
