"""Keep areas, their alerts and their jobs; webhooks' filters; and added gauges' own normals."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("state", sa.Column("areas", sa.Text, nullable=False, server_default=""))
    op.add_column(
        "stations", sa.Column("rain_day_minute", sa.Integer, nullable=False, server_default="0")
    )
    for name in ("rules", "levels", "stations", "areas"):
        op.add_column("webhooks", sa.Column(name, sa.JSON(none_as_null=True)))
    op.create_table(
        "areas",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_areas")),
    )
    op.create_table(
        "own_normals",
        sa.Column("station_id", sa.Text, nullable=False),
        sa.Column("inputs", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary),
        sa.PrimaryKeyConstraint("station_id", name=op.f("pk_own_normals")),
        sa.ForeignKeyConstraint(
            ["station_id"], ["stations.id"], name=op.f("fk_own_normals_station_id")
        ),
    )
    with op.batch_alter_table("jobs") as jobs:
        jobs.drop_constraint("fk_jobs_station_id", type_="foreignkey")

    # SQLite alters a table by dropping it, which it refuses while messages refer to its rows.
    op.execute("CREATE TABLE kept_messages AS SELECT * FROM alert_messages")
    op.execute("DELETE FROM alert_messages")
    with op.batch_alter_table("alerts") as alerts:
        alerts.alter_column("station_id", existing_type=sa.Text, nullable=True)
    op.execute("INSERT INTO alert_messages SELECT * FROM kept_messages")
    op.drop_table("kept_messages")
