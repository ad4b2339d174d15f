"""Metrics, logs, limits, retention and backups."""

import json
import re
from datetime import UTC, date, datetime
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.backups import copies
from app.forecasts import archive_queries
from app.models import activation
from app.places.register import open_runtime
from app.platform.settings import Settings
from app.platform.tables import metadata
from tests.harness.processes import eventually, run, serving
from tests.harness.receiver import receiving
from tests.helpers import (
    ADMIN_KEY,
    SMALL_BUNDLE,
    SUNAMGANJ,
    failed,
    known,
    ok,
    on_sqlite,
    succeeded,
)

RULES = Path(__file__).parents[1] / "examples" / "prometheus-rules.yml"


def scraped(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}


def test_metrics_tell_of_reports_and_deliveries_and_fit_the_example_rules(start, receiver):
    service = start(webhook_allow="127.0.0.1/32")
    ok(service.admin.post("/webhooks", json={"url": receiver.url, "events": ["alert.issued"]}))
    service.report(date="2022-06-16", rain_mm=60)
    service.at("2022-06-16T07:02+06:00")
    found = scraped(service.anyone)
    assert found["brishti_last_report_age_seconds",] == 120
    assert (found["brishti_stations_silent",], found["brishti_store_up",]) == (34, 1)
    assert (
        found["brishti_outbox_depth",]
        == found["brishti_alerts_active",]
        == len(service.alerts(None))
        > 0
    )
    assert set(re.findall(r"brishti_\w+", RULES.read_text())) <= {name for name, *_ in found}
    assert any(service.forecast()["model_version"] in key for key in found)


@on_sqlite
def test_workers_count_together_and_log_no_secret(store):
    with (
        serving(store, "--workers", "2", "--access-log") as server,
        httpx.Client(base_url=server.url, timeout=60, headers={"Connection": "close"}) as client,
    ):
        for name in ("sylhet", "Bogra") * 10:
            client.get(f"/stations/{name}/forecast")
        polls = "brishti_request_seconds_count", "/stations/{id}/forecast", "200", "GET"
        eventually(lambda: scraped(client).get(polls) == 20)
        report = {"date": str(datetime.now(UTC).date()), "rain_mm": 1}
        path, headers = "/stations/sylhet/observations?_token=hunter2", {"X-Request-ID": "mine-1"}
        answer = client.post(path, json=report, auth=("", ADMIN_KEY), headers=headers)
        assert answer.headers["x-request-id"] == "mine-1"
        given = client.get("/nothing%0A", headers={"X-Request-ID": "a b"}).headers["x-request-id"]
        log = eventually(lambda: given in (text := server.log.read_text()) and text)
    lines = {e.get("request_id"): e for e in map(json.loads, re.findall(r"(?m)^\{.*", log))}
    assert (lines["mine-1"]["key"], lines[given]["status"]) == ("BRISHTI_ADMIN_KEY", 404)
    assert ADMIN_KEY not in log
    assert "hunter2" not in log


@on_sqlite
def test_requests_are_limited_only_if_asked(start):
    service = start(requests_per_minute=3)
    answers = [service.anyone.get("/stations/sylhet/forecast") for _ in range(4)]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert answers[-1].headers["retry-after"]
    assert service.anyone.get("/readyz").is_success


@pytest.mark.parametrize(("days", "kept"), [(None, True), (10, False)])
def test_old_forecasts_go_only_if_asked(start, days, kept):
    service = start(keep_forecasts_days=days)
    service.runtime.clock.set("2022-07-01T07:00+06:00")
    service.report(date="2022-07-01", rain_mm=0)
    service.at("2022-07-01T07:10+06:00")
    with service.runtime.database.read() as connection:
        origins = {
            each.origin for each in archive_queries.load(connection, ["sylhet"], date.min, date.max)
        }
    assert origins == {date(2022, 7, 1), *[date(2022, 6, 16)] * kept}


@pytest.fixture
def receiver():
    with receiving(lambda _: (503, {})) as refusing:
        yield refusing


def uncounted(document):
    """Without what a restore moves on: counts, and the cause and time of the last message."""
    if isinstance(document, dict):
        moved = "revision", "sequence", "cause", "updated_at", "issued_at"
        return {name: uncounted(part) for name, part in document.items() if name not in moved}
    return [*map(uncounted, document)] if isinstance(document, list) else document


def contents(runtime):
    with runtime.database.read() as connection:
        moved_on = "state", "jobs", "forecasts", "watches", "alerts"
        tables = (table for table in metadata.sorted_tables if table.name not in moved_on)
        return {t.name: sorted(connection.execute(t.select()).all(), key=repr) for t in tables}


@pytest.mark.parametrize("target", ["sqlite", "postgresql"])
def test_a_restored_backup_serves_the_same(
    start, clock, monsoon, tmp_path, request, target, receiver
):
    service = start(webhook_allow="127.0.0.1/32")
    activation.activate(service.runtime, service.runtime.bundles.install(SMALL_BUNDLE), force=True)
    ok(service.admin.post("/stations", json=SUNAMGANJ))
    ok(service.admin.post("/webhooks", json={"url": receiver.url, "events": ["alert.expired"]}))
    service.report_all(known(monsoon, "2022-06-16", "2022-06-15"))
    id_ = service.runtime.current_view().manifest.stations[0].id
    service.report(id_, date="2022-06-16", rain_mm=150, humidity_pct=None)
    service.rule(threshold_mm=100)
    service.at("2022-06-16T07:01+06:00")
    reviewer = service.key("reviewer")
    copies.back_up(service.runtime.settings, file := tmp_path / "copy.backup", iter)
    assert file.stat().st_mode & 0o077 == 0

    url = request.getfixturevalue("cluster").new_database() if target == "postgresql" else None
    settings = Settings(home=tmp_path / "elsewhere", database_url=url)
    copies.restore(settings, file, iter, replace=False)
    assert contents(open_runtime(settings, clock)) == contents(service.runtime)
    other = start(home=settings.home, database_url=url)
    for path in ("/forecasts", "/alerts", "/stations"):
        assert uncounted(ok(other.anyone.get(path))) == uncounted(ok(service.anyone.get(path)))
    report = {"date": "2022-06-16", "rain_mm": 2}
    assert ok(other.anyone.post(f"/stations/{id_}/observations", json=report, headers=reviewer))[
        "corrected"
    ]
    assert other.key("reader")


def test_the_commands_overwrite_nothing_unless_told(brishti, store, tmp_path):
    (days := tmp_path / "days.csv").write_text("station,date,rain_mm\nsylhet,2022-06-15,4\n")
    mine, file = {"BRISHTI_HOME": str(tmp_path / "mine")}, tmp_path / "copy.backup"
    failed(run("brishti", "backup", file, settings=mine), "there is no store")
    succeeded(run("brishti", "import", days, settings=mine))
    assert "1 values" in succeeded(brishti("restore", tmp_path / "mine" / "brishti.sqlite3"))
    succeeded(brishti("backup", file))
    failed(brishti("backup", file), "exists already")
    failed(brishti("restore", file), "--replace")
    failed(brishti("restore", days, "--replace"), "cannot read")
    (cut := tmp_path / "cut.backup").write_bytes(file.read_bytes()[:40_000])
    failed(brishti("restore", cut, "--replace"), "cannot read")
    succeeded(brishti("restore", file, "--replace"))
    assert succeeded(brishti("export")) == days.read_text()
