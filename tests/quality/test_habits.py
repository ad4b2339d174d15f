"""Zeros for a gauge that was not read, and days off. All values are simulated."""

from datetime import date, timedelta

import numpy as np
import pytest

from tests.helpers import month_of, ok, on_sqlite


def upload(service, rain_by_day, **options):
    content = "date,rain_mm\n" + "".join(f"{day},{mm}\n" for day, mm in rain_by_day.items())
    return ok(
        service.admin.post("/observations", content=content, params={"station": "sylhet"} | options)
    )


def zeros(month):
    return {day["date"]: 0 for day in month_of(month)}


def dry_days(service):
    months = ok(service.admin.get("/stations/sylhet/months?from=2021-01&to=2021-07"))["months"]
    return months[0]["dry_days"], months[-1]["dry_days"]


@on_sqlite
def test_a_rainless_july_is_a_gap_until_it_is_accepted_and_a_rainless_january_is_not(service):
    report = upload(service, zeros("2021-01") | zeros("2021-07"))
    assert (report["flagged"], report["files"][0]["lines"]["flagged"]) == (31, [[33, 63]])
    assert {flag["check"] for flag in report["flags"]} == {"dry_month"}
    assert dry_days(service) == (31, None)
    verdicts = [
        {"date": day, "field": "rain_mm", "verdict": "accepted"} for day in zeros("2021-07")
    ]
    ok(service.admin.post("/stations/sylhet/verdicts", json=verdicts))
    assert dry_days(service) == (31, 31)


@on_sqlite
def test_posted_zeros_are_checked_too_and_a_trace_clears_them(service):
    assert len(service.post(month_of("2021-07"))["flags"]) == 31
    assert not service.post(month_of("2020-07", {3: {"trace": True}}))["flags"]


@on_sqlite
@pytest.mark.parametrize(("days_off", "written"), [({6}, ""), ({4, 5}, ""), ({6}, 0), (set(), "")])
def test_rain_after_a_weekly_day_off_is_flagged(service, days_off, written):
    random, days = np.random.default_rng(0), [date(2021, 4, 1) + timedelta(n) for n in range(200)]
    rain = {day: round(random.gamma(1, 15) * (random.random() < 0.75), 1) for day in days}
    report = upload(
        service, {d: written if d.weekday() in days_off else mm for d, mm in rain.items()}
    )
    folded = [date.fromisoformat(f["date"]) for f in report["flags"] if f["check"] == "folded"]
    assert {day.weekday() for day in folded} == {(max(days_off) + 1) % 7 for _ in days_off}
