"""The floors for requests: a FastAPI route that returns given bytes, and one that commits a row."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from fastapi import FastAPI, Request, Response

from app.platform.database import Database
from app.platform.settings import load_settings

TABLE = "floor_values"

_CREATE = (
    f"CREATE TABLE IF NOT EXISTS {TABLE} (station TEXT, day DATE, variable TEXT, "
    "value DOUBLE PRECISION, sender BIGINT, PRIMARY KEY (station, day, variable, sender))"
)


def create_table(database: Database) -> None:
    with database.write() as connection:
        connection.exec_driver_sql(_CREATE)


def commit(database: Database, rows: Iterable[Sequence[Any]]) -> None:
    """Store a row for each value by the driver alone, durably, and with none of Brishti's locks."""
    connection = database.engine.raw_connection()
    try:
        driver: Any = connection.driver_connection
        if database.engine.dialect.name == "sqlite":
            driver.execute("BEGIN IMMEDIATE")
            driver.executemany(f"INSERT INTO {TABLE} VALUES (?, ?, ?, ?, ?)", rows)
        else:
            with driver.cursor().copy(f"COPY {TABLE} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        driver.commit()
    finally:
        connection.close()


def create_app() -> FastAPI:
    app, body, settings, numbers = FastAPI(), b"", load_settings(), count(1)
    database = Database.at(settings.database_address, settings.home)

    @app.get("/bare")
    async def bare() -> Response:
        return Response(body, media_type="application/json")

    @app.put("/bare")
    async def hold(request: Request) -> None:
        nonlocal body
        body = await request.body()

    @app.post("/stations/{station}/observations")
    def store(station: str, report: dict[str, Any]) -> None:
        commit(database, [(station, report["date"], "rain_mm", report["rain_mm"], next(numbers))])

    return app
