"""The parts of `fit`: members, their export, the blend, calibration and normals."""

from dataclasses import replace
from datetime import date
from importlib import import_module

import numpy as np
import pytest

from app.errors import BundleError
from app.models.graph import Graph
from app.science.calibration import terms
from app.science.distribution import LADDER_MM, Distribution
from app.science.network import Network
from app.science.raindays import Issue
from app.science.reader import observed_record
from app.science.simulator import simulate
from app.science.totals import over_spans, usual_steps
from tests.helpers import REGISTER, STATIONS
from training import inputs
from training.calibrate import Cases
from training.card.figures import scored
from training.climatology import estimate_normals, reports_whole_mm
from training.dataset import outcomes, split
from training.examples import examples
from training.export import gated_export
from training.marks import Errors
from training.members import MEMBERS, kxdf, lightgbm
from training.shares import best_shares

FEW = STATIONS[:5]
DAYS = np.datetime64("2015-01-01") + np.arange(20_000) // 10


@pytest.fixture(scope="module")
def rows():
    years = simulate(FEW, date(2017, 1, 1), date(2020, 12, 31))
    data = split(years, REGISTER, date(2019, 12, 31), date(2020, 12, 31))
    network = Network.covering(FEW, FEW, estimate_normals(data.clean, FEW))
    names, periods = inputs.everything(data.clean.variables), (data.trained, data.validated)
    return [examples(names, network, data.clean, period, Issue.EVENING, 0) for period in periods]


@pytest.mark.parametrize("name", MEMBERS)
def test_a_member_learns_and_its_graph_answers_alike_in_any_batch(name, rows):
    member = import_module(f"training.members.{name}").train(*rows, 0, iter)
    table, happened = rows[1].columns(member.features), rows[1].anomaly[:, 0]
    graph = Graph(gated_export(member, table, seed=0).onnx)
    said, known = graph.run(table), ~np.isnan(happened)
    assert np.corrcoef(said[known, 0, 0], happened[known])[0, 1] > 0.4
    for size in (1, 2, 7, 35):
        np.testing.assert_array_equal(graph.run(table[100 : 100 + size]), said[100 : 100 + size])


def test_the_gate_stops_an_export_whose_thresholds_moved(rows, monkeypatch):
    member = lightgbm.train(*rows, 0, iter)
    monkeypatch.setattr(lightgbm, "for_float32", lambda booster: booster)
    off_thresholds = rows[1].columns(member.features) * np.float32(1.001) + np.float32(0.001)
    with pytest.raises(BundleError, match="split thresholds"):
        gated_export(member, off_thresholds, seed=0)


def test_the_stacks_folds_are_blocks_of_time_that_share_no_outcome():
    days = np.random.default_rng(0).permutation(DAYS)
    folds = kxdf.time_folds(days)
    assert (np.sum([held for _, held in folds], axis=0) == 1).all()
    for seen, held in folds:
        apart = np.unique(days[seen])[:, None] - np.unique(days[held])
        assert np.abs(apart).min() == np.timedelta64(11, "D")


def test_shares_follow_merit_and_are_never_negative():
    one, other, noise = np.random.default_rng(0).normal(size=(3, len(DAYS)))
    happened = 0.75 * one + 0.25 * other - 0.1 * noise
    shares = best_shares(np.column_stack([one, other, noise]), happened, DAYS)
    assert shares == pytest.approx([0.75, 0.25, 0], abs=0.01)


@pytest.mark.parametrize("informative", [True, False])
def test_calibration_finds_the_true_chances_or_leaves_climatology(informative):
    random = np.random.default_rng(0)
    estimate, usual = random.normal(size=len(DAYS)), np.full((len(DAYS), len(LADDER_MM)), 0.5)
    truth = Distribution.from_steps(usual + 0.6 * informative * estimate[:, None])
    reached = (np.log(random.random((len(DAYS), 1))) < truth.log_reach).sum(axis=1)
    cases = Cases(np.array([0, *LADDER_MM])[reached], usual, DAYS, whole_mm=False)
    given = terms(estimate, np.full(len(DAYS), 3.0))
    coefficients = cases.coefficients(given, cases.best_terms(given, (2, 7)))
    found = Distribution.from_steps(usual + given @ coefficients)
    assert np.abs(found.exceedance([1, 11, 44]) - truth.exceedance([1, 11, 44])).mean() < 0.015
    assert coefficients.any() == informative


def test_intervals_do_not_narrow_when_stations_only_repeat_each_other():
    ours = np.random.default_rng(0).exponential(0.9, 2000)
    days, errors = np.unique(DAYS), (ours, ours * 0 + 1, ours * 0 + 2)
    (one,) = scored(Errors(*errors), days)
    (ten,) = scored(Errors(*(each.repeat(10) for each in errors)), days.repeat(10))
    assert one["skill_interval"] == ten["skill_interval"]
    assert np.diff(one["skill_interval"]) == pytest.approx(2 * 1.96 * 0.9 / 2000**0.5, rel=0.25)


def test_normals_match_the_record_and_rule_nothing_out():
    first, last = date(1991, 1, 1), date(2020, 12, 31)
    readings = simulate(FEW, first, last)
    record = observed_record(readings, ["rain_mm"], [s.id for s in FEW], first, last)
    record.rain[::2] = np.nan
    usual = Distribution.from_steps(estimate_normals(record, FEW).steps.astype(float))
    for amount in (1, 11, 44):
        share = np.mean(record.rain[1::2] >= amount)
        assert usual.exceedance([amount]).mean() == pytest.approx(share, rel=0.03)
    assert usual.exceedance([400]).min() > 0


def test_normal_totals_match_the_record():
    first, last = date(1991, 1, 1), date(2020, 12, 31)
    readings = simulate(FEW, first, last)
    record = observed_record(readings, ["rain_mm"], [s.id for s in FEW], first, last)
    steps = usual_steps(estimate_normals(record, FEW), record.days[:, None], np.arange(len(FEW)))
    above = (
        over_spans(outcomes(record, record.days))
        > Distribution.from_steps(steps).quantiles([0.9])[..., 0]
    )
    july = record.days.astype("M8[M]").astype(int) % 12 == 6
    assert above[july].mean(axis=(0, 1)) == pytest.approx([0.1] * 5, abs=0.025)
    assert reports_whole_mm(record)
    assert not reports_whole_mm(replace(record, values=record.values / 5))
