import re
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import httpx

from tests.harness.processes import eventually, serving
from tests.helpers import ADMIN_KEY, ok

ADMIN = ("", ADMIN_KEY)
PATH = "/stations/sylhet/observations"


def days_ago(days):
    return str(datetime.now(UTC).date() - timedelta(days))


def test_acknowledged_writes_survive_kill_9(store, request):
    acknowledged, numbers = [], count()

    def write(url):
        with suppress(httpx.TransportError), httpx.Client(base_url=url, auth=ADMIN) as client:
            while (n := next(numbers)) < 3000:
                pair = [{"date": days_ago(2 * n + i), "rain_mm": n % 50} for i in (1, 2)]
                if client.post(PATH, json=pair).is_success:
                    acknowledged.extend(pair)

    for enough in (40, 80):
        with serving(store) as server:
            writers = [threading.Thread(target=write, args=(server.url,)) for _ in range(3)]
            for writer in writers:
                writer.start()
            eventually(lambda enough=enough: len(acknowledged) >= enough)
            server.kill()
            for writer in writers:
                writer.join()
        if "BRISHTI_DATABASE_URL" in store:
            cluster = request.getfixturevalue("cluster")
            cluster.crash()
            cluster.start()

    with serving(store) as server:
        stored = ok(httpx.get(f"{server.url}{PATH}?limit=10000", auth=ADMIN))["observations"]
        assert [day for day in acknowledged if day not in stored] == []
        assert len(stored) % 2 == 0, "a request was half stored"
        assert ok(httpx.get(f"{server.url}/stations/dhaka/forecast"))["basis"] == "neighbours"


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
    with serving(store) as server, httpx.Client(base_url=server.url, auth=ADMIN) as client:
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
        assert "Simulated" in ok(httpx.get(f"{server.url}/openapi.json"))["info"]["title"]
    assert [path for path in Path(tmp_path).iterdir() if path.is_dir()] == []
