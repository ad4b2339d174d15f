"""Tamim et al. 2026: a day's class of rain, from humidity, sunshine and temperature."""

from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from functools import partial

import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from app.science.features import REBASED, SETTING
from app.science.raindays import DAY, YEAR_DAYS, Issue
from app.science.routing import CLASS_EDGES_MM, CLASSES
from app.science.variables import RAIN
from training.inputs import MAIN_VIEWS, compact
from training.studies.analyses.ensembles import ensembles
from training.studies.analyses.explanations import explained
from training.studies.analyses.tuning import tuned
from training.studies.inputs.cleaning import outliers
from training.studies.inputs.feature_sets import feature_sets, served_features
from training.studies.learners.boosted import StoppedEarly
from training.studies.learners.classical import classifiers
from training.studies.learners.networks import Network
from training.studies.learners.prepared import Weighted
from training.studies.metrics import BY_TIER, OF_CLASSES, WEIGHTED, by_class
from training.studies.reading.columns import Layout
from training.studies.reading.daily import BMD_KEYS, BMD_WEATHER, Daily, given_register, read_daily
from training.studies.study import Findings, Request, Step, Study
from training.studies.tasks import BMD_TEST_FROM, Inputs, Target, Task, by_date, shuffled
from training.studies.trials import Model, sized, step, trial, trials

WEATHER = ("humidity_pct", "sunshine_h", "temp_mean_c")
NETWORKS = ("ann", "dnn", "cnn", "lstm", "bi_lstm")
TEST_SHARE = 0.2
QUICK_SPAN = timedelta(days=12 * YEAR_DAYS)

# Samples, so that the study takes minutes and not days.
NETWORK_ROWS, EPOCHS = 60_000, 8
SIDE_ROWS, SIDE_TEST_ROWS, TUNING_ROWS = 20_000, 20_000, 4_000


def steps(request: Request) -> Iterator[Step]:
    daily = _read(request)
    weather = daily.frames()
    rain = weather.pop(RAIN)
    classes = rain * 0 + np.digitize(rain, CLASS_EDGES_MM)
    dates = by_date(classes, TEST_SHARE, BMD_TEST_FROM)
    paper = Target("paper", classes, shuffled(classes, TEST_SHARE, request.seed), CLASSES)
    same_day = feature_sets(weather, with_year=True)
    around = [f"{v}{REBASED}.{at}.d{n}" for v in WEATHER for at in MAIN_VIEWS for n in range(3)]
    served = partial(served_features, daily, [*around, *SETTING], Issue.EVENING, 0)
    yield from _protocol(request, paper, same_day, partial(served, daily.record.last))
    usual = shuffled(classes.mask(outliers(weather)), TEST_SHARE, request.seed)
    for change, split in {"split by date": dates, "outliers removed": usual}.items():
        variant, inputs = f"feature set 1, {change}", same_day["feature set 1"]
        task = Target("paper", classes, split, CLASSES).task(variant, inputs)
        yield from trials(request, task, {"lightgbm": classifiers(request)["lightgbm"]})

    # The morning issue knows the rain up to the day before its target, and the rest a day less.
    known = {RAIN: rain.shift(1)} | {name: frame.shift(2) for name, frame in weather.items()}
    served = partial(served_features, daily, compact(daily.record.variables), Issue.MORNING, 1)
    last_trained = classes.index[dates.train[-1] // classes.shape[1]].date()
    forecast = Target("forecast", classes, dates, CLASSES)
    sets = feature_sets(known, with_year=False)
    yield from _protocol(request, forecast, sets, partial(served, last_trained - DAY))


def _read(request: Request) -> Daily:
    layout = Layout((*BMD_KEYS, "Rainfall", *BMD_WEATHER))
    stations, record = read_daily(request, given_register(request), layout, [RAIN, *WEATHER])
    if request.quick:
        record = record.between(max(record.first, record.last - QUICK_SPAN + DAY), record.last)
    return Daily(stations, record)


def _protocol(
    request: Request, target: Target, sets: Mapping[str, Inputs], served: Callable[[], Inputs]
) -> Iterator[Step]:
    classical, epochs = classifiers(request), request.count(EPOCHS)
    deep = {name: Model(Network(name, epochs, request.seed), NETWORK_ROWS) for name in NETWORKS}
    raw, first, second = (target.task(name, inputs) for name, inputs in sets.items())
    forest = classical["random_forest"]._replace(plotted=True)
    if target.protocol == "paper":  # its headline
        forest = forest._replace(most_rows=None)
    yield from trials(request, first, classical | {"random_forest": forest} | deep)
    yield from trials(request, second, classical | ({} if request.quick else deep))

    # The paper weighs these choices on its raw inputs. One sample serves them all.
    yield from _choices(request, sized(request, raw.sample(SIDE_ROWS, SIDE_TEST_ROWS)), classical)
    explaining = sized(request, first.sample(SIDE_ROWS, SIDE_TEST_ROWS)).named("explanations")
    yield from trials(request, explaining, {})
    yield step([explaining], "SHAP and LIME", partial(explained, request=request))

    def ours(task: Task) -> Findings:
        wider = target.task(task.variant, {**sets["feature set 2"], **served()})
        return trial(sized(request, wider), "lightgbm", _ours(request))

    yield from trials(request, second.named("with ours"), {})
    yield step([second.named("with ours")], "lightgbm", ours)


def _choices(request: Request, raw: Task, models: Mapping[str, Model]) -> Iterator[Step]:
    weighted = {
        name: Model(Weighted(model.estimator))
        for name, model in models.items()
        if has_fit_parameter(model.estimator, "sample_weight")
    }
    oversampled = {
        name: Model(make_pipeline(SMOTE(random_state=request.seed), clone(model.estimator)))
        for name, model in models.items()
    }
    yield from trials(request, raw, models)
    yield from trials(request, raw.named("class weights"), weighted)
    yield from trials(request, raw.named("SMOTE"), oversampled)
    tuning = raw.sample(TUNING_ROWS, SIDE_TEST_ROWS).named("tuning")
    yield from trials(request, tuning, models)
    for name, model in models.items():
        search = partial(tuned, name=name, estimator=model.estimator, request=request)
        yield step([tuning], f"searches for {name}", search)
    combined = raw.named("ensembles")
    yield from trials(request, combined, {})
    yield step([combined], "seven schemes", partial(ensembles, models=models, request=request))


def _ours(request: Request) -> Model:
    boosted = LGBMClassifier(
        n_estimators=request.count(250),
        num_leaves=127,
        min_child_samples=100,
        colsample_bytree=0.3,
        max_bin=63,
        random_state=request.seed,
        verbose=-1,
    )
    return Model(StoppedEarly(boosted), plotted=True)


STUDY = Study(
    title="A day's class of rain",
    paper="Tamim et al. 2026, PLoS One 21, e0342646",
    readings={
        "paper": (
            "No rain, light (from 1 mm), moderate (from 11) or heavy (from 44), from that day's "
            "weather and the week before's. Set 1 has the calendar as numbers, and set 2 as "
            "waves. Removing outliers is a variant, as its test set is too large to have lost "
            "them. So are class weights, as they cost accuracy. Its tables are not in its text, "
            "so settings are the libraries' defaults, and each search varies one. Its recurrent "
            "networks see one time step. Ours adds the neighbours' weather, and no rain. "
            "`sure_recall` is the share of heavy days called so with a confidence of 0.8."
        ),
        "forecast": (
            "The rain day that is starting, as the service's morning issue sees it: rain to the "
            "day before, and weather to the day before that. Ours adds the service's features."
        ),
    },
    steps=steps,
    tables=[(*OF_CLASSES, *WEIGHTED), by_class(CLASSES), BY_TIER],
    published={
        ("feature set 1", "random_forest"): {
            **{"accuracy": 0.7737, "ece": 0.039, "share_high": 0.42, "accuracy_high": 0.978}
        },
        ("feature set 1", "bi_lstm"): {"accuracy": 0.7697},
        ("feature set 2", "lightgbm"): {"accuracy": 0.7727},
        ("raw inputs", "random_forest"): {"accuracy": 0.74},
        ("SMOTE", "random_forest"): {"accuracy": 0.38},
        ("tuning", "random_forest_grid_search"): {"accuracy": 0.73},
        ("ensembles", "soft_voting"): {"accuracy": 0.739, "weighted_f1": 0.72},
        ("ensembles", "greedy_selection"): {"accuracy": 0.74, "weighted_f1": 0.71},
    },
)
