"""Checks on BMD's own record. They run where BMD_RECORD names its file or folder."""

import os
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from app.api.forecasts import EXAMPLE
from app.core.flags import find_flags
from app.core.raindays import Issue, system_clock
from app.core.record import Record
from app.core.screening import Verdicts
from app.inference.forecaster import Forecaster
from app.readers.files import expand, read_files
from tests.helpers import REGISTER, STATIONS, known
from training.evaluate import claimed_skill, inputs_and_truth

pytestmark = pytest.mark.skipif("BMD_RECORD" not in os.environ, reason="BMD_RECORD is not set")


@pytest.fixture(scope="module")
def readings():
    return read_files(expand([Path(os.environ["BMD_RECORD"])]), REGISTER, system_clock()).readings


def test_the_days_before_sylhets_flood_raise_its_forecast(service, readings):
    recent = readings[readings.day >= np.datetime64("2022-05-01")]
    service.report_all(known(recent, "2022-06-16", "2022-06-15"))
    day = service.forecast()["days"][0]
    assert day["rain_mm"]["mean"] > 1.5 * day["rain_mm"]["normal"]
    assert day["intensity"]["class"] == "heavy"
    assert service.hindcast("2022-06-16") == EXAMPLE


def test_the_shipped_bundle_earns_its_scores(bundle, readings):
    manifest, ids = bundle.manifest, [station.id for station in STATIONS]
    period = manifest.trained.first, manifest.scored.last
    record = Record.from_readings(readings, manifest.variables, ids, *period)
    forecaster = Forecaster(bundle, STATIONS)
    known, truth = inputs_and_truth(record, forecaster.network.peers)
    skill = claimed_skill(forecaster, known, truth, manifest.scored, Issue.MORNING, 0)
    assert skill == manifest.skill[Issue.MORNING]
    assert skill["station_and_most"][0] >= 0.10


def test_the_checks_find_the_records_faults_and_pass_its_extremes(bundle, readings):
    network = Forecaster(bundle, STATIONS).network
    first, last = date(1961, 1, 1), date(2023, 12, 31)
    record = Record.from_readings(readings, bundle.manifest.variables, network.ids, first, last)
    flags = find_flags(record, network, network.everyone, first, Verdicts.none())
    rain = [flag for flag in flags if flag.field == "rain_mm"]
    years = {(flag.check, flag.station, flag.date.year) for flag in rain}
    assert years >= {("copied", "dhaka", 1990), ("copied", "chattogram", 2007)}
    assert ("dated_early", "kutubdia", 1985) in years
    assert np.nanmax(record.rain) == 590
    assert 590 not in {flag.value for flag in rain}
