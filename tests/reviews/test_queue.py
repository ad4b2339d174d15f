"""The review queue, and what a decision does."""

from app.keys.access import Role
from tests.helpers import known, ok, on_sqlite, refused

PATH = "/reviews/sylhet/2022-06-17"
WET = [
    {"date": f"2022-06-{10 + n}", "rain_mm": mm}
    for n, mm in enumerate([30, 40, 20, 30, 41, 35, 43])
]


def queue(service, **query):
    return ok(service.admin.get("/reviews", params=query))["reviews"]


def decide(service, decision, class_=None, path=PATH):
    choice = {"decision": decision, "class": class_, "reason": "Radar <b>shows</b> it"}
    return ok(service.admin.post(path, json=choice))


@on_sqlite
def test_it_holds_the_risky_days_worst_first_and_lets_them_lapse(service, monsoon):
    assert queue(service) == []  # though every forecast is routed to review
    rain = known(monsoon, "2022-06-16", "2022-06-15")
    service.report_all(rain)
    wet = [
        day | {"station": id_} for day in WET for id_ in ("sylhet", "srimangal", "teknaf", "feni")
    ]
    ok(service.admin.post("/observations", json=[d | {"rain_mm": 3 * d["rain_mm"]} for d in wet]))
    service.at("2022-06-16T08:00+06:00")
    listed = queue(service, limit=100)
    chances = [review["heavy_chance"] for review in listed]
    assert 0 < len(listed) < 35
    assert chances == sorted(chances, reverse=True)
    risky = {
        forecast["station"]
        for forecast in ok(service.anyone.get("/forecasts"))["forecasts"]
        if forecast["days"][0]["exceedance"]["44"] >= 0.2
    }
    assert risky <= {review["station"] for review in listed}
    assert ok(service.admin.get("/reviews?limit=1"))["total"] == len(listed)
    assert {e["data"]["id"] for e in service.events("review.*")} >= {r["id"] for r in listed}
    service.at("2022-06-17T06:00+06:00")
    assert queue(service) == []
    assert len(queue(service, status="lapsed", limit=100)) >= len(listed)


def test_every_decision_is_kept_beside_the_models_figures(service):
    model = service.post(WET)["forecast"]["days"][0]
    assert [review["id"] for review in queue(service)] == ["sylhet/2022-06-17"]
    (alert,) = service.alerts("heavy-rain")  # it did not wait

    decide(service, "dismissed")
    assert (queue(service), service.alerts("heavy-rain")) == ([], [alert])
    decide(service, "confirmed")
    assert service.alerts("heavy-rain")[0]["windows"][0]["review"] == "confirmed"
    review = decide(service, "overridden", "light")
    assert service.story("heavy-rain")[-1] == ("cancelled", "review")

    day = service.forecast()["days"][0]
    stamp = "2022-06-16T07:00:00+06:00"
    assert day.pop("review") == {"decision": "overridden", "class": "light", "decided_at": stamp}
    assert day == model
    assert [d["decision"] for d in review["decisions"]] == ["dismissed", "confirmed", "overridden"]
    for decision in ok(service.admin.get(PATH))["decisions"]:
        assert (decision["model"]["day"], decision["reason"]) == (model, "Radar <b>shows</b> it")
        assert decision["source"] == "key BRISHTI_ADMIN_KEY"


@on_sqlite
def test_an_override_cannot_hold_back_rain_that_falls(service):
    service.post(WET)
    decide(service, "overridden", "no_rain")
    service.report(date="2022-06-17", rain_so_far_mm=50, as_of="2022-06-16T07:00:00+06:00")
    assert service.alerts("heavy-rain")[0]["certainty"] == "observed"
    (review,) = queue(service)
    assert (review["status"], len(review["decisions"])) == ("open", 1)
    service.at("2022-06-16T07:01+06:00")
    assert "review" not in service.forecast()["days"][0]


@on_sqlite
def test_a_forecaster_can_warn_of_what_no_gauge_sees(service):
    decide(service, "overridden", "heavy", "/reviews/khepupara/2022-06-17")
    (alert,) = service.alerts(None)
    assert (alert["station"], alert["rule"], alert["certainty"]) == (
        "khepupara",
        "heavy-rain",
        "likely",
    )
    assert "A forecaster expects 44 mm" in alert["headline"]
    service.report("khepupara", date="2022-06-16", rain_mm=0)
    assert service.alerts(None)[0]["id"] == alert["id"]
    decide(service, "dismissed", path="/reviews/khepupara/2022-06-17")
    assert service.alerts(None) == []


@on_sqlite
def test_a_bad_decision_is_refused(service):
    good = {"decision": "confirmed", "reason": "Agrees with BMD"}
    for change, word in [
        ({"reason": " "}, "reason"),
        ({"reason": "x" * 501}, "reason"),
        ({"decision": "overridden"}, "class"),
        ({"class": "heavy"}, "class"),
        ({"decision": "maybe"}, "decision"),
    ]:
        refused(service.admin.post(PATH, json=good | change), 422, word)
    refused(service.admin.post("/reviews/sylhet/2022-06-16", json=good), 422, "2022-06-17 to")
    refused(service.anyone.post(PATH, json=good, headers=service.key(Role.OBSERVER)), 403)
    refused(service.admin.get(PATH), 404)
    assert queue(service, status="all") == []
