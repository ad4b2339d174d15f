"""The schema. Every change here needs a migration."""

from datetime import UTC, datetime

import sqlalchemy as sa


class UtcTime(sa.TypeDecorator[datetime]):
    """A column for times. SQLite drops offsets, so they go in as UTC and come out marked so."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, _: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, _: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


# Named constraints, because SQLite's batch migrations can only alter those.
metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)

stations = sa.Table(
    "stations",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("latitude", sa.Double, nullable=False),
    sa.Column("longitude", sa.Double, nullable=False),
    sa.Column("timezone", sa.Text, nullable=False),
    sa.Column("rain_day_hour", sa.Integer, nullable=False),
    sa.Column("active", sa.Boolean, nullable=False),
    sa.Column("wmo", sa.Text),
    sa.Column("division", sa.Text),
    sa.Column("elevation_m", sa.Double),
    sa.Column("aliases", sa.JSON, nullable=False),
    sa.Column("rain_day_minute", sa.Integer, nullable=False, server_default="0"),
)

own_normals = sa.Table(
    "own_normals",
    metadata,
    sa.Column("station_id", sa.ForeignKey(stations.c.id), primary_key=True),
    sa.Column("inputs", sa.Text, nullable=False),
    sa.Column("body", sa.LargeBinary),
)

# The body is a `Definition`.
areas = sa.Table(
    "areas",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
)

# One row, whose columns `state.Tokens` explains. Workers read it to know when to drop their copies.
state = sa.Table(
    "state",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("stations", sa.Text, nullable=False),
    sa.Column("verdicts", sa.Text, nullable=False),
    sa.Column("restore_number", sa.BigInteger, nullable=False),
    sa.Column("changes", sa.BigInteger, nullable=False),
    sa.Column("guidance", sa.Text, nullable=False, server_default=""),
    sa.Column("areas", sa.Text, nullable=False, server_default=""),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("station_id", sa.Text, primary_key=True),  # or an area's id
    sa.Column("due_s", sa.Double, nullable=False),  # this and the next are by the service's clock
    sa.Column("done_at_s", sa.Double, nullable=False, server_default="0"),
    sa.Column("asked", sa.BigInteger, nullable=False),  # the change that last asked for it
    sa.Column("seen", sa.BigInteger, nullable=False, server_default="-1"),  # by its last run
    sa.Column("holder", sa.Text, nullable=False, server_default=""),
    sa.Column("leased_until_s", sa.Double, nullable=False, server_default="0"),
    sa.Column("finished_s", sa.Double, nullable=False, server_default="0"),
)

# A request or a file, and the days within which its values lie.
submissions = sa.Table(
    "submissions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("received_at", UtcTime, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("first_day", sa.Date),
    sa.Column("last_day", sa.Date),
    sa.Column("import_id", sa.Integer),  # for a file: the id of its import's first submission
    sa.Column("undone_at", UtcTime),
    sa.Column("overwrite", sa.Boolean, nullable=False, server_default=sa.true()),
    sa.Column("changed", sa.Boolean, nullable=False, server_default=sa.true()),
    sa.Column("relayed", sa.Boolean, nullable=False, server_default=sa.false()),
)

# `logger_queries.py` has the body's format.
logger_readings = sa.Table(
    "logger_readings",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("station_id", sa.ForeignKey(stations.c.id), nullable=False),
    sa.Column("import_id", sa.Integer),
    sa.Column("received_at", UtcTime, nullable=False),
    sa.Column("first_s", sa.BigInteger, nullable=False),
    sa.Column("last_s", sa.BigInteger, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Index(None, "station_id", "last_s"),
)

# `given.py` has the body's format.
given_values = sa.Table(
    "given_values",
    metadata,
    sa.Column("station_id", sa.ForeignKey(stations.c.id), primary_key=True),
    sa.Column("submission_id", sa.ForeignKey(submissions.c.id), primary_key=True, index=True),
    sa.Column("first_day", sa.Date, nullable=False),
    sa.Column("last_day", sa.Date, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
)

# `blocks.py` has the body's format. `version` is the change that last wrote it.
record_blocks = sa.Table(
    "record_blocks",
    metadata,
    sa.Column("station_id", sa.ForeignKey(stations.c.id), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("version", sa.BigInteger, nullable=False, index=True),
    sa.Column("first_day", sa.Date),
    sa.Column("last_day", sa.Date),
    sa.Column("body", sa.LargeBinary, nullable=False),
)

# Each station's live forecast. The blobs are last, so SQLite reads the rest without them.
forecasts = sa.Table(
    "forecasts",
    metadata,
    sa.Column("station_id", sa.ForeignKey(stations.c.id), primary_key=True),
    sa.Column("valid_from_s", sa.Double, nullable=False),
    sa.Column("valid_to_s", sa.Double, nullable=False),
    sa.Column("modified_s", sa.BigInteger, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("inputs", sa.BigInteger, nullable=False),
    sa.Column("published", sa.BigInteger, nullable=False, index=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Column("members", sa.LargeBinary, nullable=False),
    sa.Column("outlook", sa.LargeBinary, nullable=False),
    sa.Column("curves", sa.LargeBinary, nullable=False),
)

archive = sa.Table(
    "archive",
    metadata,
    sa.Column("origin", sa.Date, primary_key=True),
    sa.Column("station_id", sa.ForeignKey(stations.c.id), primary_key=True),
    sa.Column("issue", sa.Text, primary_key=True),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("model_version", sa.Text, nullable=False),
    sa.Column("figures", sa.LargeBinary, nullable=False),
    sa.Column("curves", sa.LargeBinary),
)

# `guidance/queries.py` has the format of `days` and `periods`.
guidance_runs = sa.Table(
    "guidance_runs",
    metadata,
    sa.Column("station_id", sa.ForeignKey(stations.c.id), primary_key=True),
    sa.Column("run_s", sa.BigInteger, primary_key=True),
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("last_day", sa.Date),
    sa.Column("received_at", UtcTime, nullable=False),
    sa.Column("days", sa.LargeBinary, nullable=False),
    sa.Column("periods", sa.LargeBinary),
    sa.Index(None, "model", "run_s"),
)

guidance_lessons = sa.Table(
    "guidance_lessons",
    metadata,
    sa.Column("issue", sa.Text, primary_key=True),
    sa.Column("last_day", sa.Date, primary_key=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
)

guidance_notes = sa.Table(
    "guidance_notes",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
)

verdicts = sa.Table(
    "verdicts",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("station_id", sa.ForeignKey(stations.c.id), nullable=False),
    sa.Column("day", sa.Date, nullable=False, index=True),
    sa.Column("variable", sa.Text, nullable=False),
    sa.Column("value", sa.Double, nullable=False),
    sa.Column("verdict", sa.Text, nullable=False),
    sa.Column("reason", sa.Text),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("given_at", UtcTime, nullable=False),
)

activations = sa.Table(
    "activations",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("version", sa.Text, nullable=False),
    sa.Column("activated_at", UtcTime, nullable=False),
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("stations", sa.JSON(none_as_null=True)),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("revoked_at", UtcTime),
)

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("proof", sa.Text, nullable=False),
    sa.Column("key_id", sa.ForeignKey(api_keys.c.id)),
    sa.Column("expires_at", UtcTime, nullable=False),
)

# From here on, a `body` is the JSON that users receive. The other columns are for finding it.
rules = sa.Table(
    "rules",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
)

watches = sa.Table(
    "watches",
    metadata,
    sa.Column("station_id", sa.ForeignKey(stations.c.id), primary_key=True),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("gauge", sa.Text, nullable=False),
)

reviews = sa.Table(
    "reviews",
    metadata,
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("station_id", sa.ForeignKey(stations.c.id), primary_key=True),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("risk", sa.Double, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
)

alerts = sa.Table(
    "alerts",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("station_id", sa.ForeignKey(stations.c.id)),  # null for an area's
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("updated_at", UtcTime, nullable=False, index=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
)

alert_messages = sa.Table(
    "alert_messages",
    metadata,
    sa.Column("alert_id", sa.ForeignKey(alerts.c.id), primary_key=True),
    sa.Column("sequence", sa.Integer, primary_key=True),
    sa.Column("sent_at", UtcTime, nullable=False),
    sa.Column("expires_at", UtcTime, nullable=False, index=True),
    sa.Column("cap_reference", sa.Text),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Column("cap", sa.LargeBinary),
    sa.Column("forecast", sa.LargeBinary),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("cursor", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("exercise", sa.Boolean, nullable=False),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
)

webhooks = sa.Table(
    "webhooks",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("events", sa.JSON, nullable=False),
    sa.Column("exercises", sa.Boolean, nullable=False),
    sa.Column("active", sa.Boolean, nullable=False),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("secret", sa.Text, nullable=False),
    sa.Column("old_secret", sa.Text),
    sa.Column("old_until_s", sa.Double, nullable=False),
    sa.Column("paused_until_s", sa.Double, nullable=False, server_default="0"),
    *(
        sa.Column(name, sa.JSON(none_as_null=True))
        for name in ("rules", "levels", "stations", "areas")
    ),
)

deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("webhook_id", sa.ForeignKey(webhooks.c.id), primary_key=True),
    sa.Column("cursor", sa.ForeignKey(events.c.cursor), primary_key=True, index=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("queued_s", sa.Double, nullable=False),
    sa.Column("due_s", sa.Double),
    sa.Column("tries", sa.Integer, nullable=False),
    sa.Column("attempts", sa.JSON, nullable=False),
    sa.Index("ix_deliveries_due", "webhook_id", "due_s"),
)
