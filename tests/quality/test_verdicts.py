"""Flags, verdicts and estimates, through the service and the command line."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from app.science.simulator import simulate
from tests.harness.processes import eventually
from tests.helpers import STATIONS, failed, known, ok, refused, succeeded, write_csv

DAY = "2022-06-16"
TYPO = {"date": DAY, "field": "rain_mm"}


def judge(service, verdict, station="dhaka", **fields):
    return service.admin.post(f"/stations/{station}/verdicts", json={"verdict": verdict} | fields)


def flags(service, **query):
    return ok(service.admin.get("/flags", params=query))["flags"]


def figures(forecast):
    return forecast["days"], forecast["totals"]


def test_flagged_rain_counts_until_it_is_rejected_and_is_never_rewritten(service, monsoon):
    service.report_all(known(monsoon, DAY, "2022-06-15"))
    missing = service.report("dhaka", date=DAY, rain_mm=None)["forecast"]
    receipt = service.report("dhaka", date=DAY, rain_mm=950)
    (flag,) = receipt["flags"]
    assert (flag["value"], flag["status"], flag["withheld"]) == (950, "open", False)
    assert receipt["forecast"]["basis"] == "observations"
    assert flag in flags(service, status="open")
    past = service.hindcast(DAY, station="tangail")
    eventually(lambda: figures(service.forecast("tangail")) == figures(past))

    rejected = ok(judge(service, "rejected", **TYPO, value=950, reason="Typed for 95"))
    assert figures(rejected["forecast"]) == figures(missing)
    assert figures(service.hindcast(DAY, station="dhaka")) == figures(missing)
    eventually(lambda: figures(service.forecast("tangail")) != figures(past))
    assert service.observations("dhaka")[-1]["rain_mm"] == 950
    assert flags(service, station="Dhaka") == [flag | {"status": "rejected", "withheld": True}]
    assert flags(service, station="dhaka", status="open") == []

    accepted = ok(judge(service, "accepted", **TYPO))
    assert figures(accepted["forecast"]) == figures(receipt["forecast"])
    history = ok(service.admin.get(f"/stations/dhaka/observations/{DAY}/history"))["verdicts"]
    assert [(v["verdict"], v["reason"]) for v in history] == [
        ("rejected", "Typed for 95"),
        ("accepted", None),
    ]


def test_a_correction_is_not_bound_by_the_old_values_rejection(service):
    service.report("dhaka", date=DAY, rain_mm=550)
    assert ok(judge(service, "rejected", **TYPO))["forecast"]["basis"] == "climatology"
    assert service.report("dhaka", date=DAY, rain_mm=55)["forecast"]["basis"] == "observations"
    refused(judge(service, "rejected", **TYPO, value=550), 409, "now 55")


def test_a_trace_can_be_rejected(service):
    assert service.report("dhaka", date=DAY, trace=True)["forecast"]["basis"] == "observations"
    assert ok(judge(service, "rejected", **TYPO, value=0))["forecast"]["basis"] == "climatology"


def test_a_flag_follows_the_neighbours_that_report_later(service):
    assert service.report("dhaka", date=DAY, rain_mm=220)["flags"] == []
    for rain_mm, checks in ((0, ["neighbours"]), (120, [])):
        for neighbour in ("tangail", "faridpur"):
            service.report(neighbour, date=DAY, rain_mm=rain_mm)
        assert [flag["check"] for flag in flags(service)] == checks


def test_a_stuck_sensor_is_withheld_and_filled_until_it_is_accepted(service, clock):
    clock.set("2022-06-17T01:00+06:00")
    for day in range(10, 17):
        receipt = service.report(
            date=f"2022-06-{day}", rain_mm=day, humidity_pct=91, pressure_hpa=999
        )
    found = [(flag["field"], flag["check"], flag["withheld"]) for flag in receipt["flags"]]
    assert found == [("humidity_pct", "stuck", True), ("pressure_hpa", "stuck", True)]
    assert receipt["forecast"]["issue"] == "morning"
    (filled,) = ok(service.admin.get("/stations/sylhet/estimates"))["estimates"]
    assert (filled["date"], filled["field"]) == (DAY, "humidity_pct")
    assert 80 < filled["estimate"] < 91

    accepted = ok(judge(service, "accepted", "sylhet", date=DAY, field="humidity_pct"))
    assert accepted["forecast"]["issue"] == "evening"
    assert ok(service.admin.get("/stations/sylhet/estimates"))["estimates"] == []


def test_estimates_look_only_backwards_and_never_enter_the_record(service, monsoon):
    gap = (monsoon.station == "dhaka") & (monsoon.day >= np.datetime64("2022-06-05"))
    gap &= monsoon.day <= np.datetime64("2022-06-09")
    service.report_all(known(monsoon[~gap], "2022-06-07", "2022-06-07"))
    before = ok(service.admin.get("/stations/dhaka/estimates"))["estimates"]
    assert {each["date"] for each in before} == {"2022-06-05", "2022-06-06", "2022-06-07"}
    assert {each["field"] for each in before} == {"temp_mean_c", "humidity_pct", "sunshine_h"}
    service.report_all(known(monsoon[~gap], DAY, "2022-06-15"))
    assert ok(service.admin.get("/stations/dhaka/estimates"))["estimates"] == before
    assert "2022-06-05" not in {day["date"] for day in service.observations("dhaka")}


def test_a_copy_of_last_year_is_withheld_live_as_in_a_hindcast(service, brishti, tmp_path):
    last_year = simulate(STATIONS[:3], date(2021, 5, 1), date(2021, 6, 16))
    succeeded(brishti("import", write_csv(tmp_path / "simulated.csv", last_year)))
    copy = known(replace(last_year, day=last_year.day + 365), DAY, "2022-06-15")
    assert {flag["check"] for flag in service.report_all(copy)["flags"]} >= {"copied"}
    assert figures(service.forecast("bhola")) == figures(service.hindcast(DAY, station="bhola"))

    listed = succeeded(brishti("flags", "list", "--station", "bhola"))
    assert "2022-05-14 to 2022-06-15: humidity_pct: 33 values: the last 14 days repeat" in listed
    days = "2022-05-01", "--to", DAY
    assert "46 accepted" in succeeded(brishti("flags", "accept", "bhola", "humidity_pct", *days))
    assert "humidity_pct" not in succeeded(brishti("flags", "list", "--station", "bhola"))
    assert "(accepted)" in succeeded(brishti("flags", "list", "--all"))
    failed(brishti("flags", "reject", "bhola", "rain_mm", "2001-01-01"), "no rain_mm")
    failed(brishti("flags", "reject", "bhola", "rain", DAY), "rain_mm")


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
def test_bad_verdicts_and_queries_are_refused_whole(service):
    service.report("dhaka", date=DAY, rain_mm=5)
    good, url = TYPO | {"verdict": "rejected"}, "/stations/dhaka/verdicts"
    for change, status, cause in [
        ({"date": "2022-06-01"}, 404, "no rain_mm on 2022-06-01"),
        ({"field": "trace"}, 422, "field"),
        ({"verdict": "maybe"}, 422, "verdict"),
        ({"reason": "a\0b"}, 422, "reason"),
        ({"reason": "a" * 501}, 422, "reason"),
        ({"value": 6}, 409, "now 5"),
    ]:
        refused(service.admin.post(url, json=[good, good | change]), status, cause)
    refused(service.admin.post(url, json=good, headers=service.key("observer")), 403, "reviewer")
    assert service.forecast("dhaka")["basis"] == "observations"
    ok(service.admin.post(url, json=good, headers=service.key("reviewer")))

    for path in ("/flags", "/stations/dhaka/estimates"):
        refused(service.anyone.get(path), 401)
        refused(service.admin.get(f"{path}?from=2020-01-01&to=2022-01-01"), 422, "366")
        refused(service.admin.get(f"{path}?from=2022-02-01&to=2022-01-01"), 422, "after")
        refused(service.admin.get(f"{path}?to=0001-01-01"), 422, "1800")
        ok(service.admin.get(f"{path}?from=9999-12-31"))
    refused(service.admin.get("/flags?station=nowhere"), 404, "nowhere")
