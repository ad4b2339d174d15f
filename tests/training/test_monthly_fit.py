"""Simulated climates in which the right choice is known."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from app.models.estimator import Estimator
from app.models.forecaster import Forecaster
from app.models.monthly import MonthlyModels
from app.models.outlooks import BASES, lookback, outlook
from app.science.gauges import Gauges
from app.science.month_sums import TREND
from app.science.network import Network
from app.science.raindays import Issue
from app.science.reader import Reports
from app.science.simulator import simulate
from app.science.variables import CODES
from tests.helpers import REGISTER, STATIONS
from training.climatology import estimate_normals
from training.dataset import split
from training.monthly import days
from training.monthly.fit import fit_monthly

FEW = STATIONS[:4]


@pytest.fixture(autouse=True)
def _one_network(monkeypatch):
    monkeypatch.setattr(days, "NETWORKS", 1)


def fitted(kept):
    """`kept` gives the share of wet days that stay wet, from the years since 1990."""
    readings = simulate(FEW, date(1990, 1, 1), date(2021, 12, 31), seed=4)
    rain = readings[readings.variable == CODES["rain_mm"]]
    years = (rain.day - np.datetime64("1990-01-01")).astype(float) / 365.25
    rain = replace(
        rain, value=rain.value * (np.random.default_rng(0).random(len(rain)) < kept(years))
    )
    data = split(rain, REGISTER, date(2011, 12, 31), date(2020, 12, 31))
    normals = estimate_normals(data.clean.between(data.trained.first, data.trained.last), FEW)
    monthly = fit_monthly(Network.covering(FEW, FEW, normals), data, True, seed=0)
    network = Network.covering(FEW, FEW, replace(normals, months=monthly.normals))
    models = MonthlyModels.load(monthly.listed, ["rain_mm"], monthly.files, monthly.tables)
    return Estimator(network, models, True), data.record


def july(bundle, estimator, record, year):
    """The outlook for the first station's July, made in June: its basis and its shift."""
    day, first = date(year, 6, 1), np.array([0])
    known = record.between(day - lookback(estimator), day)
    silence = replace(
        known, variables=bundle.manifest.variables, values=np.full((4, 1, 4), np.nan, "f4")
    )
    daily = Forecaster(bundle, FEW).forecast(
        silence, np.array([day], "M8[D]"), first, Issue.MORNING
    )
    found = outlook(
        estimator, Reports(known, Gauges.of_days(known)), day, first, Issue.MORNING, daily
    )
    return BASES[found.basis[1, 0, 0]], (found.sums.dry_days - found.normal.dry_days)[1, 0]


def test_a_steady_climate_gets_the_normal(bundle):
    estimator, record = fitted(lambda years: 1)
    assert not estimator.network.normals.months[..., TREND].any()
    assert july(bundle, estimator, record, 2021) == ("normal", pytest.approx(0, abs=1e-9))
    assert estimator.models.tables.gap_trust[1, 0] > 0.5  # though neighbours tell of a missed day


def test_a_drying_climate_gets_its_trend():
    estimator, _ = fitted(lambda years: 1 - years / 45)
    months, everyone = np.array(["2021-07"], "M8[M]"), estimator.network.everyone
    assert (estimator.trend(months, everyone) < [-0.5, -10]).all()


def test_where_wet_and_dry_years_persist_recent_months_move_the_outlook(bundle):
    estimator, record = fitted(lambda years: np.where(years % 8 < 4, 1, 0.35))
    (basis, in_wet_years), (_, in_dry_years) = (
        july(bundle, estimator, record, y) for y in (2016, 2020)
    )
    assert basis == "recent_months"
    assert in_wet_years < -1 < 1 < in_dry_years
