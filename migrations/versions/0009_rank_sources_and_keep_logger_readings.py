"""Tell relayed values from a gauge's own, and keep loggers' readings."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    relayed = sa.Column("relayed", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("submissions", relayed)
    op.create_table(
        "logger_readings",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("station_id", sa.Text, nullable=False),
        sa.Column("import_id", sa.Integer),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("first_s", sa.BigInteger, nullable=False),
        sa.Column("last_s", sa.BigInteger, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_logger_readings")),
        sa.ForeignKeyConstraint(
            ["station_id"], ["stations.id"], name=op.f("fk_logger_readings_station_id")
        ),
    )
    op.create_index("ix_logger_readings_station_id", "logger_readings", ["station_id", "last_s"])
