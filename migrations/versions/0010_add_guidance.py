"""Keep weather models' runs and what is learnt of them, and archive forecasts' whole curves."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("state", sa.Column("guidance", sa.Text, nullable=False, server_default=""))
    op.add_column("archive", sa.Column("curves", sa.LargeBinary))
    op.create_table(
        "guidance_runs",
        sa.Column("station_id", sa.Text, nullable=False),
        sa.Column("run_s", sa.BigInteger, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("last_day", sa.Date),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("days", sa.LargeBinary, nullable=False),
        sa.Column("periods", sa.LargeBinary),
        sa.PrimaryKeyConstraint("station_id", "run_s", "model", name=op.f("pk_guidance_runs")),
        sa.ForeignKeyConstraint(
            ["station_id"], ["stations.id"], name=op.f("fk_guidance_runs_station_id")
        ),
    )
    op.create_index("ix_guidance_runs_model", "guidance_runs", ["model", "run_s"])
    op.create_table(
        "guidance_lessons",
        sa.Column("issue", sa.Text, nullable=False),
        sa.Column("last_day", sa.Date, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("issue", "last_day", name=op.f("pk_guidance_lessons")),
    )
    op.create_table(
        "guidance_notes",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_guidance_notes")),
    )
    # Their curves for alerts have a new form, so the forecasts are issued again at the next start.
    op.execute("UPDATE forecasts SET valid_from_s = 0, valid_to_s = 0, digest = '', inputs = 0")
