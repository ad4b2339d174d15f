"""Store the record in blocks of days, and keep all due work in one table of jobs."""

import struct
import zlib
from datetime import date
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_EPOCH, _BLOCK_DAYS = date(1970, 1, 1), 128
_ROW = struct.Struct("<BB??Id")
_VARIABLES = (
    *("rain_mm", "trace", "rained", "rain_days", "modelled", "rain_so_far_mm", "as_of"),
    *("temp_mean_c", "temp_min_c", "temp_max_c", "dew_point_c", "humidity_pct", "sunshine_h"),
    *("evaporation_mm", "wind_speed_ms", "pressure_hpa", "station_pressure_hpa", "cloud_okta"),
    *("visibility_km", "temp_at_reading_c", "humidity_at_reading_pct", "pressure_at_reading_hpa"),
    *("cloud_at_reading_okta", "eastward_wind_at_reading_ms", "northward_wind_at_reading_ms"),
)
_CODES = {name: code for code, name in enumerate(_VARIABLES)}

_HISTORY = sa.text("""
    SELECT day, variable, import_id, replaced, submission_id, value FROM (
        SELECT day, variable, submission_id, value, 0 AS replaced
        FROM observations WHERE station_id = :id
        UNION ALL
        SELECT day, variable, submission_id, value, 1 FROM earlier_values WHERE station_id = :id
    ) AS history LEFT JOIN submissions ON submissions.id = submission_id
    ORDER BY day, submission_id
""").columns(day=sa.Date)


def upgrade() -> None:
    _add_state_and_jobs()
    _move_record()
    _void_forecasts()
    with op.batch_alter_table("watches") as watches:
        watches.drop_column("due_s")


def _station_key(table: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_station_id")
    return sa.ForeignKeyConstraint(["station_id"], ["stations.id"], name=name)


def _add_state_and_jobs() -> None:
    op.create_table(
        "state",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("stations", sa.Text(), nullable=False),
        sa.Column("verdicts", sa.Text(), nullable=False),
        sa.Column("restore_number", sa.BigInteger(), nullable=False),
        sa.Column("changes", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_state")),
    )
    op.execute("INSERT INTO state VALUES (1, '', '', 0, 0)")
    op.drop_table("versions")
    op.create_table(
        "jobs",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("station_id", sa.Text(), nullable=False),
        sa.Column("due_s", sa.Double(), nullable=False),
        sa.Column("done_at_s", sa.Double(), nullable=False, server_default="0"),
        sa.Column("asked", sa.BigInteger(), nullable=False),
        sa.Column("seen", sa.BigInteger(), nullable=False, server_default="-1"),
        sa.Column("holder", sa.Text(), nullable=False, server_default=""),
        sa.Column("leased_until_s", sa.Double(), nullable=False, server_default="0"),
        sa.Column("finished_s", sa.Double(), nullable=False, server_default="0"),
        _station_key("jobs"),
        sa.PrimaryKeyConstraint("kind", "station_id", name=op.f("pk_jobs")),
    )
    for kind in ("report", "forecast", "alerts"):
        op.execute(
            "INSERT INTO jobs (kind, station_id, due_s, asked) "
            f"SELECT '{kind}', id, 2, 0 FROM stations"
        )


def _move_record() -> None:
    record_blocks = op.create_table(
        "record_blocks",
        sa.Column("station_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("first_day", sa.Date(), nullable=True),
        sa.Column("last_day", sa.Date(), nullable=True),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        _station_key("record_blocks"),
        sa.PrimaryKeyConstraint("station_id", "number", name=op.f("pk_record_blocks")),
    )
    op.create_index(op.f("ix_record_blocks_version"), "record_blocks", ["version"])
    connection = op.get_bind()
    for id_ in connection.scalars(sa.text("SELECT id FROM stations")).all():
        history = connection.execute(_HISTORY, {"id": id_}).all()
        by_block = groupby(history, lambda row: (row[0] - _EPOCH).days // _BLOCK_DAYS)
        if rows := [_block(id_, number, list(values)) for number, values in by_block]:
            op.bulk_insert(record_blocks, rows)
    op.drop_table("earlier_values")
    op.drop_table("observations")


def _block(station_id: str, number: int, values: list[Any]) -> dict[str, Any]:
    places = {id_: place for place, id_ in enumerate(sorted({row[4] for row in values}))}
    packed = b"".join(
        _ROW.pack(
            (day - _EPOCH).days % _BLOCK_DAYS,
            _CODES[name],
            import_id is not None,
            replaced,
            places[submission_id],
            float("nan") if value is None else value,
        )
        for day, name, import_id, replaced, submission_id, value in values
    )
    return {
        "station_id": station_id,
        "number": number,
        "version": 0,
        "first_day": values[0].day,
        "last_day": values[-1].day,
        "body": struct.pack(f"<{1 + len(places)}I", len(places), *places) + zlib.compress(packed),
    }


def _void_forecasts() -> None:
    """Keep each station's revision and time. Its forecast is issued again at the next start."""
    kept = op.get_bind().execute(sa.text("SELECT station_id, modified_s, revision FROM forecasts"))
    blobs = "body", "members", "outlook", "curves"
    void = {"valid_from_s": 0, "valid_to_s": 0, "digest": "", "inputs": 0, "published": 0}
    rows = [dict(row) | void | dict.fromkeys(blobs, b"") for row in kept.mappings().all()]
    op.drop_table("forecasts")
    forecasts = op.create_table(
        "forecasts",
        sa.Column("station_id", sa.Text(), nullable=False),
        sa.Column("valid_from_s", sa.Double(), nullable=False),
        sa.Column("valid_to_s", sa.Double(), nullable=False),
        sa.Column("modified_s", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("inputs", sa.BigInteger(), nullable=False),
        sa.Column("published", sa.BigInteger(), nullable=False),
        *(sa.Column(name, sa.LargeBinary(), nullable=False) for name in blobs),
        _station_key("forecasts"),
        sa.PrimaryKeyConstraint("station_id", name=op.f("pk_forecasts")),
    )
    op.create_index(op.f("ix_forecasts_published"), "forecasts", ["published"])
    if rows:
        op.bulk_insert(forecasts, rows)
