import json
from datetime import date

import numpy as np
import pytest
import shap

from app.models.forecaster import Forecaster
from app.models.shapley import groups_for, with_only
from app.platform import job_queue
from app.reports.intake import load_record
from app.science.raindays import Issue
from app.science.reader import observed_record
from app.science.readings import Readings
from tests.helpers import SMALL_BUNDLE, STATIONS, failed, known, ok, on_sqlite, refused, succeeded

pytestmark = on_sqlite

PATH = "/stations/sylhet/forecast/explanation"


def explained(service, path=PATH):
    """It must add up to the forecast that is served."""
    found, forecast = (ok(service.anyone.get(p)) for p in (path, path.removesuffix("/explanation")))
    assert found["revision"] == forecast["revision"]
    for day, served in zip(found["days"], forecast["days"], strict=True):
        intensity, rain = served["intensity"], served["rain_mm"]
        assert day["rain_mm"]["normal"] == rain["normal"]
        for name, figure in (
            ("rain_mm", rain["mean"]),
            ("heavy_chance", intensity["probabilities"]["heavy"]),
            ("class_chance", intensity["confidence"]),
        ):
            assert day[name]["normal"] + sum(day[name]["parts"].values()) == pytest.approx(figure)
    return found["days"]


@pytest.mark.parametrize(
    ("time", "rain_to", "weather_to", "issue"),
    [
        ("2022-06-16T07:00+06:00", "2022-06-16", "2022-06-15", Issue.MORNING),
        ("2022-06-17T01:00+06:00", "2022-06-16", "2022-06-16", Issue.EVENING),
        ("2022-06-16T07:00+06:00", "2022-06-14", "2022-06-13", Issue.MORNING),
    ],
)
def test_it_matches_shap_on_whole_forecasts(
    service, bundle, monsoon, time, rain_to, weather_to, issue
):
    readings = known(monsoon, rain_to, weather_to)
    readings = readings[np.random.default_rng(0).random(len(readings)) > 0.1]
    service.at(time)
    service.report_all(readings)
    days = explained(service, "/stations/dhaka/forecast/explanation")

    forecaster, day = Forecaster(bundle, STATIONS), date(2022, 6, 16)
    network, place = forecaster.network, forecaster.network.places["dhaka"]
    record = observed_record(
        readings, bundle.manifest.variables, network.ids, date(2022, 5, 1), day
    )
    groups = groups_for(network, record, place)

    def model(rows):
        for row in rows:
            kept = np.tensordot(row, [*groups.values()], 1) > 0
            given = with_only(network, record, kept), np.array([day], "M8[D]"), np.array([place])
            rain = forecaster.forecast(*given, issue).rain[0][0]
            yield [*rain.mean(), *rain.exceedance([44])[:, 0]]

    reference = shap.KernelExplainer(
        lambda rows: np.array([*model(rows)]), np.zeros((1, len(groups)))
    )
    theirs = reference.shap_values(np.ones(len(groups)), nsamples=2 ** len(groups), l1_reg=False)
    for name, its, tolerance in (
        ("rain_mm", theirs[:, :10], 0.05),
        ("heavy_chance", theirs[:, 10:], 5e-4),
    ):
        ours = [[each[name]["parts"][group] for each in days] for group in groups]
        assert np.abs(ours - its).max() < tolerance < np.abs(its).max() / 10


def test_a_storm_is_put_down_to_where_it_is(service):
    assert not any(explained(service)[0]["rain_mm"]["parts"].values())
    service.report("mymensingh", date="2022-06-16", rain_mm=150)
    service.at("2022-06-16T07:01+06:00")
    parts = explained(service)[0]["rain_mm"]["parts"]
    assert {group for group, mm in parts.items() if mm} == {"neighbours_west", "season"}
    assert parts["neighbours_west"] > 3

    service.report(date="2022-06-17", rain_so_far_mm=90, as_of="2022-06-16T07:00+06:00")
    today, tomorrow, *_ = (day["rain_mm"]["parts"] for day in explained(service))
    assert (today["rain_so_far"] > 50, tomorrow["rain_so_far"]) == (True, 0)


def test_a_forecast_that_reports_have_overtaken_is_issued_again(service, monkeypatch):
    monkeypatch.setattr(job_queue, "ask", lambda *_: None)  # so that no worker sees the report
    storm = Readings.from_rows([("srimangal", date(2022, 6, 16), "rain_mm", 90)])
    load_record(service.runtime, storm, "test")
    assert service.forecast()["basis"] == "climatology"
    assert explained(service)[0]["rain_mm"]["parts"]["neighbours_south"] > 1


def test_a_small_bundle_is_explained_and_shown(start):
    service = start(models=SMALL_BUNDLE)
    id_ = service.runtime.current_view().manifest.stations[0].id
    service.report(id_, date="2022-06-16", rain_mm=80)
    assert len(explained(service, f"/stations/{id_}/forecast/explanation")) == 10
    for path in ("/", f"/console/stations/{id_}", "/console/skill"):
        assert service.admin.get(path).status_code == 200
    refused(service.anyone.get("/stations/atlantis/forecast/explanation"), 404)


def test_the_command_prints_a_forecast_from_the_store_or_a_service(start, brishti):
    assert "NO REPORTS" in succeeded(brishti("forecast", "Cox's Bazar"))
    service = start(private=True)
    served = service.report(date="2022-06-16", rain_mm=80)["forecast"]
    there = "forecast", "sylhet", "--url", service.anyone.base_url
    failed(brishti(*there), "needs a key")
    there += "--key", service.key("reader")["Authorization"].split()[1]
    assert json.loads(succeeded(brishti(*there, "--json"))) == served
    table = succeeded(brishti(*there))
    assert f"Fri 17 Jun 06:00  {served['days'][0]['rain_mm']['mean']:8.1f}" in table
    failed(brishti("forecast", "atlantis"), "atlantis")
    failed(brishti("forecast", "sylhet", "--url", "nonsense"), "cannot reach")
