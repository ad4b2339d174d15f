"""Following Open-Meteo, against a stand-in on loopback that answers as its documentation says."""

import json
import threading
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from app.errors import UnavailableError
from app.guidance import open_meteo
from tests.guidance.weather import shown
from tests.harness import processes
from tests.helpers import moment, ok, on_sqlite, succeeded

pytestmark = on_sqlite


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(query := dict(parse_qsl(urlsplit(self.path).query)))
        status, body = self.server.answer(query)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def whole_run(query, unit="mm"):
    """A millimetre an hour for ten days, but 25 in the hour that ends 36 hours into the run."""
    run_s = int(moment(f"{query['run']}Z").timestamp())
    rain = [None, *(25 if hour == 36 else 1 for hour in range(1, 241)), *[None] * 47]
    hourly = {"time": [run_s + 3600 * hour for hour in range(288)], "precipitation": rain}
    place = {"hourly_units": {"time": "unixtime", "precipitation": unit}, "hourly": hourly}
    count = len(query["latitude"].split(","))
    return 200, [place] * count if count > 1 else place


def no_run(_):
    return 400, {"error": True, "reason": "The requested model run is not available"}


@pytest.fixture
def source(clock):
    clock.set("2025-06-16T07:00+06:00")
    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.asked, server.answer = [], whole_run
        server.url = f"http://127.0.0.1:{server.server_port}/v1/forecast"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def service(source, start):
    return start(open_meteo_url=source.url)


def fault(service):
    return ok(service.admin.get("/guidance"))["sources"][0]["fault"]


def test_one_setting_follows_the_latest_run_and_credits_it(source, start):
    assert "guidance" not in start(open_meteo_url=source.url).forecast()
    assert not source.asked
    service = start(open_meteo=True, open_meteo_url=source.url)
    processes.eventually(lambda: shown(service)[0])
    assert [day.get(open_meteo.MODEL) for day in shown(service)] == [48, *[24] * 8, None]
    assert "Open-Meteo.com" in service.forecast()["guidance"][0]["credit"]
    assert [(each["run"], each["models"]) for each in source.asked] == [
        ("2025-06-15T12:00", "ecmwf_ifs")
    ]


def test_a_late_run_leaves_the_one_before(source, service):
    source.answer = lambda query: (no_run if "T12" in query["run"] else whole_run)(query)
    open_meteo.follow(service.runtime)
    service.monitor.finish_due_jobs()
    assert moment(service.forecast()["guidance"][0]["run"]) == moment("2025-06-15T00:00Z")
    assert not fault(service)


def test_a_source_that_fails_says_why_and_changes_no_forecast(source, service):
    before = service.forecast()["days"]
    for hour, (answer, words) in enumerate(
        [
            (lambda _: (502, "Bad gateway"), "answered 502"),
            (lambda _: (200, {"hourly": {}}), "not as it is documented"),
            (lambda query: whole_run(query, "inch"), "'inch'"),
            (lambda _: (429, {"error": True}), "limit is reached"),
            (no_run, "does not have this run"),
        ]
    ):
        source.answer = answer
        service.at(f"2025-06-16T{7 + hour:02}:00+06:00")
        open_meteo.follow(service.runtime)
        assert words in fault(service)
        asked = len(source.asked)
        open_meteo.follow(service.runtime)
        assert len(source.asked) == asked
    assert service.forecast()["days"] == before


def test_past_runs_stop_at_the_limit_and_resume(source, service, store, monkeypatch):
    service.report(date="2025-06-01", rain_mm=3)
    monkeypatch.setitem(open_meteo.LIMITS, 3600, 4)
    with pytest.raises(UnavailableError, match="Run this again"):
        list(open_meteo.fetch_past(service.runtime, date(2025, 6, 1), date(2025, 6, 5)))
    assert len(source.asked) == 3
    command = "brishti", "guidance", "fetch", "--from", "2025-06-01", "--to", "2025-06-05"
    result = processes.run(*command, settings=store | {"BRISHTI_OPEN_METEO_URL": source.url})
    assert succeeded(result).count("stored") == 2
    assert "CC BY 4.0" in result.stderr
    assert [each["run"] for each in source.asked] == [
        f"2025-06-0{n}T12:00" for n in range(5, 0, -1)
    ]
