"""Checks on BMD's own record. They run where BMD_RECORD names its file or folder."""

import os
from pathlib import Path

import numpy as np
import pytest

from app.api.forecasts import EXAMPLE
from app.core.raindays import Issue, system_clock
from app.core.record import Record
from app.inference.forecaster import Forecaster
from app.readers.files import expand, read_files
from tests.helpers import REGISTER, STATIONS, known
from training.evaluate import evaluate

pytestmark = pytest.mark.skipif("BMD_RECORD" not in os.environ, reason="BMD_RECORD is not set")


@pytest.fixture(scope="module")
def readings():
    return read_files(expand([Path(os.environ["BMD_RECORD"])]), REGISTER, system_clock()).readings


def test_the_days_before_sylhets_flood_raise_its_forecast(service, readings):
    june = readings[readings.day >= np.datetime64("2022-06-01")]
    service.report_all(known(june, "2022-06-16", "2022-06-15"))
    day = service.forecast()["days"][0]
    assert day["rain_mm"]["mean"] > 1.5 * day["rain_mm"]["normal"]
    assert day["intensity"]["class"] == "heavy"
    assert service.hindcast("2022-06-16") == EXAMPLE


def test_the_shipped_bundle_earns_its_scores(bundle, readings):
    manifest, ids = bundle.manifest, [station.id for station in STATIONS]
    period = manifest.trained.first, manifest.scored.last
    record = Record.from_readings(readings, manifest.variables, ids, *period)
    _, skill = evaluate(Forecaster(bundle, STATIONS), record, manifest.scored, Issue.MORNING, 0)
    assert skill == manifest.skill[Issue.MORNING]
    assert skill["station_and_most"][0] >= 0.085
    assert min(skill["station_and_most"]) >= -0.005
