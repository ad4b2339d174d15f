import csv
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import httpx
import numpy as np
import pytest

from app.alerts.heartbeat import beat_if_due
from app.imports.readers.register import BMD_REGISTER, read_register
from app.jobs.monitor import JobMonitor
from app.keys import queries as key_queries
from app.keys.access import Caller, Role
from app.quality.seasonal_checks import seasonal_flags
from app.runtime import Runtime
from app.science.reader import RecordReader
from app.science.record import Grid
from app.science.stations import Station
from app.science.variables import CODES

ADMIN_KEY = "an-admin-key-for-the-tests"
REGISTER = read_register(BMD_REGISTER)
STATIONS = REGISTER.stations

# What release 0.3.0 made of simulated days: a store, and a small bundle with its first hindcasts.
RELEASED = Path(__file__).parent / "data" / "release-0.3.0"
SMALL_BUNDLE = RELEASED / "model"

# For tests whose subject is not the store.
on_sqlite = pytest.mark.parametrize("store", ["sqlite"], indirect=True)

SUNAMGANJ = {
    "id": "sunamganj",
    "name": "Sunamganj",
    "latitude": 25.07,
    "longitude": 91.4,
    "timezone": "Asia/Dhaka",
    "rain_day_hour": 9,
}


def station(**changes):
    return Station(**SUNAMGANJ | changes)


def moment(text):
    return datetime.fromisoformat(text).astimezone(UTC)


class Clock:
    def __init__(self, text):
        self.set(text)

    def set(self, text):
        self.now = moment(text)

    def __call__(self):
        return self.now


@dataclass
class Service:
    runtime: Runtime
    monitor: JobMonitor
    admin: httpx.Client
    anyone: httpx.Client

    def report(self, station="sylhet", **observation):
        return self.post(observation, station)

    def post(self, observations, station="sylhet"):
        return ok(self.admin.post(f"/stations/{station}/observations", json=observations))

    def report_all(self, readings):
        return ok(self.admin.post("/observations", json=as_json(readings)))

    def forecast(self, station="sylhet"):
        return ok(self.anyone.get(f"/stations/{station}/forecast"))

    def hindcast(self, origin, issue="morning", station="sylhet"):
        query = {"origin": origin, "issue": issue}
        return ok(self.admin.get(f"/stations/{station}/forecast", params=query))

    def observations(self, station="sylhet"):
        return ok(self.admin.get(f"/stations/{station}/observations"))["observations"]

    def at(self, time):
        """Move the clock, and do now what the next ticks would."""
        self.runtime.clock.set(time)
        self.monitor.finish_due_jobs()
        beat_if_due(self.runtime)

    def rule(self, **terms):
        return ok(self.admin.post("/rules", json={"id": "mine"} | terms))

    def alerts(self, rule="mine"):
        return [a for a in ok(self.anyone.get("/alerts"))["alerts"] if rule in (None, a["rule"])]

    def events(self, kind="*"):
        events, page = [], {"more": True}
        while page["more"]:
            after = {"after": page["next"]} if events else {}
            page = ok(self.admin.get("/events", params={"type": kind, "limit": 1000} | after))
            events += page["events"]
        return events

    def story(self, rule="mine"):
        """What was said of a rule's alerts, and why."""
        events = [event for event in self.events("alert.*") if event["data"]["rule"] == rule]
        return [(event["type"].removeprefix("alert."), event["data"]["cause"]) for event in events]

    def key(self, role, stations=None):
        with self.runtime.database.write() as connection:
            key = key_queries.create(
                connection, Caller(role, Role(role), stations), self.runtime.clock()
            )
        return {"Authorization": f"Bearer {key}"}


def ok(response):
    assert response.is_success, response.text
    return response.json()


def refused(response, status, *words):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert problem["status"] == status
    for word in words:
        assert word in problem["detail"]
    return problem


def known(readings, rain_to, weather_to):
    """Rain up to one day, and the rest up to another."""
    rain = readings.variable == CODES["rain_mm"]
    return readings[readings.day <= np.where(rain, *np.array([rain_to, weather_to], "M8[D]"))]


def as_json(readings):
    days = {}
    for id_, day, name, value in readings.rows():
        days.setdefault((id_, day), {"station": id_, "date": str(day)})[name] = value
    return list(days.values())


def month_of(month, changes=()):
    """A month's observations: no rain, but for the `changes` by day."""
    days = np.arange(np.datetime64(month), np.datetime64(month) + 1, dtype="M8[D]").astype(str)
    return [{"date": d} | dict(changes).get(n, {"rain_mm": 0}) for n, d in enumerate(days, 1)]


def as_rows(response):
    assert response.headers["content-type"] == "text/csv; charset=utf-8", response.text
    return list(csv.DictReader(response.text.splitlines()))


def write_csv(path, readings):
    rows = as_json(readings)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def failed(result, *words):
    """A command must stop with its cause, and no traceback."""
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    for word in words:
        assert word in result.stderr


def succeeded(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


def flags_of(record, network):
    """The seasonal checks' flags on a record of plain readings."""
    grid = Grid.empty(record.variables, record.station_ids, record.first, record.last)
    grid.values[: len(record.variables)] = record.values
    return seasonal_flags(RecordReader(grid), network, network.everyone, record.first)
