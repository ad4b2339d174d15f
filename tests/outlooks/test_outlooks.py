import pytest

from app.outlooks.schemas import Outlook
from tests.harness.processes import eventually
from tests.helpers import SUNAMGANJ, as_rows, known, month_of, ok, refused

OUTLOOK = "/stations/sylhet/dry-days"
DAYS = "days_observed", "days_estimated", "days_forecast"


def months(service, id_="sylhet"):
    return ok(service.anyone.get(f"/stations/{id_}/dry-days"))["months"]


def test_with_no_history_every_month_is_the_normal_and_says_so(service, clock):
    clock.set("2023-02-10T07:00+06:00")
    ok(service.admin.post("/stations", json=SUNAMGANJ))
    for id_, trained in (("sylhet", True), ("sunamganj", False)):
        outlook = months(service, id_)
        assert service.forecast(id_)["trained_station"] is trained
        assert [(m["month"], m["days"]) for m in outlook[::12]] == [
            ("2023-02", 28),
            ("2024-02", 29),
        ]
        assert outlook[12]["normal"] == pytest.approx(outlook[0]["normal"] * 29 / 28, abs=0.1)
        for month in outlook:
            rain = month["rain_mm"]
            assert (month["basis"], rain["basis"], rain["observed"]) == ("normal", "normal", None)
            assert (month["expected"], rain["mean"]) == (month["normal"], rain["normal"])
            assert 0 <= month["low"] <= month["expected"] <= month["high"] <= month["days"]
            assert sum(rain["probabilities"].values()) == pytest.approx(1)
        july = outlook[5]
        assert july["low"] < july["normal"] < 10 < 25 < outlook[10]["normal"]
        assert july["rain_mm"]["probabilities"] == {"below": 0.33, "near": 0.34, "above": 0.33}


def test_this_month_joins_observed_estimated_and_forecast_days(service, monsoon):
    given = known(monsoon, "2022-06-16", "2022-06-15")
    service.report_all(given)
    service.report(date="2022-06-03", rain_mm=None)
    document = ok(service.anyone.get(OUTLOOK))
    assert Outlook.model_validate(document).model_dump(mode="json") == document
    assert (document["threshold_mm"], len(document["months"])) == (2, 13)
    june, july = document["months"][:2]
    rain = [
        day["rain_mm"]
        for day in service.observations()
        if day["date"] >= "2022-06" and "rain_mm" in day
    ]
    assert [june[name] for name in DAYS] == [15, 1, 10]
    assert june["dry_days_observed"] == sum(mm < 2 for mm in rain if mm is not None)
    assert june["rain_mm"]["observed"] == sum(filter(None, rain)) < june["rain_mm"]["low"]
    assert june["high"] - june["low"] < july["high"] - july["low"]
    assert (june["basis"], july["basis"]) == ("days", "normal")
    without_rain = [{name: m[name] for name in m if name != "rain_mm"} for m in (june, july)]
    assert service.forecast()["dry_days"] == without_rain
    past = ok(service.admin.get(OUTLOOK, params={"origin": "2022-06-16"}))
    assert (past["hindcast"], past["months"]) == (True, document["months"])
    refused(service.anyone.get(OUTLOOK, params={"origin": "2022-06-16"}), 401)


def test_the_months_last_days_are_the_daily_forecasts(service, clock):
    clock.set("2022-06-27T07:00+06:00")
    days = service.post(month_of("2022-06", {26: {"rain_mm": 80}, 27: {"rain_mm": 95}})[:27])[
        "forecast"
    ]["days"]
    june, july = months(service)[:2]
    assert ([june[name] for name in DAYS], july["days_forecast"]) == ([27, 0, 3], 7)
    ahead = sum(day["rain_mm"]["mean"] for day in days[:3])
    assert june["rain_mm"]["mean"] == pytest.approx(175 + ahead, abs=0.1)
    under_1_mm = sum(day["intensity"]["probabilities"]["no_rain"] for day in days[:3])
    assert 25 + under_1_mm - 0.05 <= june["expected"] < 25 + under_1_mm + 0.4
    assert june["rain_mm"]["probabilities"]["below"] > 0.95


def test_a_finished_month_is_exact_until_midnight_starts_the_next(service, clock):
    clock.set("2024-02-29T23:59+06:00")
    service.post(
        month_of("2024-02", {5: {"rain_mm": 2.0}, 6: {"trace": True}, 7: {"rain_mm": 0.25}})
    )
    february = months(service)[0]
    assert [february[name] for name in ("month", "expected", "low", "high")] == [
        "2024-02",
        28,
        28,
        28,
    ]
    assert {february["rain_mm"][name] for name in ("mean", "low", "high", "observed")} == {2.25}
    assert february["rain_mm"]["probabilities"] == {"below": 1, "near": 0, "above": 0}
    clock.set("2024-03-01T00:00+06:00")
    assert [month["month"] for month in months(service)[::12]] == ["2024-03", "2025-03"]


def test_a_total_over_several_days_counts_as_rain_and_leaves_its_days_open(service):
    days = month_of("2022-06", {16: {"rain_mm": 90, "rain_days": 4}})
    service.post(days[:12] + days[15:16])
    june = months(service)[0]
    assert (june["days_observed"], june["dry_days_observed"]) == (16, 12)
    assert june["rain_mm"]["observed"] == 90


def test_a_hindcast_sees_nothing_after_its_time(service, clock, monsoon):
    clock.set("2022-07-02T07:00+06:00")
    others = monsoon[monsoon.station != "sylhet"]
    service.report_all(known(others, "2022-06-16", "2022-06-15"))
    before = ok(service.admin.get(OUTLOOK, params={"origin": "2022-06-16"}))
    assert before["months"][0]["days_estimated"] == 16
    service.report_all(others)
    service.report(date="2022-06-17", rain_mm=300, rain_days=5)
    assert ok(service.admin.get(OUTLOOK, params={"origin": "2022-06-16"})) == before


def test_weather_sent_before_its_day_ends_moves_no_estimate(service, monsoon):
    service.report_all(known(monsoon[monsoon.station != "sylhet"], "2022-06-16", "2022-06-15"))
    today = "/stations/sylhet/estimates/days?from=2022-06-16"
    service.report(date="2022-06-15", humidity_pct=80)
    before = months(service), ok(service.admin.get(today))
    service.report(date="2022-06-16", humidity_pct=100, sunshine_h=0)
    assert (months(service), ok(service.admin.get(today))) == before


def test_it_is_polled_like_a_forecast_and_as_csv(start):
    service, replica = start(), start()
    for path in (OUTLOOK, f"{OUTLOOK}?format=csv"):
        held = {"If-None-Match": service.anyone.head(path).headers["etag"]}
        assert service.anyone.get(path, headers=held).status_code == 304
        service.report(date="2022-06-16", rain_mm=len(path))
        assert service.anyone.get(path, headers=held).status_code == 200
    eventually(lambda: months(replica) == months(service))
    rows = as_rows(service.anyone.get(path))
    assert [
        (r["month"], float(r["expected"]), float(r["rain_mm_probabilities_near"])) for r in rows
    ] == [
        (m["month"], m["expected"], m["rain_mm"]["probabilities"]["near"]) for m in months(service)
    ]
    assert (
        service.anyone.get(f"{OUTLOOK}?format=json").content == service.anyone.get(OUTLOOK).content
    )
    refused(service.anyone.get("/stations/atlantis/dry-days"), 404)
    refused(start(private=True).anyone.get(OUTLOOK), 401)
