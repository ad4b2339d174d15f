"""Each study from end to end, on simulated days."""

import json
import re
import sys
from dataclasses import replace
from importlib import import_module
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from app.errors import BrishtiError
from tests.harness import processes
from tests.helpers import failed
from tests.study_files import TABLES, saved
from training.studies import STUDIES, find_study
from training.studies.runner import run_study
from training.studies.study import Findings, Request, Score, Step
from training.studies.tasks import Target

MODELS = {
    "monthly-rain": "linear_regression polynomial_regression decision_tree knn svr random_forest "
    "adaboost stacking ann rnn lstm lightgbm",
    "intensity": "logistic_regression naive_bayes knn decision_tree random_forest adaboost "
    "gradient_boosting xgboost lightgbm catboost ann dnn cnn lstm bi_lstm knn_grid_search "
    "catboost_random_search soft_voting stacking mixture_of_experts feature_views cascade "
    "dynamic_selection greedy_selection commonest_class",
    "kxdf": "knn xgboost decision_tree random_forest ann kxdf kxdf_regularised",
    "dry-days": "exponential_gp matern_gp bagged_trees fine_tree linear_svm linear_regression",
    "flann": "flann_min_max flann_sigmoid flann_median svm random_forest xgboost decision_tree "
    "knn logistic_regression commonest_class",
}
METRICS = {
    "monthly-rain": "r2 rmse mae",
    "intensity": "accuracy ece recall_heavy share_high shap_ lime_",
    "kxdf": "r2 rmse r2_without_humidity",
    "dry-days": "r2 rmse r2_without_dhaka rmse_q95_2_noisy_cv_0.5",
    "flann": "accuracy recall_rain gain_ratio_visibility_km",
}
# Under `paper`, a model that must find the simulator's signal, and the baseline it must beat.
LEARNERS = {
    "monthly-rain": ("same month", "r2", "linear_regression", "persistence"),
    "intensity": ("feature set 1", "accuracy", "logistic_regression", "commonest_class"),
    "kxdf": ("same day", "r2", "kxdf_regularised", "commonest_value"),
    "dry-days": ("same month, dry", "r2", "exponential_gp", "persistence"),
    "flann": ("same day", "accuracy", "flann_min_max", "commonest_class"),
}


def study_command(*arguments):
    return processes.run("brishti-train", "study", *arguments, settings={})


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_reports_its_models_beside_the_baselines_and_the_paper(name, tmp_path):
    study, said = find_study(name), []
    request = Request([saved(TABLES[name](), tmp_path, "[simulated]<b>.csv")], quick=True)
    report = run_study(study, request, tmp_path / "out", said.append).read_text()

    items = json.loads((tmp_path / "out" / "results.json").read_text())
    keys = ["protocol", "variant", "station", "model", "metric"]
    assert all(list(item) == [*keys, "value", "published"] for item in items)
    results = pd.DataFrame(items)
    assert np.isfinite(results.value).all()
    assert not results.duplicated(keys).any()
    overall = results[results.station.isna()]
    for protocol in ("paper", "forecast"):
        own = overall[overall.protocol == protocol]
        assert set(own.model) >= set(MODELS[name].split())
        assert all(own.metric.str.startswith(each).any() for each in METRICS[name].split())
        for _, scores in own[own.metric.isin(["rmse", "accuracy"])].groupby("variant"):
            assert set(scores.model) >= {"persistence", "calendar_mean"}
    assert results.published.count() == sum(map(len, study.published.values()))

    variant, metric, learner, baseline = LEARNERS[name]
    scores = overall.set_index(["protocol", "variant", "metric", "model"]).value
    assert scores["paper", variant, metric, learner] > scores["paper", variant, metric, baseline]

    assert "This is a quick run" in report
    assert r"\[simulated\]\<b\>.csv" in report
    assert re.match(r"\[(\d+)/\1\] ", said[-1])
    plots = re.findall(r"!\[.*\]\((.*)\)", report)
    assert len(set(plots)) == len(plots) > 2
    assert all(ElementTree.parse(tmp_path / "out" / p).getroot().tag.endswith("svg") for p in plots)


def forecast_tasks(name, path, monkeypatch):
    """Every task that the study sets under `forecast`, with no model fitted."""
    tasks, build = [], Target.task

    def task(target, variant, inputs):
        tasks.append(build(target, variant, inputs))
        return tasks[-1]

    with monkeypatch.context() as patch:
        patch.setattr(Target, "task", task)
        patch.setattr(import_module("training.studies.recipes.intensity"), "trial", nothing)
        for step in find_study(name).steps(Request([path], quick=True)):
            if (name, step.label) == ("intensity", "forecast, with ours: lightgbm"):
                step.run()  # it builds its inputs only when it runs
    return [task for task in tasks if task.target.protocol == "forecast"]


def nothing(*_):
    return Findings()


# A date, and the columns that its forecast cannot know from that date on, or from the day before.
FUTURES = {
    "monthly-rain": ("2007-03-01", ["Rainfall", "Relative Humidity", "Max Temp"], []),
    "dry-days": ("2007-06-01", ["Rainfall"], []),
    "intensity": ("2016-07-10", ["Rainfall"], ["Humidity", "Sunshine", "Temperature"]),
    "kxdf": ("2015-09-10", ["Rainfall"], ["Humidity3pm", "MaxTemp", "Temp3pm", "Evaporation"]),
    "flann": ("2016-07-10", ["TEMP", "DEWP", "VISIB"], []),
}


@pytest.mark.parametrize("name", STUDIES)
def test_no_forecast_sees_its_future(name, tmp_path, monkeypatch):
    target, from_target, from_day_before = FUTURES[name]
    table, target = TABLES[name](), pd.Timestamp(target)
    parts = table.rename(columns=str.lower)
    dates = parts.get("date")
    if dates is None:
        dates = pd.to_datetime({part: parts.get(part, 1) for part in ("year", "month", "day")})
    changed = table.copy()
    for columns, start in ((from_target, target), (from_day_before, target - pd.Timedelta(days=1))):
        changed.loc[dates >= start, columns] = (table[columns] * 0.7 + 3).round()
    if name == "flann":
        changed.loc[dates >= target, "FRSHTT"] = "010000"

    both = [forecast_tasks(name, saved(each, tmp_path), monkeypatch) for each in (table, changed)]
    assert both[0]
    for one, other in zip(*both, strict=True):
        outcome, split = one.target.outcome, one.target.split
        trained, tested = (outcome.index[c // outcome.shape[1]] for c in (split.train, split.test))
        assert trained.max() < tested.min() < target < tested.max()
        np.testing.assert_array_equal(one.train.x, other.train.x)
        # By the variant's name, so that a wrong lead cannot excuse itself.
        blind = tested <= target + pd.DateOffset(months=11 * ("a year ahead" in one.variant))
        for part in ("x", "usual", "previous"):
            before, after = (getattr(task.test, part)[blind] for task in (one, other))
            np.testing.assert_array_equal(before, after)
    # The change does reach later forecasts.
    assert not np.array_equal(both[0][0].test.x, both[1][0].test.x, equal_nan=True)


def test_a_stopped_study_resumes_unless_its_data_or_options_changed(tmp_path):
    done, stop_at = [], [2]

    def work(number):
        if number in stop_at:
            raise KeyboardInterrupt
        done.append(number)
        where = {"protocol": "paper", "variant": "all", "station": None, "model": f"m{number}"}
        return Findings(scores=[Score(**where, metric="r2", value=number)])

    steps = [Step(f"step {n}", lambda n=n: work(n)) for n in range(3)]
    study, out = replace(find_study("kxdf"), steps=lambda _: steps), tmp_path / "out"
    (data := tmp_path / "data.csv").write_text("one")

    def run(**options):
        done.clear()
        run_study(study, Request([data], **options), out, print)
        assert [s["value"] for s in json.loads((out / "results.json").read_text())] == [0, 1, 2]
        return done

    with pytest.raises(KeyboardInterrupt):
        run()
    assert not (out / "results.json").exists()
    stop_at.clear()
    assert run() == [2]
    next(out.glob("steps/*/2.json")).write_text("{")
    assert run() == [1]
    assert run(seed=1) == run(quick=True) == [0, 1, 2]
    data.write_text("two")
    assert run() == [0, 1, 2]


def test_the_command_names_a_missing_column_and_writes_nothing(tmp_path):
    path = saved(TABLES["intensity"]().drop(columns="Humidity"), tmp_path)
    failed(study_command("intensity", path, "--out", tmp_path / "out"), "'Humidity'", path.name)
    assert not (tmp_path / "out").exists()


def test_the_command_lists_the_studies_for_an_unknown_name(tmp_path):
    failed(study_command("floods", "days.csv", "--out", tmp_path), "'floods'", *STUDIES)


def test_a_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "lime", None)
    with pytest.raises(BrishtiError, match=r"need lime.*\[studies\]"):
        find_study("kxdf")
