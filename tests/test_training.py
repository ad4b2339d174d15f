import json
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from app.core.calibration import terms
from app.core.distribution import LADDER_MM, Distribution
from app.core.errors import BundleError
from app.core.normals import Normals
from app.core.record import Record
from app.core.simulator import simulate
from app.core.variables import CODES
from app.inference.bundle import load_bundle
from tests.harness import processes
from tests.helpers import STATIONS, failed, ok, succeeded, write_csv
from training.calibrate import calibrate_lead
from training.climatology import estimate_normals
from training.dataset import Examples
from training.export import gated_export
from training.models import boosting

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
def fitted(years, tmp_path_factory):
    return fit(tmp_path_factory.mktemp("fit"), years)


def test_a_fit_learns_the_simulated_weather(fitted):
    manifest = load_bundle(fitted).manifest
    assert str(manifest.scored.first) == "2021-01-01"
    morning, evening = (manifest.skill[i]["station_and_most"] for i in ("morning", "evening"))
    assert 0.03 < morning[0] < evening[0]
    assert min(morning + evening) > -0.02
    assert "simulated.csv" in manifest.credit


def test_the_test_years_change_only_the_scores(fitted, years, tmp_path):
    later = years.day > np.datetime64("2020-12-31")
    other = replace(years, value=np.where(later, np.roll(years.value, 4 * 100), years.value))
    first, second = (load_bundle(folder).manifest for folder in (fitted, fit(tmp_path, other)))
    assert first.checksums == second.checksums
    assert first.scores != second.scores


def test_the_service_runs_a_fitted_bundle(fitted, start):
    service = start(models=fitted)
    assert len(ok(service.anyone.get("/stations"))["stations"]) == len(FEW)
    forecast = service.report("bhola", date="2022-06-16", rain_mm=60)["forecast"]
    assert (
        forecast["model_version"] == json.loads((fitted / "manifest.json").read_text())["version"]
    )


def test_one_gauge_with_rain_alone_in_another_country(years, tmp_path):
    (register := tmp_path / "gauge.csv").write_text("id,lat,lon\nbhola,-33.9,151.2\n")
    options = "--stations", register, "--timezone", "Australia/Sydney", "--rain-day-hour", 9
    rain = years[(years.station == "bhola") & (years.variable == CODES["rain_mm"])]
    model, out = fit(tmp_path, rain, *options), tmp_path / "cast.csv"
    days = "--from", "2021-07-01", "--to", "2021-07-03", "--issue", "evening", "--out", out
    hindcast = "hindcast", tmp_path / "simulated.csv", *options, *days
    failed(train(*hindcast), "200 km")
    succeeded(train(*hindcast, "--models", model))
    assert len(out.read_text().splitlines()) == 31


def test_mistakes_stop_at_once_with_their_cause(fitted, tmp_path):
    days, out = fitted.parent / "simulated.csv", ("--out", tmp_path / "out")
    for until, cause in [
        (("2020-12-31", "2019-12-31"), "overlap"),
        (("2016-06-30", "2020-12-31"), "training, to 2016-06-30, has 182 days"),
        (("2021-11-30", "2025-12-31"), "validation, to 2025-12-31, has 31 days"),
    ]:
        periods = "--train-until", until[0], "--validate-until", until[1]
        failed(train("fit", days, *periods, *out), cause)
    failed(train("fit", days, *PERIODS, "--out", fitted.parent), "no part of a bundle")
    hindcast = "hindcast", days, "--issue", "morning"
    failed(train(*hindcast, "--from", "2021-02-01", "--to", "2021-01-01", *out), "before")
    failed(train(*hindcast, "--from", "2001-01-01", "--to", "2001-01-09", *out), "files cover")
    failed(train(*hindcast, "--from", "2021-01-01", "--to", "2021-01-09", "--out", days), "input")


def examples(features, rain, normal):
    days = np.datetime64("2020-01-01") + np.arange(len(rain)) // 10
    columns = (np.float32(column)[:, None] for column in (rain, normal))
    return Examples(np.float32(features), *columns, days, np.zeros(len(rain), int))


@pytest.fixture(scope="module")
def boosters():
    random = np.random.default_rng(0)
    rows = random.normal(size=(4000, 3)).round(1)
    rain = (4 + rows[:, 0] + np.sign(rows[:, 1]) + rows[:, 2]) ** 2
    rows[random.random(4000) < 0.2, 2] = np.nan
    data = examples(rows, rain, rain * 0 + 4)
    return boosting.train(data, data, 0, iter), data.features


def test_the_export_agrees_on_gaps_and_thresholds(boosters):
    assert gated_export(*boosters, seed=0)[1] < 1e-4


def test_the_gate_stops_an_export_whose_thresholds_moved(boosters, monkeypatch):
    monkeypatch.setattr(boosting, "for_float32", lambda booster: booster)
    with pytest.raises(BundleError, match="split thresholds"):
        gated_export(*boosters, seed=0)


@pytest.mark.parametrize("informative", [True, False])
def test_calibration_finds_the_true_chances_or_leaves_climatology(informative):
    random, rows = np.random.default_rng(0), 20_000
    estimate, normal = random.normal(size=rows), np.full(rows, 3.0)
    usual = np.full(len(LADDER_MM), 0.5)
    truth = Distribution.from_steps(usual + 0.6 * informative * estimate[:, None])
    reached = (np.log(random.random((rows, 1))) < truth.log_reach).sum(axis=1)
    rain = np.array([0, *LADDER_MM])[reached]
    steps = np.broadcast_to(usual, (365, 1, len(usual)))
    validation = examples(estimate, rain, normal)
    coefficients = calibrate_lead(estimate, validation, Normals(steps, steps, steps), 1)
    found = Distribution.from_steps(usual + terms(estimate, normal) @ coefficients)
    assert np.abs(found.exceedance([1, 11, 44]) - truth.exceedance([1, 11, 44])).mean() < 0.01
    assert coefficients.any() == informative


def test_normals_match_the_record_and_rule_nothing_out():
    first, last = date(1991, 1, 1), date(2020, 12, 31)
    readings = simulate(FEW, first, last)
    record = Record.from_readings(readings, ["rain_mm"], [s.id for s in FEW], first, last)
    record.rain[::2] = np.nan
    usual = Distribution.from_steps(estimate_normals(record, FEW).steps.astype(float))
    for amount in (1, 11, 44):
        share = np.mean(record.rain[1::2] >= amount)
        assert usual.exceedance([amount]).mean() == pytest.approx(share, rel=0.03)
    assert usual.exceedance([400]).min() > 0
