"""Checks on BMD's own record. They run where BMD_RECORD names its file or folder."""

import json
import os
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from app.forecasts.routes import EXAMPLE
from app.imports.readers.files import read_files
from app.imports.readers.sources import expand
from app.models.forecaster import Forecaster
from app.reports.intake import load_record
from app.science.raindays import Issue, day_range, system_clock
from app.science.reader import observed_record
from app.science.routing import CLASSES, route
from app.science.screening import Verdicts, for_hindcast
from app.science.summary import Summary
from app.science.variables import CODES
from tests.helpers import REGISTER, STATIONS, flags_of, known, ok, on_sqlite, succeeded
from training.evaluate import claimed_skill, inputs_and_truth

pytestmark = pytest.mark.skipif("BMD_RECORD" not in os.environ, reason="BMD_RECORD is not set")

OSMANIS_STATIONS = "sylhet", "srimangal", "rangpur", "dinajpur", "bogura", "mymensingh"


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
    record = observed_record(readings, manifest.variables, ids, *period)
    forecaster = Forecaster(bundle, STATIONS)
    known, truth = inputs_and_truth(record, forecaster.network.peers)
    skill = claimed_skill(forecaster, known, truth, manifest.scored, Issue.MORNING, 0)
    assert skill == manifest.skill[Issue.MORNING]
    assert skill["station_and_most"][0] >= 0.10


def test_the_checks_find_the_records_faults_and_pass_its_extremes(bundle, readings):
    network = Forecaster(bundle, STATIONS).network
    first, last = date(1961, 1, 1), date(2023, 12, 31)
    record = observed_record(readings, bundle.manifest.variables, network.ids, first, last)
    flags = flags_of(record, network)
    rain = [flag for flag in flags if flag.field == "rain_mm"]
    years = {(flag.check, flag.station, flag.date.year) for flag in rain}
    assert years >= {("copied", "dhaka", 1990), ("copied", "chattogram", 2007)}
    assert ("dated_early", "kutubdia", 1985) in years
    assert np.nanmax(record.rain) == 590
    assert 590 not in {flag.value for flag in rain}


@on_sqlite
def test_routing_and_the_heavy_rain_rule_earn_their_scores(service, readings, brishti):
    load_record(
        service.runtime,
        readings[readings.day >= np.datetime64("2014-10-01")],
        "BMD",
    )
    span = "--from", "2016-01-01", "--to", "2023-12-31"
    (report,) = json.loads(succeeded(brishti("rules", "replay", "heavy-rain", *span, "--json")))
    morning, evening = (score["critical_success_index"] for score in report["scores"])
    assert (morning >= 0.20, evening >= 0.32) == (True, True)

    forecaster, period = (
        service.runtime.current_view().forecaster,
        (date(2014, 10, 1), date(2024, 1, 1)),
    )
    network = forecaster.network
    record = observed_record(readings, forecaster.bundle.manifest.variables, network.ids, *period)
    known, origins = (
        for_hindcast(record, network.peers, Verdicts.none()),
        day_range(date(2015, 12, 31), date(2023, 12, 30)),
    )
    classes = np.concatenate(
        [
            Summary.of(
                forecaster.forecast(known, part, network.everyone, Issue.MORNING).rain
            ).classes[:, :, 0]
            for part in np.array_split(origins, 16)
        ]
    ).reshape(-1, len(CLASSES))
    fell = np.digitize(record.rain[record.rows(origins + 1)], [1, 11, 44]).ravel()
    auto = np.array([route(max(p), p[-1], informed=True) == "auto" for p in classes.tolist()])
    print(shares := (auto.mean(), (classes.argmax(1) == fell)[auto].mean(), auto[fell == 3].mean()))
    assert (shares[0] >= 0.42, shares[1] >= 0.96, shares[2] < 0.015) == (True, True, True)


def served_scores(service, id_, rain):
    """Scores what the routes say of 2016-2023, with none of the project's own scoring."""

    def get(path, **query):
        return ok(service.admin.get(f"/stations/{id_}/{path}", params=query))

    def estimates(span, first, last, ignore):
        years = ({"from": f"{year}-{first}", "to": f"{year}-{last}"} for year in range(2016, 2024))
        return [e for year in years for e in get(f"estimates/{span}", ignore=ignore, **year)[span]]

    dry = (rain < 2).groupby(rain.index.to_period("M")).sum()
    truth, before = dry["2016-01":], dry[:"2015-12"]
    outlooks = {m: get("dry-days", origin=f"{m}-15")["months"] for m in dry["2015-01":].index}
    jobs = {
        "mid_month": [outlooks[month][0] for month in truth.index],
        "year_ahead": [outlooks[month - 12][12] for month in truth.index],
        "silent": estimates("months", "01", "12", "station"),
    }
    calendar = before.groupby(before.index.month).mean()[truth.index.month].to_numpy()
    scores = {"calendar": np.sqrt(np.mean((calendar - truth) ** 2))}
    for job, months in jobs.items():
        said = pd.DataFrame(months, truth.index)
        held = truth.between(said.low, said.high)[truth.index.month.isin(range(3, 11))]
        scores[job] = np.sqrt(np.mean((said.expected - truth) ** 2))
        scores |= {f"{job}_r2": said.expected.corr(truth) ** 2, f"{job}_held": held.mean()}
    happened = pd.cut(rain["2016":], [0, 1, 11, 44, np.inf], right=False, labels=CLASSES)
    days = estimates("days", "01-01", "12-31", "rain")
    return scores | {"class": np.mean(happened == [day["intensity"]["class"] for day in days])}


@on_sqlite
def test_outlooks_and_estimates_earn_their_scores(service, clock, readings):
    clock.set("2024-01-01T07:00+06:00")
    recent = readings[readings.day >= np.datetime64("2013-10-01")]
    load_record(service.runtime, recent, "BMD")
    rain = readings[readings.variable == CODES["rain_mm"]]
    series = pd.Series(rain.value, pd.DatetimeIndex(rain.day)).groupby(rain.station)
    by_station = [served_scores(service, id_, series.get_group(id_)) for id_ in OSMANIS_STATIONS]
    print(mean := pd.DataFrame(by_station).mean())
    assert mean.silent <= 1.85
    assert mean.year_ahead <= mean.calendar
    assert mean.year_ahead_r2 >= 0.84
    assert mean.mid_month <= 0.695 * mean.calendar
    assert mean.filter(like="held").between(0.78, 0.88).all()
    assert mean["class"] >= 0.77
