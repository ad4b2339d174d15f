from concurrent.futures import ThreadPoolExecutor

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.platform.tables import metadata
from tests.harness import processes
from tests.helpers import failed, succeeded


def test_the_migrations_build_the_schema(service):
    with service.runtime.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_commits_wait_for_the_disk(service):
    with service.runtime.database.read() as connection:
        if connection.dialect.name == "sqlite":
            assert connection.scalar(sa.text("PRAGMA synchronous")) == 2
        else:
            assert connection.scalar(sa.text("SHOW synchronous_commit")) == "on"


def test_several_processes_may_meet_a_new_store_at_once(brishti):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: brishti("stations", "list"), range(3)))
    assert [len(succeeded(result).splitlines()) for result in results] == [35] * 3


def test_a_newer_store_is_refused(service, brishti):
    with service.runtime.database.write() as connection:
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
