import csv
import json
import sys
from dataclasses import replace
from datetime import date
from xml.etree import ElementTree

import numpy as np
import pytest

from app.errors import BrishtiError
from app.models.bundle import load_bundle
from app.science.simulator import simulate
from app.science.variables import CODES
from tests.harness import processes
from tests.helpers import STATIONS, SUNAMGANJ, failed, ok, succeeded, write_csv
from training.members import MEMBERS, choose_members

QUICK = "--members", "lightgbm"
FEW = STATIONS[:5]
PERIODS = "--train-until", "2019-12-31", "--validate-until", "2020-12-31"


def train(*arguments):
    return processes.run("brishti-train", *arguments, settings={})


def fit(folder, readings, *options):
    folder.mkdir(exist_ok=True)
    days = write_csv(folder / "simulated.csv", readings)
    succeeded(train("fit", days, *PERIODS, "--out", folder / "model", *options))
    return folder / "model"


@pytest.fixture(scope="module")
def years():
    return simulate(FEW, date(2016, 1, 1), date(2021, 12, 31), seed=3)


@pytest.fixture(scope="module")
def pair(years):
    return years[np.isin(years.station, ["ambagan", "bhola"])]


@pytest.fixture(scope="module")
def fitted(pair, tmp_path_factory):
    return fit(tmp_path_factory.mktemp("fit"), pair)


def test_a_fit_learns_the_simulated_weather(fitted):
    manifest = load_bundle(fitted).manifest
    assert str(manifest.scored.first) == "2021-01-01"
    morning, evening = (manifest.skill[i]["station_and_most"] for i in ("morning", "evening"))
    assert 0.03 < morning[0] < evening[0]
    assert min(morning + evening) > -0.02
    assert "simulated.csv" in manifest.credit


def test_its_card_shows_every_member_and_has_its_plots(fitted):
    card, page = load_bundle(fitted).manifest.card, (fitted / "CARD.md").read_text()
    evening = [row for row in card.members if row.issue == "evening"]
    assert [row.member for row in evening] == list(MEMBERS)
    assert np.sum([row.weight for row in evening], axis=0) == pytest.approx(1, abs=1e-3)
    assert all(row.skill[0] > 0.05 > abs(row.loss_without[0]) for row in evening)
    assert all(row.skill > 0 for row in card.totals if row.days == 2)
    for plot in ("skill.svg", "reliability.svg"):
        assert f"]({plot})" in page
        assert ElementTree.parse(fitted / plot).getroot().tag.endswith("svg")


def test_its_card_scores_outlooks_and_estimates_beside_the_calendar(fitted):
    monthly, page = load_bundle(fitted).manifest.card.monthly, (fitted / "CARD.md").read_text()
    dry = [row for row in monthly.months if (row.figure, row.station) == ("dry_days", "bhola")]
    ratio = {row.job: row.rmse / row.calendar_rmse for row in dry}
    assert max(ratio["mid_month"], ratio["silent_weather_and_neighbours"]) < 0.9
    assert monthly.months_ahead == {"dry_days": 0, "rain_mm": 0}
    assert all(d.accuracy > d.climatology_accuracy for d in monthly.days if "weather" in d.source)
    assert "has no skill, and is not served" in page


def test_the_test_years_change_only_the_scores(fitted, pair, tmp_path):
    later = pair.day > np.datetime64("2020-12-31")
    other = replace(pair, value=np.where(later, np.roll(pair.value, 4 * 100), pair.value))
    first, second = (load_bundle(folder).manifest for folder in (fitted, fit(tmp_path, other)))
    assert first.checksums == second.checksums
    assert first.scores != second.scores


def test_the_service_runs_a_fitted_bundle(fitted, start):
    service = start(models=fitted)
    assert len(ok(service.anyone.get("/stations"))["stations"]) == 2
    forecast = service.report("bhola", date="2022-06-16", rain_mm=60)["forecast"]
    assert (
        forecast["model_version"] == json.loads((fitted / "manifest.json").read_text())["version"]
    )
    assert forecast["dry_days"][0]["days_observed"] == 1


def test_one_gauge_with_rain_alone_in_another_country(years, tmp_path):
    (register := tmp_path / "gauge.csv").write_text("id,lat,lon\nbhola,-33.9,151.2\n")
    options = "--stations", register, "--timezone", "Australia/Sydney", "--rain-day-hour", 9
    rain = years[(years.station == "bhola") & (years.variable == CODES["rain_mm"])]
    model, out = (
        fit(tmp_path, rain, *options, "--members", "random_forest,xgboost,kxdf"),
        tmp_path / "cast.csv",
    )
    days = "--from", "2021-07-01", "--to", "2021-07-03", "--issue", "evening", "--out", out
    hindcast = "hindcast", tmp_path / "simulated.csv", *options, *days
    failed(train(*hindcast), "200 km")
    succeeded(train(*hindcast, "--models", model))
    assert len(out.read_text().splitlines()) == 31
    assert not list(model.glob("*evening*"))


def test_mistakes_stop_at_once_with_their_cause(fitted, tmp_path):
    days, out = fitted.parent / "simulated.csv", ("--out", tmp_path / "out")
    for until, cause in [
        (("2020-12-31", "2019-12-31"), "overlap"),
        (("2016-06-30", "2020-12-31"), "training, to 2016-06-30, has 182 days"),
        (("2021-11-30", "2025-12-31"), "validation, to 2025-12-31, has 31 days"),
    ]:
        periods = "--train-until", until[0], "--validate-until", until[1]
        failed(train("fit", days, *periods, *out), cause)
    failed(train("fit", days, *PERIODS, *out, "--members", "lightgbm,svm"), "'svm'", "kxdf")
    (register := tmp_path / "one.csv").write_text(
        "id,lat,lon,timezone,rain_day_hour\nelsewhere,22,90,UTC,0"
    )
    failed(train("fit", days, *PERIODS, *out, "--stations", register), "unknown station 'ambagan'")
    failed(train("fit", days, *PERIODS, "--out", fitted.parent), "no part of a bundle")
    hindcast = "hindcast", days, "--issue", "morning"
    failed(train(*hindcast, "--from", "2021-02-01", "--to", "2021-01-01", *out), "before")
    failed(train(*hindcast, "--from", "2001-01-01", "--to", "2001-01-09", *out), "files cover")
    failed(train(*hindcast, "--from", "2021-01-01", "--to", "2021-01-09", "--out", days), "input")


def test_without_tensorflow_fit_says_how_to_get_it_or_do_without(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    with pytest.raises(
        BrishtiError, match=r"train,lstm.*--members random_forest,lightgbm,xgboost,kxdf$"
    ):
        choose_members([])
    assert choose_members(["KXDF, random-forest"]) == ["random_forest", "kxdf"]


def test_faults_and_gaps_are_left_out_and_named(years, tmp_path):
    rain, value = years.variable == CODES["rain_mm"], years.value.copy()
    early = rain & (years.station == "bhola")
    value[early] = np.roll(value[early], -1)
    value[stuck := years.variable == CODES["humidity_pct"]] = 80
    kept = stuck | (np.random.default_rng(0).random(len(years)) < 0.85)
    kept &= rain | (years.day <= np.datetime64("2020-12-31"))  # so no evening can be scored
    days = write_csv(tmp_path / "simulated.csv", replace(years, value=value)[kept])
    credit = "--credit", "<b>[a](b)|"
    result = train("fit", days, *PERIODS, "--out", tmp_path / "model", *QUICK, *credit)
    succeeded(result)
    assert "dated a day early: bhola\n" in result.stderr
    assert "too few sound values: humidity_pct" in result.stderr
    manifest = load_bundle(tmp_path / "model").manifest
    assert manifest.card.data.misdated_gauges == ["bhola"]
    assert {row.issue for row in manifest.card.by_lead} == {"morning"}
    assert r"\<b\>\[a\](b)\|" in (tmp_path / "model" / "CARD.md").read_text()


def test_gauges_read_at_nine_do_not_tell_six_oclock_ones_their_future(years, tmp_path):
    """Here the 09:00 gauge's report gives away Bhola's next day, which a leak would exploit."""
    spy = SUNAMGANJ | {"latitude": 22.6, "longitude": 90.6}
    rain = years[(years.station == "bhola") & (years.variable == CODES["rain_mm"])]
    ahead = replace(
        rain, station=np.full(len(rain), "sunamganj", object), value=np.roll(rain.value, -1)
    )
    bhola = next(s for s in FEW if s.id == "bhola").model_dump(include=set(spy))

    def skill(hour):
        with (register := tmp_path / "gauges.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, spy)
            writer.writeheader()
            writer.writerows([bhola, spy | {"rain_day_hour": hour}])
        model = fit(tmp_path, rain.join([rain, ahead]), "--stations", register, *QUICK)
        rows = load_bundle(model).manifest.card.by_station
        return next(row.skill for row in rows if (row.station, row.lead) == ("bhola", 1))

    assert skill(hour=9) < 0.15
    assert skill(hour=6) > 0.4
