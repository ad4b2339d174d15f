import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx

from tests.harness.processes import eventually, serving
from tests.helpers import ADMIN_KEY, ok

ADMIN = ("", ADMIN_KEY)
PATH = "/stations/sylhet/observations"


def days_ago(days):
    return str(datetime.now(UTC).date() - timedelta(days))


def test_the_first_start_shows_an_admin_key_once_and_stays_on_loopback(store):
    del store["BRISHTI_ADMIN_KEY"]
    with serving(store) as server:
        (key,) = re.findall(r"brishti_\S{40,}", server.log.read_text())
        assert f"running on {server.url}" in server.log.read_text()
    with serving(store, "--workers", "2") as server:
        assert "Admin key" not in server.log.read_text()
        assert httpx.get(server.url + PATH, auth=("", "")).status_code == 401
        report = {"date": days_ago(0), "rain_mm": 9}
        posted = ok(httpx.post(server.url + PATH, json=report, auth=("", key)))["forecast"]
        poll = f"{server.url}/stations/sylhet/forecast"
        eventually(lambda: all(ok(httpx.get(poll)) == posted for _ in range(8)))


def test_the_service_outlives_a_restart_of_postgresql(cluster, tmp_path):
    store = {"BRISHTI_DATABASE_URL": cluster.new_database(), "BRISHTI_ADMIN_KEY": ADMIN_KEY}
    report = {"date": days_ago(1), "rain_mm": 9}
    with (
        serving(store) as server,
        httpx.Client(base_url=server.url, timeout=60, auth=ADMIN) as client,
    ):
        cluster.crash()
        try:
            assert client.post(PATH, json=report).status_code == 503
            assert client.get("/stations/sylhet/forecast").status_code == 200
        finally:
            cluster.start()
        assert ok(client.post(PATH, json=report))["stored"] == 1


def test_the_demo_is_labelled_and_leaves_the_real_store_alone(tmp_path):
    settings = {
        "BRISHTI_HOME": str(tmp_path / "real"),
        "BRISHTI_DATABASE_URL": f"postgresql:///real?host={tmp_path}",
        "TMPDIR": str(tmp_path),
    }
    with serving(settings, "--demo", "--workers", "2") as server:
        log = server.log.read_text()
        assert "Simulated data" in log
        forecast = ok(httpx.get(re.search(r"curl (\S+)", log)[1]))
        assert (forecast["simulated"], forecast["basis"]) == (True, "observations")
        assert forecast["days"][0]["date"] == "2025-07-16"
        storm = ok(httpx.get(f"{server.url}/stations/chattogram/forecast"))["days"][4]
        assert storm["guidance_mm"]["simulated-model"] > 150
        assert storm["intensity"]["class"] == "heavy"
        assert "Simulated" in ok(httpx.get(f"{server.url}/openapi.json"))["info"]["title"]
    assert [path for path in Path(tmp_path).iterdir() if path.is_dir()] == []
