"""A logger's posted readings. Sylhet's rain day ends at 06:00, and the clock starts at 07:00."""

from datetime import datetime, timedelta

import pytest

from tests.helpers import ok, on_sqlite, refused

START = datetime.fromisoformat("2022-06-15T06:00+06:00")


def at(hours):
    return (START + timedelta(hours=hours)).isoformat()


def hourly(amounts, first=1):
    return [{"time": at(n), "rain_mm": mm, "minutes": 60} for n, mm in enumerate(amounts, first)]


def post(service, readings):
    return ok(service.admin.post("/stations/sylhet/logger", json=readings))


def stored(service):
    names = "rain_mm", "rain_so_far_mm"
    return {day["date"][-2:]: tuple(map(day.get, names)) for day in service.observations()}


def observed_alerts(service):
    return [alert["rule"] for alert in service.alerts(None) if alert["certainty"] == "observed"]


def test_hours_add_up_across_requests_in_any_order(service):
    readings = hourly([2] * 24 + [9])
    post(service, readings[:10])
    post(service, readings[11:])
    assert stored(service) == {"16": (None, 46), "17": (None, 9)}
    assert "heavy-rain" in observed_alerts(service)

    assert post(service, readings[10])["forecast"]["basis"] == "observations"
    assert post(service, readings[10])["unchanged"] == 1
    assert stored(service) == {"16": (48, None), "17": (None, 9)}
    post(service, readings[3] | {"rain_mm": None})
    assert stored(service)["16"] == (None, 46)


@on_sqlite
def test_a_later_reading_leaves_a_corrected_day_alone(service):
    post(service, hourly([20] * 24))
    service.report(date="2022-06-16", rain_mm=48)
    post(service, hourly([1], 25))
    assert stored(service) == {"16": (48, None), "17": (None, 1)}


@on_sqlite
def test_tips_and_running_totals(service):
    post(service, [{"time": at(3), "tip_mm": 0.5}] * 3)
    assert stored(service) == {"16": (None, 1.5)}
    post(service, {"time": at(0), "rain_mm": 0, "minutes": 1})
    for hours, total in ((0, 300), (13, 360), (24, 390), (25, 4)):
        post(service, {"time": at(hours), "total_mm": total})
    assert stored(service) == {"16": (90, None), "17": (None, 4)}


@on_sqlite
def test_a_clock_that_runs_ahead_still_completes_its_day(service):
    service.at("2022-06-16T05:58+06:00")
    post(service, hourly([1] * 24))
    service.at("2022-06-16T06:58+06:00")
    post(service, hourly([0], 25))
    assert stored(service)["16"] == (24, None)


def test_files_and_posts_complete_each_others_days_until_an_undo(service):
    def upload(first, last):
        rows = "".join(f"{at(n)},3\n" for n in range(first, last + 1))
        options = {"station": "sylhet", "logger": "amounts"}
        return ok(
            service.admin.post("/observations", content=f"time,rain_mm\n{rows}", params=options)
        )

    first = upload(1, 18)
    assert first["files"][0]["lines"]["stored"] == [[2, 19]]
    exported = service.admin.get("/observations").text
    assert "sylhet,2022-06-16,,54,2022-06-15T18:00:00+00:00" in exported
    assert ok(service.admin.post("/observations", content=exported))["unchanged"] == 1
    second = upload(19, 23)
    assert stored(service) == {"16": (None, 69)}
    ok(service.admin.delete(f"/imports/{second['import_id']}"))
    post(service, hourly([1] * 6, 19))
    assert stored(service) == {"16": (60, None)}


@on_sqlite
@pytest.mark.parametrize(
    ("readings", "words"),
    [
        ({"time": at(1), "rain_mm": 1}, "together"),
        ({"time": at(1), "tip_mm": 1, "total_mm": 1}, "give one of"),
        ({"time": "2022-06-15T07:00", "tip_mm": 1}, "timezone"),
        (hourly([1], 27), "future"),
        ([*hourly([1]), {"time": at(1.5), "rain_mm": 1, "minutes": 60}], "overlaps"),
        (hourly([1500, 1500]), "outside 0 to 2000"),
    ],
)
def test_bad_readings_store_nothing(service, readings, words):
    refused(service.admin.post("/stations/sylhet/logger", json=readings), 422, words)
    post(service, hourly([1], 5))
    assert stored(service) == {"16": (None, 1)}
