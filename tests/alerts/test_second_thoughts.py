"""What was said earlier follows the evidence: headlines, doubts, decisions and the CAP feed."""

import json
import re

import feedparser
import pytest

from tests.helpers import ok, on_sqlite, refused, succeeded
from tests.storms import TODAY, TOMORROW, alert_at, day, judge, network_day, post, wet_spell

pytestmark = on_sqlite

REVIEW = f"/reviews/sylhet/{TOMORROW}"


def decide(service, decision, **more):
    return service.admin.post(REVIEW, json={"decision": decision, "reason": "Radar"} | more)


def form_of(page, action):
    """The hidden fields of a page's form, as a browser would send them."""
    (form, *_) = re.findall(rf'<form[^>]*action="{action}".*?</form>', page.text, re.DOTALL)
    return dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', form))


def test_the_headline_tells_of_the_latest_rain(service):
    service.report(date=TODAY, rain_mm=130)
    assert "130 mm fell" in alert_at(service, "sylhet")["headline"]
    service.at(f"{TOMORROW}T06:30+06:00")
    service.report(date=TOMORROW, rain_mm=95)
    headline = alert_at(service, "sylhet")["headline"]
    assert headline.index("95 mm fell") < headline.index("130 mm fell")
    service.report(date="2022-06-18", rain_so_far_mm=50, as_of=f"{TOMORROW}T06:25+06:00")
    assert "Sylhet: 50 mm has fallen so far" in alert_at(service, "sylhet")["headline"]


def test_a_headline_drops_a_chance_once_that_day_is_reported(service):
    service.post([{"date": day(back), "rain_mm": 60 + back} for back in range(3)])
    assert "chance" in alert_at(service, "sylhet")["headline"]
    service.at(f"{TOMORROW}T06:30+06:00")
    post(service, network_day(0, on=TOMORROW))
    assert (
        f"or more in the 24 hours to 06:00 on {TOMORROW}"
        not in alert_at(service, "sylhet")["headline"]
    )


@pytest.mark.parametrize("saidpur", ["reported", "silent"])
@pytest.mark.parametrize("ending", ["rejected", "corrected", "accepted"])
def test_a_neighbours_alert_is_as_sure_as_the_report_that_raised_it(service, saidpur, ending):
    post(service, wet_spell(14, silent=["saidpur"] * (saidpur == "silent")))
    service.at(f"{TODAY}T07:01+06:00")
    assert not alert_at(service, "saidpur")
    service.report("rangpur", date=TODAY, rain_mm=550)
    service.at(f"{TODAY}T07:02+06:00")
    alert = alert_at(service, "saidpur")
    assert alert["unconfirmed"]
    assert [(flag["station"], flag["value"]) for flag in alert["flags"]] == [("rangpur", 550)]

    if ending == "corrected":
        service.report("rangpur", date=TODAY, rain_mm=5.5)
    else:
        ok(judge(service, "rangpur", ending))
    last = ok(service.anyone.get(f"/alerts/{alert['id']}"))
    if ending == "accepted":
        assert (last["status"], last["unconfirmed"]) == ("active", False)
    else:
        assert (last["status"], last["cause"]) == ("cancelled", "correction")


def test_a_later_slip_nearby_neither_doubts_nor_ends_a_sound_alert(service):
    post(service, wet_spell(80, silent=["saidpur"]))
    service.at(f"{TODAY}T07:01+06:00")
    alert = alert_at(service, "saidpur")
    assert service.report("rangpur", date=TODAY, rain_mm=900)["flags"]
    assert not alert_at(service, "saidpur")["unconfirmed"]
    ok(judge(service, "rangpur", "rejected"))
    assert alert_at(service, "saidpur")["id"] == alert["id"]


def test_a_total_alerts_where_one_of_its_days_must_have_been_heavy(service):
    service.report(date=TODAY, rain_mm=130, rain_days=3)
    assert service.alerts(None) == []
    service.report(date=TODAY, rain_mm=130, rain_days=2)
    (alert,) = service.alerts(None)
    assert (
        alert["headline"] == f"Heavy rain, Sylhet: 130 mm fell in the 2 days to 06:00 on {TODAY}."
    )


def test_ten_day_rain_holds_through_a_flood_where_much_rain_is_usual(service, brishti):
    amounts = 36, 40, 35, 41, 37, 39, 34, 42, 38, 40
    service.post([{"date": day(back + 1), "rain_mm": mm} for back, mm in enumerate(amounts)])
    drill = "drill", "--from", day(1), "--to", day(1), "--station", "sylhet", "--pause", 0
    assert "Prolonged heavy rain, Sylhet: 382 mm fell" in succeeded(brishti(*drill))
    refused(service.admin.patch("/rules/ten-day-rain", json={"cap_mm": 200}), 422, "cap_mm")


@pytest.mark.parametrize("others", ["reported", "silent"])
def test_an_unforeseen_storm_is_taken_to_go_on(service, others):
    service.at("2023-01-10T18:00+06:00")
    post(service, network_day(0, on="2023-01-10") * (others == "reported"))
    chances = []
    for moment in ("10T18:00", "11T05:00", "11T05:59"):
        service.at(time := f"2023-01-{moment}+06:00")
        so_far = {"date": "2023-01-11", "rain_so_far_mm": 43, "as_of": time}
        chances.append(service.report("chattogram", **so_far)["forecast"]["days"][0]["exceedance"])
        if len(chances) == 1:
            (review,) = ok(service.admin.get("/reviews"))["reviews"]
            (window,) = alert_at(service, "chattogram")["windows"]
            assert review["heavy_chance"] == pytest.approx(window["chance"], abs=2e-4)
    assert chances[0]["44"] > 0.5 > chances[1]["44"] > chances[2]["44"]
    assert chances[0]["89"] < 0.1


def test_the_cap_feed_lists_only_each_alerts_latest_message(service):
    links = []
    for rain_mm in (55, 70, None):
        service.report("dhaka", date=TODAY, rain_mm=rain_mm)
        (entry,) = feedparser.parse(service.anyone.get("/cap/rss.xml").content).entries
        links.append(entry.link)
    assert "Cancelled" in entry.title
    assert [service.anyone.get(link).status_code for link in set(links)] == [200] * 3


def test_a_drills_messages_leave_the_feed_when_it_ends(service, brishti):
    service.report(date="2022-06-10", rain_mm=70)
    succeeded(brishti("drill", "--from", "2022-06-10", "--to", "2022-06-10", "--pause", 0))
    service.at(f"{TODAY}T07:01+06:00")
    assert service.events("alert.issued")
    assert feedparser.parse(service.anyone.get("/cap/rss.xml").content).entries == []


@pytest.mark.parametrize(
    ("so_far_mm", "read_at", "morning_and_evening"),
    [
        (60, "18:00", ["miss", None]),  # by the evening it had fallen, and was no forecast
        (43, "18:00", ["miss", "hit"]),
        (43, "06:00", ["hit", "hit"]),
    ],
)
def test_a_replay_sees_rain_so_far_once_it_was_read(
    service, brishti, so_far_mm, read_at, morning_and_evening
):
    reports = [{"date": f"2022-01-{n}", "rain_mm": mm} for n, mm in ((10, 0), (11, 70), (12, 0))]
    reports[1] |= {"rain_so_far_mm": so_far_mm, "as_of": f"2022-01-10T{read_at}:00+06:00"}
    service.post(reports)
    span = "--from", "2022-01-10", "--to", "2022-01-12", "--station", "sylhet", "--json"
    (report,) = json.loads(succeeded(brishti("rules", "replay", "heavy-rain", *span)))
    scored = ["hit" if s["hits"] else "miss" if s["misses"] else None for s in report["scores"]]
    assert scored == morning_and_evening


def test_a_confirmation_names_its_class_and_lapses_with_it(service):
    post(service, wet_spell(25))
    assert (
        service.report(date=TODAY, rain_mm=200)["forecast"]["days"][0]["intensity"]["class"]
        == "heavy"
    )
    assert ok(decide(service, "confirmed"))["decisions"][-1]["class"] == "heavy"
    assert service.forecast()["days"][0]["review"]["class"] == "heavy"
    assert alert_at(service, "sylhet")["windows"][-1]["review"] == "confirmed"

    after = service.report(date=TODAY, rain_mm=0)["forecast"]["days"][0]
    assert after["intensity"]["class"] != "heavy"
    assert "review" not in after
    assert ok(service.admin.get(REVIEW))["status"] in ("open", "lapsed")
    assert all(w["review"] is None for alert in service.alerts(None) for w in alert["windows"])


def test_a_second_reviewer_who_says_what_they_saw_reverses_nothing(service):
    service.report(date=TODAY, rain_mm=900)
    ok(judge(service, "sylhet", "rejected", status="open"))
    refused(judge(service, "sylhet", "accepted", status="open"), 409, "now rejected")
    ok(judge(service, "sylhet", "rejected", status="open"))  # a retry
    ok(judge(service, "sylhet", "accepted", status="rejected"))

    refused(decide(service, "confirmed", seen={"class": "no_rain"}), 409, "likeliest class")
    ok(decide(service, "overridden", seen={"decisions": 0}, **{"class": "heavy"}))
    refused(decide(service, "dismissed", seen={"decisions": 0}), 409, "has overridden it")
    assert ok(decide(service, "dismissed", seen={"decisions": 1}))["status"] == "dismissed"


@pytest.mark.parametrize("page", ["/console/reviews", "/console/stations/sylhet"])
def test_the_consoles_second_reviewer_is_told_of_the_first(service, visitor, page):
    service.report(date=TODAY, rain_mm=900)
    browser = visitor(service)
    decision = form_of(browser.get(page), f"/console{REVIEW}")
    verdict = form_of(browser.get("/console/reviews"), "/console/verdicts/sylhet")

    assert browser.post(f"/console{REVIEW}", data=decision | {"choice": "heavy"}).status_code == 303
    second = browser.post(f"/console{REVIEW}", data=decision | {"choice": "dismissed"})
    assert (second.status_code, ok(service.admin.get(REVIEW))["status"]) == (409, "overridden")
    informed = form_of(second, f"/console{REVIEW}") | {"choice": "dismissed"}
    assert browser.post(f"/console{REVIEW}", data=informed).status_code == 303

    answers = (
        browser.post("/console/verdicts/sylhet", data=verdict | {"verdict": each})
        for each in ("rejected", "accepted")
    )
    assert [answer.status_code for answer in answers] == [303, 409]
    assert ok(service.admin.get("/flags"))["flags"][0]["status"] == "rejected"
