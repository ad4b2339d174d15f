"""The studies' sums, against known answers."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, r2_score

from app.science.record import Record
from training.studies import metrics
from training.studies.analyses.attributes import gain_ratio, levels
from training.studies.analyses.ensembles import Chances, greedy_choice, knora_union, soft_vote
from training.studies.analyses.sensitivity import perturbed
from training.studies.inputs.cleaning import kalman_filled, outliers
from training.studies.inputs.counts import monthly_counts
from training.studies.learners.flann import SCALINGS, Flann, expanded
from training.studies.learners.prepared import Classifier
from training.studies.tasks import Target, by_date, shuffled
from training.studies.trials import Model, baselines, step, trial

SEEDS = st.integers(0, 10**6)


def frame(values, first="2001-01-01", every="MS"):
    return pd.DataFrame(values, pd.date_range(first, periods=len(values), freq=every), dtype=float)


def values_of(findings):
    return {(score.station, score.model, score.metric): score.value for score in findings.scores}


@given(SEEDS, st.integers(1, 12))
def test_splits_use_each_known_row_once_and_keep_a_forecasts_distance(seed, lead):
    random = np.random.default_rng(seed)
    outcome = frame(np.where(random.random((60, 3)) < 0.2, np.nan, 1))
    known = np.flatnonzero(outcome.notna())
    mixed, dated = shuffled(outcome, 0.2, seed), by_date(outcome, 0.2, lead=lead)
    assert sorted([*mixed.train, *mixed.test]) == known.tolist()
    assert {*dated.train, *dated.test} <= set(known)
    assert dated.test.min() // 3 - dated.train.max() // 3 >= lead


def test_baselines_know_only_training_rows_and_a_gap_is_not_zero():
    outcome = frame([*range(12), *range(2, 14), 50, np.nan, 70, 80])
    target = Target("forecast", outcome, by_date(outcome, 0.5, pd.Timestamp("2003-01-01")))
    test = target.task("", {"x": outcome}).test
    assert test.y.tolist() == [50, 70, 80]
    assert test.usual.tolist() == [1, 3, 4]
    assert test.previous.tolist() == [13, 3, 70]


def test_a_sample_is_declared_and_stations_are_averaged():
    tasks = []
    for id_, slope in (("one", 1), ("two", 3)):
        outcome = frame(slope * np.arange(50))
        target = Target("paper", outcome, by_date(outcome, 0.2), station=id_)
        tasks.append(target.task("", {"x": outcome}))
    scores = values_of(step(tasks, "", baselines).run())
    assert [scores[id_, "persistence", "rmse"] for id_ in ("one", "two", None)] == [1, 3, 2]
    sampled, whole = (trial(tasks[0], "line", Model(LinearRegression(), n)) for n in (25, 40))
    assert "sample: 25 of 40 rows" in sampled.notes[0][2]
    assert values_of(sampled)["one", "line", "training_rows"] == 25
    assert not whole.notes


@given(SEEDS)
def test_both_kinds_of_r2_match_the_libraries(seed):
    observed, said = np.random.default_rng(seed).normal(size=(2, 9))
    assert metrics.of_amounts(observed, said)["r2"] == pytest.approx(r2_score(observed, said))
    correlation = np.corrcoef(observed, said)[0, 1]
    assert metrics.squared_correlation(observed, 2 * said + 5) == pytest.approx(correlation**2)


def test_scores_by_class_and_tier():
    chances = np.array([[0.9, 0.1, 0], [0.9, 0.1, 0], [0.35, 0.65, 0], [0.45, 0.3, 0.25]])
    scores = metrics.of_classes(np.array([0, 1, 1, 2.0]), chances, "abc")
    expected = {
        **{"accuracy": 0.5, "recall_b": 0.5, "precision_a": 1 / 3, "recall": 0.5, "sure_recall": 0},
        **{"share_high": 0.5, "accuracy_high": 0.5, "accuracy_medium": 1, "accuracy_low": 0},
        "ece": (0.8 + 0.35 + 0.45) / 4,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert np.isnan(scores["precision_c"])


def test_a_class_that_is_absent_or_rare_keeps_its_place():
    y = np.array([0] * 9 + [1] + [3] * 9, float)
    fitted = Classifier(LogisticRegression(), 4).fit(y[:, None], y)
    assert fitted.predict(np.array([[0], [3.0]])).tolist() == [0, 3]
    assert not fitted.predict_proba(y[:, None])[:, 1:3].any()


def test_ensembles_favour_the_member_that_is_right():
    y, x = np.arange(40) % 2, np.arange(40.0)[:, None]
    right, wrong = np.eye(2)[y], np.eye(2)[1 - y]
    three = np.array([wrong, right, wrong])
    assert greedy_choice(three, y) == [1]
    assert (soft_vote(Chances(three, three), y).argmax(axis=1) == y).all()
    halves = np.array([np.where(x < 20, right, wrong), np.where(x < 20, wrong, right)])
    assert (knora_union(x, y, x, Chances(halves, halves)).argmax(axis=1) == y).all()


def test_gain_ratio_is_that_of_quinlans_outlook():
    outlook = np.repeat([0.0, 1, 2], [5, 4, 5])
    play = np.array([0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0.0])
    assert gain_ratio(outlook, play) == pytest.approx(0.156, abs=0.001)
    assert gain_ratio(outlook * 0, play) == 0
    found = levels(np.array([4, 5, 7, 8, np.nan]), (5, 7))
    np.testing.assert_array_equal(found, [0, 1, 1, 2, np.nan])


@pytest.mark.parametrize("scaling", SCALINGS)
def test_fireflies_find_a_curve_that_no_line_can(scaling):
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 2))
    y = (x[:, 0] ** 2 + random.normal(0, 0.5, 400) > 1).astype(int)
    swarm, descent, line = (
        log_loss(y, model.fit(x, y).predict_proba(x))
        for model in (Flann(scaling, 60, 0), Flann(scaling, None, 0), LogisticRegression())
    )
    assert swarm < descent + 0.02 < line - 0.2
    assert np.abs(SCALINGS[scaling]().fit(x).transform(x * 100)).max() <= 1


def test_the_expansion_is_chebyshevs():
    assert expanded(np.array([[np.cos(0.7)]]))[0] == pytest.approx(np.cos(0.7 * np.arange(5)))


def test_cleaning_fills_short_gaps_from_the_past_and_the_neighbours():
    random = np.random.default_rng(0)
    truth = frame(
        random.normal(0, 3, (90, 1)) + random.normal([20, 25, 30], 0.3, (90, 3)), every="D"
    )
    gappy = truth.copy()
    gappy.iloc[[40, 50, *range(60, 70)], 0] = np.nan
    filled = kalman_filled(gappy)
    assert filled[0].isna().sum() == 7
    assert (filled - truth).abs().max(axis=None) < 1.5
    pd.testing.assert_frame_equal(kalman_filled(gappy[:41]), filled[:41])


def test_an_outlier_lies_past_a_fence_and_a_gap_is_none():
    values = frame([-3, 2, 2, 3, 4, 4, 7, np.nan])
    assert outliers({"a": values, "b": values * 0})[:, 0].tolist() == [True] + [False] * 7


def test_a_month_that_lacks_a_day_has_no_count():
    rain = np.zeros((1, 59, 1), np.float32)
    rain[0, [0, 1, 2, 3, 40], 0] = 1.9, 2, 25, 300, np.nan
    counts = monthly_counts(Record(date(2001, 1, 1), ["rain_mm"], ["here"], rain))
    assert [each.here.iloc[0] for each in counts.values()] == [28, 1, 1, 0, 1]
    assert all(np.isnan(each.here.iloc[1]) for each in counts.values())


@given(SEEDS, st.integers(1, 2))
def test_noise_reaches_so_many_stations_at_its_stated_size(seed, stations):
    noisy = perturbed(np.full((400, 5), 20.0), stations, 0.1, 3, np.random.default_rng(seed))
    spreads = noisy.std(axis=1)
    assert ((spreads > 0).sum(axis=1) == stations).all()
    assert spreads[spreads > 0] == pytest.approx(2, rel=0.25)
