"""KXDF at Sydney Airport: KNN, XGBoost, a decision tree and a forest, stacked under a forest."""

from collections.abc import Iterator
from functools import partial

from sklearn.ensemble import RandomForestRegressor, StackingRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from app.science.variables import CALENDAR_DAY, RAIN, WEATHER
from training.studies.analyses.sensitivity import without_each_kind
from training.studies.learners.networks import Network
from training.studies.metrics import SIZES
from training.studies.reading.bureau import read_one_station
from training.studies.study import Request, Step, Study
from training.studies.tasks import Target, by_date, lagged, shuffled
from training.studies.trials import Estimator, Model, step, trials

TEST_SHARE = 0.4
LEAF_ROWS = 20

KINDS = ("temp", "humidity", "evaporation", "rain")
INPUTS = (
    *("temp_min_c", "temp_max_c", "temp_mean_c", "temp_at_reading_c"),
    *("humidity_pct", "humidity_at_reading_pct", "evaporation_mm"),
)


def steps(request: Request) -> Iterator[Step]:
    others = [name for name in WEATHER if name not in INPUTS]
    frames = read_one_station(request, (RAIN, *INPUTS), others).frames()
    rain, models = frames.pop(RAIN), _models(request)
    same_day = {name: frame for name, frame in frames.items() if frame.notna().any(axis=None)}
    inputs = [name for name in INPUTS if name in same_day]
    request.notes.extend(f"The station has no {name}" for name in INPUTS if name not in inputs)
    # At 09:00, when the rain day starts, that calendar day's own weather is still to come.
    beforehand = {name: f.shift(1 + (name in CALENDAR_DAY)) for name, f in same_day.items()}
    yesterday = lagged({RAIN: rain}, 1)

    for target, weather, variant in (
        (Target("paper", rain, shuffled(rain, TEST_SHARE, request.seed)), same_day, "same day"),
        (Target("forecast", rain, by_date(rain, TEST_SHARE)), beforehand, "a day ahead"),
    ):
        wide = target.task(f"{variant}, all weather", weather | yesterday)
        task = wide.only([*inputs, *yesterday]).named(variant)
        yield from trials(request, task, models)
        stacks = {name: models[name] for name in ("kxdf", "kxdf_regularised")}
        for name, model in stacks.items():
            work = partial(without_each_kind, kinds=KINDS, name=name, estimator=model.estimator)
            yield step([task], f"sensitivity of {name}", work)
        yield from trials(request, wide, stacks)


def _models(request: Request) -> dict[str, Model]:
    seed = request.seed
    forest = partial(RandomForestRegressor, request.count(100), n_jobs=-1, random_state=seed)
    tree = partial(DecisionTreeRegressor, random_state=seed)
    boosted = partial(XGBRegressor, n_estimators=request.count(100), gamma=2, random_state=seed)
    four = {
        "knn": make_pipeline(MinMaxScaler(), KNeighborsRegressor()),
        "xgboost": boosted(),
        "decision_tree": tree(),
        "random_forest": forest(),
    }
    restrained = {
        "knn": KNeighborsRegressor(9),
        "xgboost": boosted(max_depth=3, learning_rate=0.05, min_child_weight=LEAF_ROWS),
        "decision_tree": tree(min_samples_leaf=LEAF_ROWS),
        "random_forest": forest(min_samples_leaf=LEAF_ROWS // 2, max_features=0.5),
    }

    def stack(parts: dict[str, Estimator], top: Estimator) -> Estimator:
        return StackingRegressor(list(parts.items()), top)

    return {
        **{name: Model(part) for name, part in four.items()},
        "ann": Model(Network("ann", request.count(100), seed)),
        "kxdf": Model(stack(four, forest()), plotted=True),
        "kxdf_tree_top": Model(stack(four, tree())),
        "kxdf_regularised": Model(
            stack(restrained, forest(min_samples_leaf=2 * LEAF_ROWS, max_features=0.5))
        ),
    }


STUDY = Study(
    title="KXDF and a day's rain",
    paper='"Forecasting daily rainfall in a humid subtropical area"',
    readings={
        "paper": (
            "The paper's text gives no score and no lead time, and its data is not public. We "
            "read it as a day's rain in mm, from the temperature, humidity and evaporation of the "
            "same date and the day before's rain. Settings are the libraries' defaults, with its "
            "gamma of 2 for XGBoost. The top of the stack is a forest in one passage and a tree "
            "in another, so both are run. `kxdf_regularised` is ours, with large leaves "
            "throughout. Sensitivity is the test R² after refitting without one kind of input; "
            "`training_r2` is the score on the rows that the stack learnt from."
        ),
        "forecast": (
            "The next 24 hours' rain, from what was known at 09:00: the rain just read, the 09:00 "
            "readings and the day before's other weather."
        ),
    },
    steps=steps,
    tables=[("r2", "rmse", "mae", "nrmse", "skill", *SIZES)],
    published={},
)
