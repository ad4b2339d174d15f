"""Totals and members' estimates, as served."""

import csv
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.models.forecaster import Forecaster
from app.science.raindays import Issue
from app.science.reader import observed_record
from app.science.simulator import simulate
from app.science.totals import SPANS, over_spans
from tests.harness import processes
from tests.helpers import STATIONS, known, ok, refused, succeeded, write_csv

MORNING = "2022-06-16", "2022-06-15"


def test_a_missing_day_makes_its_totals_missing():
    days = np.float32([0.1, 0.9, 3, np.nan, *[1] * 6])
    np.testing.assert_array_equal(over_spans(days), [1, 4, np.nan, np.nan, np.nan])


@settings(max_examples=25)
@given(st.integers(0, 364), st.sampled_from(Issue), st.sampled_from([0, 1, 4]), st.integers(0, 11))
def test_totals_agree_with_their_days_in_any_season(bundle, season, issue, wetness, silent_days):
    origin, forecaster = date(2022, 1, 1) + timedelta(season), Forecaster(bundle, STATIONS)
    network, period = forecaster.network, (origin - timedelta(40), origin - timedelta(silent_days))
    readings = simulate(STATIONS, *period, season)
    record = observed_record(readings, bundle.manifest.variables, network.ids, *period)
    record.rain[:] *= wetness
    origins = np.array([origin], "M8[D]")
    outcome = forecaster.forecast(record, origins, network.everyone, issue)
    totals = forecaster.totals(outcome, origins, network.everyone)

    assert totals.mean() == pytest.approx(over_spans(outcome.rain.mean()), rel=0.03, abs=0.1)
    chances, daily = (each.exceedance([1, 50, 300]) for each in (totals, outcome.rain))
    assert (np.diff(chances, axis=-2) >= 0).all()
    for span, days in enumerate(SPANS):
        assert (chances[..., span, :] >= daily[..., :days, :].max(axis=-2) - 1e-12).all()


def test_totals_are_served_as_json_csv_and_hindcast(service, monsoon, tmp_path):
    usual = service.forecast()["totals"]
    assert [total["days"] for total in usual] == [2, 3, 5, 7, 10]
    assert usual[-1]["rain_mm"]["mean"] == pytest.approx(usual[-1]["rain_mm"]["normal"], rel=0.01)
    assert 0.2 < usual[-1]["exceedance"]["300"] < 0.5  # Sylhet's June, about a third of the time

    service.report_all(known(monsoon, *MORNING))
    forecast = service.forecast()
    days, total = forecast["days"], forecast["totals"][2]
    assert (total["valid_from"], total["valid_to"]) == (days[0]["valid_from"], days[4]["valid_to"])
    quantiles = total["rain_mm"]["quantiles"]
    assert list(quantiles) == list(days[0]["rain_mm"]["quantiles"])
    assert quantiles["0.99"] < sum(day["rain_mm"]["quantiles"]["0.99"] for day in days[:5])

    out, period = tmp_path / "totals.csv", ("--from", MORNING[0], "--to", MORNING[0])
    command = "hindcast", write_csv(tmp_path / "simulated.csv", monsoon), *period, "--totals"
    succeeded(
        processes.run("brishti-train", *command, "--issue", "morning", "--out", out, settings={})
    )
    for text in (service.anyone.get("/forecasts?format=totals-csv").text, out.read_text()):
        rows = {(row["station"], row["days"]): row for row in csv.DictReader(text.splitlines())}
        assert len(rows) == 35 * 5
        found = [float(rows["sylhet", "5"][name]) for name in ("mean", "q90", "p_ge_300mm")]
        assert found == [total["rain_mm"]["mean"], quantiles["0.9"], total["exceedance"]["300"]]


def test_members_are_added_on_request_and_change_nothing_else(service, monsoon, bundle):
    service.report_all(known(monsoon, *MORNING))
    url, plain = "/stations/sylhet/forecast", service.forecast()
    answer = service.anyone.get(url, params={"members": "true"})
    past = ok(service.admin.get(url, params={"members": "true", "origin": MORNING[0]}))
    everyone = ok(service.anyone.get("/forecasts?members=true"))["forecasts"]
    forecast = ok(answer)
    assert past["days"] == forecast["days"]
    assert forecast in everyone

    first, *_ = [day.pop("members") for day in forecast["days"]]
    assert forecast == plain
    assert list(first) == bundle.manifest.members
    assert len(set(first.values())) == len(first)
    assert np.mean(list(first.values())) == pytest.approx(
        plain["days"][0]["rain_mm"]["mean"], rel=0.3
    )

    held = {"If-None-Match": answer.headers["etag"]}
    assert service.anyone.get(f"{url}?members=true", headers=held).status_code == 304
    assert service.anyone.get(url, headers=held).status_code == 200
    refused(service.anyone.get("/forecasts?members=true&format=csv"), 422, "members")
