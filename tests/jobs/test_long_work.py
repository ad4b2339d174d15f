"""No import, export, crowd or frozen part holds up a report. All rain is simulated.

Each test holds the other work up for good, so none depends on how fast the machine is.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import httpx
import pytest

from app.console import overview
from app.imports.undo_queries import UndoDraft
from tests import layouts
from tests.harness.processes import environment, eventually, serving
from tests.harness.receiver import receiving
from tests.helpers import ADMIN_KEY, STATIONS, ok, on_sqlite, refused
from tests.storms import TODAY, day, upload, values

ADMIN = ("", ADMIN_KEY)
PATH = "/stations/sylhet/observations"


def archive(years=3):
    days = (date.fromordinal(date(2000, 1, 1).toordinal() + n) for n in range(365 * years))
    rows = (f"{s.id},{d},{d.toordinal() * 7 % 41}\n" for d in days for s in STATIONS)
    return ("station,date,rain_mm\n" + "".join(rows)).encode()


def children(pid, marked=""):
    pids = (
        each
        for task in Path(f"/proc/{pid}/task").iterdir()
        for each in (task / "children").read_text().split()
    )
    return [int(each) for each in pids if marked in Path(f"/proc/{each}/cmdline").read_text()]


def has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


@contextmanager
def requested(server, method, path, body=b""):
    """A request that stays open, unread, until the block ends."""
    url = httpx.URL(server.url)
    with socket.create_connection((url.host, url.port), timeout=30) as connection:
        head = f"{method} {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        yield connection


def test_a_suspended_import_holds_up_no_report_and_then_appears_whole(service, store, tmp_path):
    (path := tmp_path / "days.csv").write_text(
        f"station,date,rain_mm\nsylhet,{day(2)},7\nsylhet,{day(1)},8\ndhaka,{day(1)},9\n"
    )
    script = """if True:
        import os, signal
        from app import cli
        from app.observations.storage.writing import Draft

        def add_and_stop(*given, add=Draft.add):
            outcome = add(*given)
            os.kill(os.getpid(), signal.SIGSTOP)
            return outcome

        Draft.add = add_and_stop
        cli.main()"""
    with subprocess.Popen(
        [sys.executable, "-c", script, "import", path], env=environment(store)
    ) as command:
        try:
            os.waitpid(command.pid, os.WUNTRACED)
            service.report(date=TODAY, rain_mm=250)
            for rain_mm in (1, 2):  # a correction by hand, which the file must not replace
                service.report(date=day(1), rain_mm=rain_mm)
            assert service.alerts("very-heavy-rain")
            assert service.observations("dhaka") == []
        finally:
            command.send_signal(signal.SIGCONT)
    assert command.returncode == 0
    assert [each["rain_mm"] for each in values(service)] == [7, 2, 250]
    assert values(service, "dhaka") == [{"rain_mm": 9}]


def test_a_report_that_overtakes_an_undo_is_kept(service):
    imported = upload(service, f"date,rain_mm\n{day(2)},7\n{day(1)},8\n", station="sylhet")
    with service.runtime.database.read() as connection:
        draft = UndoDraft(connection, imported["import_id"])
    service.post([{"date": day(1), "rain_mm": 8}, {"date": TODAY, "rain_mm": 3}])
    with service.runtime.database.write() as connection:
        assert draft.commit(connection, service.runtime.clock())[:2] == (1, 1)
    assert values(service) == [{"rain_mm": 8}, {"rain_mm": 3}]


def test_minimal_reports_that_arrive_together_are_each_stored_and_counted(service):
    def report(number):
        path, body = (
            f"/stations/{STATIONS[number % 5].id}/observations",
            {"date": TODAY, "rain_mm": 50 + number},
        )
        return service.admin.post(path, json=body, headers={"Prefer": "wait=5, return=minimal"})

    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(report, range(60)))
    assert {answer.headers["preference-applied"] for answer in answers} == {"return=minimal"}
    assert set(ok(answers[0])) == {"stored", "corrected", "unchanged", "kept"}
    assert [sum(ok(answer)[name] for answer in answers) for name in ("stored", "corrected")] == [
        5,
        55,
    ]
    history = ok(service.admin.get(f"/stations/ambagan/observations/{TODAY}/history"))["history"]
    assert sorted(each["value"] for each in history) == list(range(50, 110, 5))
    assert {alert["station"] for alert in service.alerts("heavy-rain")} >= {
        s.id for s in STATIONS[:5]
    }
    eventually(lambda: service.forecast("ambagan")["basis"] == "observations")


@on_sqlite
def test_an_impossible_report_fails_alone_among_those_that_arrive_with_it(service):
    def report(number):
        body = {"date": day(-2 if number % 3 == 0 else 1), "rain_mm": number}
        path = f"/stations/{STATIONS[number].id}/observations"
        return service.admin.post(path, json=body, headers={"Prefer": "return=minimal"})

    with ThreadPoolExecutor(15) as pool:
        answers = list(pool.map(report, range(30)))
    assert [answer.status_code for answer in answers] == [422, 200, 200] * 10
    assert all("future" in answer.text for answer in answers[::3])
    stored = [ok(service.admin.get(f"/stations/{s.id}/observations")) for s in STATIONS[:30]]
    assert [len(each["observations"]) for each in stored] == [0, 1, 1] * 10


def test_a_crowd_at_a_costly_page_leaves_threads_for_reports(service, monkeypatch):
    entered, released = [], threading.Event()
    monkeypatch.setattr(
        overview, "active_alerts", lambda _: entered.append(1) or (released.wait(60) and [])
    )
    url = service.anyone.base_url
    with ExitStack() as stack:
        stack.callback(released.set)
        for _ in range(100):
            connection = stack.enter_context(socket.create_connection((url.host, url.port)))
            connection.sendall(b"GET /?day=2 HTTP/1.1\r\nHost: x\r\n\r\n")
        eventually(lambda: entered)
        service.report(date=TODAY, rain_mm=250)
        assert service.alerts("very-heavy-rain")
        assert len(entered) == 2


@on_sqlite
def test_rain_that_has_fallen_alerts_while_the_models_fail(service, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("a fault in the models")

    monkeypatch.setattr(service.runtime.current_view().forecaster, "forecast", fail)
    minimal = {"Prefer": "return=minimal"}
    ok(service.admin.post(PATH, json={"date": TODAY, "rain_mm": 250}, headers=minimal))
    assert eventually(lambda: service.alerts("very-heavy-rain"))[0]["certainty"] == "observed"


@on_sqlite
def test_abandoned_work_is_stopped_and_holds_up_no_workbook(store, tmp_path):
    with (
        serving(store | {"TMPDIR": str(tmp_path)}) as server,
        httpx.Client(base_url=server.url, timeout=60, auth=ADMIN) as client,
    ):
        with ExitStack() as stack:
            for _ in range(15):
                stack.enter_context(requested(server, "GET", "/observations"))
            stack.enter_context(requested(server, "POST", "/observations", archive()))
            eventually(lambda: len(children(server.process.pid, "spawn_main")) == 2)
            for pid in (tasks := children(server.process.pid, "spawn_main")):
                os.kill(pid, signal.SIGSTOP)
            today = datetime.now(UTC).date()
            workbook = layouts.workbook(sylhet=[("date", "rain_mm"), (today, 250)])
            ok(client.post("/observations", content=workbook))
            assert ok(client.get("/alerts"))["alerts"]
        eventually(lambda: all(map(has_ended, tasks)) and not [*tmp_path.glob("brishti-*")])
        assert len(ok(client.get("/imports"))["imports"]) == 1


@pytest.mark.parametrize("killed", ["the server", "every process"])
@on_sqlite
def test_a_killed_upload_leaves_nothing(store, tmp_path, killed):
    store |= {"TMPDIR": str(tmp_path)}
    with serving(store) as server, requested(server, "POST", "/observations", archive(10)):
        eventually(lambda: children(server.process.pid, "spawn_main"))
        others = children(server.process.pid)
        assert [*tmp_path.glob("brishti-*")]
        server.process.kill() if killed == "the server" else server.kill()
        eventually(lambda: all(map(has_ended, others)))
    with serving(store) as server:
        assert ok(httpx.get(f"{server.url}/imports", auth=ADMIN))["imports"] == []
        assert [*tmp_path.glob("brishti-*")] == []


@on_sqlite
def test_the_server_runs_the_jobs_if_their_process_dies(store):
    with (
        receiving() as receiver,
        serving(store | {"BRISHTI_WEBHOOK_ALLOW": "127.0.0.1/32"}) as server,
    ):
        ok(httpx.post(f"{server.url}/webhooks", json={"url": receiver.url}, auth=ADMIN))
        (worker,) = children(server.process.pid)
        os.kill(worker, signal.SIGKILL)
        report = {"date": str(datetime.now(UTC).date()), "rain_mm": 250}
        ok(httpx.post(server.url + PATH, json=report, auth=ADMIN))
        eventually(lambda: receiver.events("alert.issued"))


def test_a_frozen_database_is_noticed_and_lets_the_service_stop(cluster):
    store = {"BRISHTI_DATABASE_URL": cluster.new_database(), "BRISHTI_ADMIN_KEY": ADMIN_KEY}
    report = {"date": str(datetime.now(UTC).date()), "rain_mm": 1}
    with (
        serving(store) as server,
        httpx.Client(base_url=server.url, auth=ADMIN, timeout=60) as client,
    ):
        ok(client.post(PATH, json=report))
        with cluster.frozen():
            refused(client.post(PATH, json=report | {"rain_mm": 2}), 503)
            refused(client.get("/readyz"), 503)
            assert "age_seconds" in ok(client.get("/stations/sylhet/forecast"))
            server.process.terminate()
            assert server.process.wait(60) == 0


@on_sqlite
def test_a_long_report_comes_back_whole_from_its_process(store):
    days = (date(1900, 1, 1) + timedelta(2 * n) for n in range(9_000))
    content = "date,rain_mm\n" + "".join(f"{day},1\n{day + timedelta(1)},wet\n" for day in days)
    with serving(store) as server:
        given = {"params": {"station": "dhaka"}, "auth": ("", ADMIN_KEY), "timeout": 60}
        report = ok(httpx.post(f"{server.url}/observations", content=content, **given))
    assert len(report["findings"]) >= report["rejected"] == 9_000
