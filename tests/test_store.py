from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

from app.store.database import MIGRATIONS, Database
from app.store.tables import metadata
from tests.harness import processes
from tests.helpers import failed, ok, succeeded


def test_the_migrations_build_the_schema(service):
    with service.desk.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.mark.parametrize("revision", ["0001", "0002"])
def test_a_released_store_opens_whole(revision, store, start):
    database = Database.at(store.get("BRISHTI_DATABASE_URL"), Path(store["BRISHTI_HOME"]))
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS))
    with database.write() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
        for statement in (
            "stations (id, name, latitude, longitude, timezone, rain_day_hour, active, aliases) "
            "VALUES ('sylhet', 'Sylhet', 24.9, 91.88, 'Asia/Dhaka', 6, true, '[]')",
            "submissions (received_at, source) VALUES ('2022-06-16 00:30:00', 'key old')",
            "observations VALUES ('sylhet', '2022-06-16', 'rain_mm', 58, 1)",
            "submissions (received_at, source) VALUES ('2022-06-16 00:40:00', 'import old.csv')",
            "observations VALUES ('sylhet', '2020-01-01', 'rain_mm', 0, 2)",
            "forecasts (station_id, outdated, valid_from_s, valid_to_s, modified_s, revision, "
            "digest, body) VALUES ('sylhet', false, 0, 9e9, 0, 7, 'digest', '{}')",
        ):
            connection.execute(sa.text(f"INSERT INTO {statement}"))
    database.close()

    service = start()
    forecast = ok(service.anyone.get("/stations/sylhet/forecast?members=true"))
    assert (forecast["basis"], forecast["revision"]) == ("observations", 8)
    assert forecast["days"][0]["members"]
    assert ok(service.anyone.get("/stations/sylhet/dry-days"))["months"][0]["days_observed"] == 1
    assert service.report(date="2022-06-16", rain_mm=5)["corrected"] == 1
    history = ok(service.admin.get("/stations/sylhet/observations/2022-06-16/history"))["history"]
    assert [version["value"] for version in history] == [58, 5]
    assert ok(service.admin.get("/imports"))["imports"][0]["sources"] == ["import old.csv"]
    assert ok(service.admin.delete("/imports/2")) == {"restored": 0, "removed": 1}


def test_commits_wait_for_the_disk(service):
    with service.desk.database.read() as connection:
        if connection.dialect.name == "sqlite":
            assert connection.scalar(sa.text("PRAGMA synchronous")) == 2
        else:
            assert connection.scalar(sa.text("SHOW synchronous_commit")) == "on"


def test_several_processes_may_meet_a_new_store_at_once(brishti):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: brishti("stations", "list"), range(3)))
    assert [len(succeeded(result).splitlines()) for result in results] == [35] * 3


def test_a_newer_store_is_refused(service, brishti):
    with service.desk.database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    failed(brishti("stations", "list"), "newer Brishti")


def test_bad_settings_stop_with_their_cause_and_no_password(tmp_path):
    (tmp_path / "brishti.sqlite3").write_text("not a database, but long enough to be read as one")
    for setting, value, cause in [
        ("DATABASE_URL", "mysql://me:hunter2@localhost/db", "BRISHTI_DATABASE_URL"),
        ("DATABASE_URL", "hunter2", "BRISHTI_DATABASE_URL"),
        ("DATABASE_URL", f"postgres://me:hunter2@/db?host={tmp_path}", "cannot use the store"),
        ("MODELS", str(tmp_path), "manifest.json"),
        ("PRIVATE", "perhaps", "BRISHTI_PRIVATE"),
        ("HOME", str(tmp_path), "not a database"),
    ]:
        settings = {"BRISHTI_HOME": str(tmp_path / "sound"), f"BRISHTI_{setting}": value}
        result = processes.run("brishti", "serve", settings=settings)
        failed(result, cause)
        assert "hunter2" not in result.stderr
