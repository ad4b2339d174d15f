"""Rajab et al. 2023: a month's rain from its other weather."""

from collections.abc import Iterator, Mapping

import numpy as np
from lightgbm import LGBMRegressor
from sklearn.ensemble import AdaBoostRegressor, RandomForestRegressor, StackingRegressor
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from app.science.months import YEAR_MONTHS
from app.science.variables import RAIN
from training.studies.learners.boosted import StoppedEarly
from training.studies.learners.networks import Network
from training.studies.metrics import SIZES
from training.studies.reading.monthly import POSITION, WEATHER, read_monthly
from training.studies.study import Request, Step, Study
from training.studies.tasks import Frame, Inputs, Target, by_date, by_time, lagged, shuffled, waves
from training.studies.trials import Model, trials

TEST_SHARE = 0.2
SEQUENCE_MONTHS = 6
EPOCHS = 30


def steps(request: Request) -> Iterator[Step]:
    frames = read_monthly(request)
    rain, models = frames[RAIN], _models(request)
    weather = {name: frames[name] for name in WEATHER.values()}
    position = {name: frames[name].mean() for name in POSITION.values()}
    month = rain.index.month
    place = {"station": np.arange(rain.shape[1]), "month": by_time(month)}
    period = {"period": by_time(rain.index.year + month / 100)}
    shuffle, dates = shuffled(rain, TEST_SHARE, request.seed), by_date(rain, TEST_SHARE)

    for target, known, when, variant in (
        (Target("paper", rain, shuffle), weather, period, "same month"),
        (
            Target("forecast", rain, dates),
            {name: frame.shift(1) for name, frame in ({RAIN: rain} | weather).items()},
            waves("month", month, YEAR_MONTHS),
            "a month ahead",
        ),
    ):
        inputs = {**place, **when, **known}
        yield from trials(request, target.task(variant, inputs), models)
        history = target.task(f"{variant}, as a sequence", _sequence(known, place))
        yield from trials(request, history, _recurrent(request))
        wider = {**inputs, **position, **_surroundings(known)}
        yield from trials(request, target.task(f"{variant}, with ours", wider), _ours(request))
    dated = Target("paper", rain, dates).task(
        "same month, split by date", {**place, **period, **weather}
    )
    yield from trials(request, dated, {"random_forest": models["random_forest"]})


def _sequence(known: Mapping[str, Frame], place: Inputs) -> Inputs:
    return {
        f"{name}_{lag}": values
        for lag in reversed(range(SEQUENCE_MONTHS))
        for name, values in {**place, **lagged(known, lag)}.items()
    }


def _surroundings(known: Mapping[str, Frame]) -> Inputs:
    """The month before, and the whole network's mean."""
    means = {f"{name}_network": by_time(frame.mean(axis=1)) for name, frame in known.items()}
    return {**lagged(known, 1), **means}


def _models(request: Request) -> dict[str, Model]:
    seed, trees = request.seed, request.count(100)
    tree = DecisionTreeRegressor(random_state=seed)
    knn = KNeighborsRegressor(weights="distance")
    polynomial = make_pipeline(PolynomialFeatures(), LinearRegression())
    parts = [
        ("linear", LinearRegression()),
        ("knn", KNeighborsRegressor()),
        ("tree", DecisionTreeRegressor(max_depth=7, random_state=seed)),
    ]
    tuned = {
        "polynomial_regression": (polynomial, {"polynomialfeatures__degree": [2, 3]}),
        "decision_tree": (tree, {"max_depth": [5, 7, 9]}),
        "knn": (knn, {"n_neighbors": [3, 5, 9]}),
    }
    return {
        "linear_regression": Model(LinearRegression()),
        **{
            name: Model(GridSearchCV(*each, cv=3, scoring="neg_mean_squared_error"))
            for name, each in tuned.items()
        },
        "svr": Model(SVR()),
        "random_forest": Model(
            RandomForestRegressor(trees, n_jobs=-1, random_state=seed), plotted=True
        ),
        "adaboost": Model(AdaBoostRegressor(learning_rate=0.1, random_state=seed)),
        "stacking": Model(StackingRegressor(parts, RidgeCV(), cv=3)),
        "ann": Model(Network("ann", request.count(EPOCHS), seed)),
    }


def _recurrent(request: Request) -> dict[str, Model]:
    settings = request.count(EPOCHS), request.seed, SEQUENCE_MONTHS
    return {name: Model(Network(name, *settings)) for name in ("rnn", "lstm")}


def _ours(request: Request) -> dict[str, Model]:
    boosted = LGBMRegressor(
        n_estimators=request.count(3_000),
        learning_rate=0.03,
        num_leaves=63,
        colsample_bytree=0.5,
        random_state=request.seed,
        verbose=-1,
    )
    return {
        "lightgbm": Model(StoppedEarly(boosted), plotted=True),
        "lightgbm_of_departures": Model(StoppedEarly(boosted), of_departures=True),
    }


STUDY = Study(
    title="A month's rain",
    paper="Rajab et al. 2023, Water 15, 3970",
    readings={
        "paper": (
            "A month's rain in mm, from that month's temperatures, humidity, wind, cloud and "
            "sunshine, its date and its station. The paper both drops the year and the position "
            "and speaks of 16 inputs: we drop them. It gives few settings, so three-fold "
            "cross-validation chooses the polynomial's degree, the tree's depth and KNN's k. The "
            "stack is a ridge over linear regression, KNN and a tree. The recurrent networks see "
            "six months. Ours adds the position, the month before and the network's mean weather, "
            "and learns either the rain or its departure from the calendar mean."
        ),
        "forecast": (
            "The same models, given only the rain and weather of months that had ended, and the "
            "calendar. Persistence repeats the month before."
        ),
    },
    steps=steps,
    tables=[("r2", "rmse", "mae", "nrmse", "skill", *SIZES)],
    published={
        ("same month", "linear_regression"): {"r2": 0.6687, "rmse": 118.28},
        ("same month", "polynomial_regression"): {"r2": 0.7642, "rmse": 99.84},
        ("same month", "decision_tree"): {"r2": 0.72, "rmse": 123.28},
        ("same month", "knn"): {"r2": 0.7472, "rmse": 103.32},
        ("same month", "svr"): {"r2": 0.6583, "rmse": 120.12},
        ("same month", "random_forest"): {"r2": 0.768, "rmse": 99.58},
        ("same month", "adaboost"): {"r2": 0.7109, "rmse": 110.49},
        ("same month", "stacking"): {"r2": 0.7385, "rmse": 106.16},
        ("same month", "ann"): {"r2": 0.7585, "rmse": 100.77},
        ("same month, as a sequence", "rnn"): {"mae": 124.1},
    },
)
