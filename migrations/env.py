"""Alembic's entry point. The service passes its connection; `alembic` opens the settings'."""

from alembic import context

from app.platform.database import Connection, Database
from app.platform.settings import load_settings
from app.platform.tables import metadata


def run(connection: Connection) -> None:
    # SQLite can only alter a table by copying it, which batch mode does.
    context.configure(connection=connection, target_metadata=metadata, render_as_batch=True)
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    settings = load_settings()
    with Database.at(settings.database_address, settings.home).write() as opened:
        run(opened)
