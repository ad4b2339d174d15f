"""What guidance does to a running service's forecasts, reviews, alerts and reports."""

import csv

import pytest

from app.guidance import refitting
from app.guidance.files.given import spelled
from app.science.simulated_runs import MODEL
from tests.guidance.weather import (
    HEADER,
    TODAY,
    lead,
    means,
    post,
    row,
    runs_by,
    season,
    store_runs,
)
from tests.harness import processes
from tests.helpers import as_json, known, moment, ok, on_sqlite, succeeded, write_csv


def storm(service, number, rain_mm=150):
    """The simulated model's runs all say that a day is very wet at Dhaka."""
    runs = runs_by(service.runtime.clock().isoformat())
    end_s = moment(f"{TODAY}T06:00+06:00").timestamp() + number * 86_400
    runs = runs[(runs.station == "dhaka") & (runs.end_s == end_s)]
    runs.rain_mm[:] = rain_mm
    store_runs(service, runs)
    service.monitor.finish_due_jobs()


def days_in_alert(service):
    return [window["date"] for alert in service.alerts() for window in alert["windows"]]


def test_an_untried_model_moves_nothing_but_its_heavy_rain_goes_to_review(service, monsoon):
    service.report_all(known(monsoon, TODAY, "2022-06-15"))
    before = service.forecast("dhaka")
    assert "guidance" not in before
    post(service, lead(1, 3, station="dhaka"), lead(7, 120, station="dhaka"))
    after = service.forecast("dhaka")
    assert [day["rain_mm"] for day in after["days"]] == [d["rain_mm"] for d in before["days"]]
    assert after["totals"] == before["totals"]
    assert not any(run["weighted"] for run in after["guidance"])
    day = after["days"][6]
    assert (day["guidance_mm"], day["guidance_warning"]) == ({"example": 120}, ["example"])
    assert day["intensity"]["route"] == "review"

    def queued():
        reviews = ok(service.admin.get("/reviews"))["reviews"]
        return [each for each in reviews if each["date"] == day["date"]]

    assert [each["station"] for each in queued()] == ["dhaka"]
    assert [e["data"]["date"] for e in service.events("review.requested")].count(day["date"]) == 1
    assert "dhaka" not in [alert["station"] for alert in service.alerts(None)]
    post(service, lead(7, 2, station="dhaka"))
    assert not queued()


def test_an_earned_model_moves_the_whole_forecast_and_alerts_days_ahead(taught):
    taught.rule(days=1, threshold_mm=44, chance=0.3, stations=["dhaka"])
    storm(taught, 4, 0)
    dry = taught.forecast("dhaka")
    assert "2022-06-20" not in days_in_alert(taught)
    storm(taught, 4)
    wet = taught.forecast("dhaka")
    day = wet["days"][3]
    assert day["rain_mm"]["mean"] > 5 * dry["days"][3]["rain_mm"]["mean"]
    assert day["intensity"]["class"] == "heavy"
    assert day["skill"] > 0.1
    assert wet["totals"][-1]["rain_mm"]["mean"] == pytest.approx(sum(means(wet)), rel=0.05)
    assert "2022-06-20" in days_in_alert(taught)


@on_sqlite
def test_a_run_fresher_than_any_learnt_from_still_counts(taught):
    taught.at("2022-06-16T14:00+06:00")
    before = taught.forecast()
    post(taught, row((0, 24), 200, run="2022-06-16T00:00Z", model=MODEL))
    after = taught.forecast()
    assert after["guidance"][0]["weighted"]
    assert means(after)[0] > means(before)[0] + 20


@on_sqlite
def test_the_outlook_explanation_page_and_metrics_follow(taught, visitor):
    def outlook():
        return ok(taught.anyone.get("/stations/dhaka/dry-days"))["months"][0]["expected"]

    for number in 2, 3:
        storm(taught, number, 0)
    when_dry = outlook()
    for number in 2, 3:
        storm(taught, number)
    assert outlook() < when_dry - 0.8
    explained = ok(taught.admin.get("/stations/dhaka/forecast/explanation"))
    rain = explained["days"][1]["rain_mm"]
    assert rain["parts"]["guidance"] > 20
    assert rain["normal"] + sum(rain["parts"].values()) == pytest.approx(rain["forecast"], abs=0.1)
    assert "It moves the forecast." in visitor(taught).get("/console/stations/dhaka").text
    assert f'guidance_skill{{days="2",model="{MODEL}"}} 0.' in taught.admin.get("/metrics").text


@on_sqlite
def test_silent_gauges_leave_older_runs_and_then_the_calendar(taught):
    taught.rule(days=1, threshold_mm=44, chance=0.3, stations=["dhaka"])
    taught.at("2022-06-21T07:00+06:00")
    late = taught.forecast("dhaka")
    assert late["stale"]
    assert moment(late["guidance"][0]["run"]) == moment("2022-06-15T12:00Z")
    assert late["guidance"][-1]["to"] == "2022-06-26"

    taught.at("2022-06-27T07:00+06:00")
    store_runs(taught, runs_by("2022-06-27T07:00+06:00"))
    storm(taught, 13)
    assert taught.forecast("dhaka")["basis"] == "guidance"
    assert "2022-06-29" in days_in_alert(taught)

    taught.at("2022-07-05T07:00+06:00")
    assert (taught.forecast()["basis"], taught.forecast()["guidance"]) == ("climatology", [])


@on_sqlite
def test_guidance_alone_cancels_no_alert_at_a_silent_gauge(taught):
    taught.rule(days=1, threshold_mm=44, chance=0.3, stations=["dhaka"])
    storm(taught, 4)
    assert "2022-06-20" in days_in_alert(taught)
    taught.at("2022-06-18T07:00+06:00")
    store_runs(taught, runs_by("2022-06-18T07:00+06:00"))
    storm(taught, 4, 0)
    assert taught.forecast("dhaka")["days"][1]["exceedance"]["44"] < 0.05
    assert "2022-06-20" in days_in_alert(taught)
    taught.report_all(known(season().readings, "2022-06-18", "2022-06-17"))
    assert "2022-06-20" not in days_in_alert(taught)


@on_sqlite
def test_verification_sets_gauges_the_raw_model_and_the_blend_side_by_side(taught, visitor):
    readings = season().readings
    for day in range(17, 23):
        now = f"2022-06-{day}T06:00+06:00"
        taught.runtime.clock.set(now)
        runs = runs_by(now)
        store_runs(taught, runs[runs.run_s == runs.run_s.max()])
        rows = as_json(known(readings, f"2022-06-{day}", f"2022-06-{day - 1}"))
        ok(taught.admin.post("/observations", json=[r for r in rows if r["date"] > "2022-06-15"]))
    scores = ok(taught.admin.get("/verification"))["guidance"]
    first = next(each for each in scores if (each["issue"], each["lead"]) == ("morning", 1))
    assert first["forecasts"] == 6 * 35
    assert first["blend_skill"] > max(first["gauges_skill"], first["raw_skill"]) + 0.05
    assert "What weather models add" in visitor(taught).get("/console/skill").text


@on_sqlite
def test_the_service_and_the_hindcast_agree(taught, store, tmp_path):
    runs = runs_by("2022-06-30T00:00Z")  # with runs and days that were then still to come
    times = runs.run_s, runs.available_s, runs.start_s, runs.end_s
    lines = (
        f"{id_},{MODEL},{','.join(map(spelled, its))},{mm:g}"
        for id_, mm, *its in zip(runs.station, runs.rain_mm[:, 0], *times, strict=True)
    )
    (table := tmp_path / "runs.csv").write_text("\n".join([HEADER, *lines, ""]))
    record, out = write_csv(tmp_path / "record.csv", season().readings), tmp_path / "out.csv"
    options = "--from", TODAY, "--to", TODAY, "--issue", "morning", "--guidance", table
    succeeded(
        processes.run("brishti-train", "hindcast", record, *options, "--out", out, settings=store)
    )
    rows = list(csv.DictReader(out.read_text().splitlines()))
    for station in "dhaka", "sylhet":
        offline = [float(each["mean"]) for each in rows if each["station"] == station]
        assert taught.forecast(station)["guidance"][0]["weighted"]
        assert means(taught.forecast(station)) == pytest.approx(offline, abs=0.02)
        assert means(taught.hindcast(TODAY, station=station)) == pytest.approx(offline, abs=0.02)


@on_sqlite
def test_the_service_learns_by_itself_and_forgets_a_removed_model(service):
    service.report_all(known(season().readings, TODAY, "2022-06-15"))
    before = service.forecast()
    store_runs(service, runs_by("2022-06-16T07:00+06:00"))
    processes.eventually(lambda: means(service.forecast()) != means(before), 120)
    (model,) = ok(service.admin.get("/guidance"))["models"]
    assert model["horizons"][0]["skill"] > 0.2
    assert not refitting.learn_if_due(service.runtime)
    service.admin.delete(f"/guidance/{MODEL}")
    assert service.forecast()["days"] == before["days"]
