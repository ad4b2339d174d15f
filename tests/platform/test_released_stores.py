"""A store that release 0.3.0 filled with simulated reports, and that release's answers."""

import gzip
import json
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from app.platform import dialects
from app.platform.database import MIGRATIONS, Database
from tests.helpers import RELEASED, ok, succeeded
from tests.storms import values


def fill_at_revision_0006(store, backup):
    """Build the released schema in the test's store, and copy the backup's rows in as they are."""
    database = Database.at(store.get("BRISHTI_DATABASE_URL"), Path(store["BRISHTI_HOME"]))
    config, released = Config(), sa.create_engine(f"sqlite:///{backup}")
    config.set_main_option("script_location", str(MIGRATIONS))
    with database.write() as target, released.connect() as source:
        config.attributes["connection"] = target
        command.upgrade(config, "0006")
        if target.dialect.name == "postgresql":
            target.exec_driver_sql("SET LOCAL TIME ZONE 'UTC'")  # SQLite's times have no offset
        (theirs := sa.MetaData()).reflect(source)
        (ours := sa.MetaData()).reflect(target)
        for table in ours.sorted_tables:
            rows = source.execute(theirs.tables[table.name].select()).mappings().all()
            if rows and table.name != "alembic_version":
                target.execute(table.insert(), [dict(row) for row in rows])
                dialects.continue_ids(target, table)
    database.close()
    released.dispose()


def without_new_fields(answer):
    """Fields that have been added since, where they have their defaults."""
    new = dict.fromkeys(("cap_mm", "areas", "levels", "rules"))
    if isinstance(answer, list):
        return [*map(without_new_fields, answer)]
    if not isinstance(answer, dict):
        return answer
    new |= {"stations": None} if "url" in answer else {}
    return {k: without_new_fields(v) for k, v in answer.items() if (k, v) not in new.items()}


@pytest.mark.parametrize("opened", ["in place", "from its backup"])
def test_it_opens_whole_and_its_imports_can_be_undone(opened, store, start, brishti, tmp_path):
    backup = tmp_path / "simulated.backup"
    backup.write_bytes(gzip.decompress((RELEASED / "simulated.backup.gz").read_bytes()))
    if opened == "in place":
        fill_at_revision_0006(store, backup)
    else:
        succeeded(brishti("restore", backup))
    service, answers = start(), json.loads((RELEASED / "answers.json").read_bytes())

    assert {alert["id"] for alert in service.alerts(None)} >= set(answers.pop("alerts"))
    for path, released in answers.items():
        assert without_new_fields(ok(service.admin.get(path))) == released, path
    assert service.forecast()["days"][0]["review"]["decision"] == "confirmed"
    assert service.forecast("sunamganj")["basis"] == "neighbours"

    ids = {each["sources"][0].split()[1]: each["id"] for each in answers["/imports"]["imports"]}
    ok(service.admin.delete(f"/imports/{ids['last.csv,']}"))
    assert [day["rain_mm"] for day in values(service)] == [0, 20, 12, 70]
    ok(service.admin.delete(f"/imports/{ids['first.csv,']}"))
    assert values(service) == [{"rain_mm": mm} for mm in (80, 12, 70)]
