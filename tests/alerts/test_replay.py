"""Rules on the past: replays, drills and verification, on simulated days."""

import json
from datetime import date

import numpy as np
import pytest

from app.science.raindays import DAY
from app.science.scores import crps
from app.science.variables import CODES
from app.verification.scoring import _drift
from tests.harness.processes import eventually
from tests.harness.receiver import receiving
from tests.helpers import failed, known, ok, on_sqlite, refused, succeeded

DAYS = [date(2022, 6, day) for day in range(16, 27)]
SPAN = "--from", "2022-06-16", "--to", "2022-06-26"


def rain_of(readings):
    return {
        (id_, day): mm for id_, day, _, mm in readings[readings.variable == CODES["rain_mm"]].rows()
    }


def live_through(service, monsoon):
    """Each morning's and evening's lead-1 forecasts and warnings, as a user saw them."""
    seen = {"morning": [], "evening": []}
    for day in DAYS:
        for issue, time, weather_to in [
            ("morning", f"{day}T06:00", day - DAY),
            ("evening", f"{day + DAY}T00:00", day),
        ]:
            service.at(f"{time}+06:00")
            service.report_all(known(monsoon, day, weather_to))
            warned = {
                alert["station"]
                for alert in service.alerts("heavy-rain")
                if str(day + DAY) in [window["date"] for window in alert["windows"]]
            }
            for forecast in ok(service.anyone.get("/forecasts"))["forecasts"]:
                id_ = forecast["station"]
                seen[issue].append(((id_, day + DAY), forecast["days"][0], id_ in warned))
    return seen


@on_sqlite
def test_replay_and_verification_score_what_the_live_service_said(service, monsoon, brishti):
    seen, rain = live_through(service, monsoon), rain_of(monsoon)
    (report,) = json.loads(succeeded(brishti("rules", "replay", "heavy-rain", *SPAN, "--json")))
    verified = ok(service.admin.get("/verification?from=2022-06-16"))
    by_lead = {row["issue"]: row for row in verified["by_lead"] if row["lead"] == 1}
    for score in report["scores"]:
        keys, days, warned = zip(*seen[score["issue"]][:-35], strict=True)
        fell, warned = np.array([rain[key] for key in keys]), np.array(warned)
        assert score["hits"] == (warned & (fell >= 44)).sum() > 0
        assert score["misses"] == (~warned & (fell >= 44)).sum()
        assert score["false_alarms"] == (warned & (fell < 44)).sum()

        row = by_lead[score["issue"]]
        deciles = np.array([[*day["rain_mm"]["quantiles"].values()][:9] for day in days])
        likely = np.array([day["exceedance"]["44"] for day in days]) >= 0.2
        assert (row["forecasts"], row["drift"]) == (350, "unknown")
        assert row["crps_mm"] == pytest.approx(crps(fell, deciles).mean(), abs=1e-3)
        assert row["hits"] == (likely & (fell >= 44)).sum()
    for table in ("by_station", "by_month", "reliability"):
        assert sum(row["forecasts"] for row in verified[table]) == 700

    verdict = {"date": "2022-06-20", "field": "rain_mm", "verdict": "rejected"}
    ok(service.admin.post("/stations/dhaka/verdicts", json=verdict))
    one = ok(service.admin.get("/verification?from=2022-06-16&station=dhaka"))
    assert [row["forecasts"] for row in one["by_station"]] == [9, 9]
    refused(service.admin.get("/verification?threshold_mm=50"), 422, "threshold_mm", "44")


def test_a_revision_after_the_cut_off_is_not_the_one_that_is_scored(service):
    service.at("2022-06-16T12:00+06:00")
    service.report(date="2022-06-16", rain_mm=90)
    service.at("2022-06-17T07:00+06:00")
    service.report(date="2022-06-17", rain_mm=90)
    (row,) = ok(service.admin.get("/verification"))["by_lead"]
    assert (row["forecasts"], row["skill"]) == (1, 0)  # at noon, it was still climatology


def test_drift_needs_enough_rain_and_a_clear_gap():
    usual = np.random.default_rng(0).uniform(50, 150, 24)
    noise = np.random.default_rng(1).normal(1, 0.05, 24)
    for share, drift in [(0.9, "none"), (1.0, "worse"), (0.7, "better")]:
        assert _drift(usual * share * noise, usual, 0.1)["drift"] == drift
    usual[0] = 10_000
    assert _drift(usual, usual, 0.1)["drift"] == "unknown"


@on_sqlite
def test_a_rule_in_a_file_is_tried_without_being_stored(service, monsoon, brishti, tmp_path):
    failed(brishti("rules", "replay", "heavy-rain"), "no observations")
    service.report_all(known(monsoon, "2022-06-16", "2022-06-15"))
    (path := tmp_path / "rule.json").write_text('{"threshold_mm": 80, "days": 3}', "utf-8-sig")
    shown = succeeded(brishti("rules", "replay", path, "--chance", 0.2, "--chance", 0.6))
    assert shown.count("Days in alert") == 2
    assert "80 mm in 3 days, at a chance of 0.6" in shown
    assert "draft" not in succeeded(brishti("rules", "list"))
    failed(brishti("rules", "replay", path, "--chance", 20), "chance")
    path.write_text("threshold: 80")
    failed(brishti("rules", "replay", path), "JSON")


def test_a_drill_is_an_exercise_in_every_output_and_leaves_real_alerts_alone(
    start, monsoon, brishti
):
    service = start(webhook_allow="127.0.0.1/32", cap_sender="a@agency.example", cap_authority=True)
    service.report_all(known(monsoon, "2022-06-16", "2022-06-15"))
    service.report(date="2022-06-16", rain_mm=60)
    service.at("2022-06-16T07:01+06:00")
    real, cursor = service.alerts(None), ok(service.admin.get("/events?limit=1000"))["next"]
    with receiving() as willing, receiving() as unwilling:
        for receiver in (willing, unwilling):
            body = {"url": receiver.url, "events": ["alert.*"], "exercises": receiver is willing}
            ok(service.admin.post("/webhooks", json=body))
        said = succeeded(
            brishti("drill", "--from", "2022-06-08", "--to", "2022-06-14", "--pause", 0)
        )
        events = [event for event in service.events("alert.*") if event["cursor"] > cursor]
        eventually(lambda: len(willing.calls) == len(events))
    assert (len(events) > 3, unwilling.calls) == (True, [])
    assert all("EXERCISE" in line for line in said.splitlines())
    for event in events:
        alert = event["data"]
        assert (event["exercise"], alert["exercise"], alert["headline"][:8]) == (
            True,
            True,
            "EXERCISE",
        )
        if alert["status"] != "expired":
            message = service.anyone.get(f"/cap/{alert['id']}-{alert['sequence']}.xml").text
            assert "<status>Exercise</status>" in message
    eventually(lambda: service.alerts(None) == real)
    failed(brishti("drill", "--from", "2022-01-01", "--to", "2022-06-14"), "31 days")
