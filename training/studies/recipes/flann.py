"""Rain in Saudi Arabia, by a Chebyshev functional-link network that fireflies train."""

from collections.abc import Iterator

from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC

from training.studies.analyses.attributes import MEDIUM, binned, ranked, ranking
from training.studies.inputs.cleaning import kalman_filled
from training.studies.learners.classical import classifiers
from training.studies.learners.flann import SCALINGS, Flann
from training.studies.learners.networks import Network
from training.studies.learners.prepared import Weighted
from training.studies.metrics import BY_TIER, OF_CLASSES, WEIGHTED, by_class
from training.studies.reading.gsod import read_gsod
from training.studies.study import Request, Step, Study
from training.studies.tasks import Target, by_date, shuffled
from training.studies.trials import Model, step, trials

CLASSES = ("no_rain", "rain")
OTHER_INPUTS = ("temp_min_c", "temp_max_c", "pressure_hpa", "station_pressure_hpa", "wind_speed_ms")
RIVALS = ("logistic_regression", "knn", "decision_tree", "random_forest", "xgboost")
TEST_SHARE = 0.2
GENERATIONS = 300
BEST_INPUTS = 4
SVM_ROWS = 8_000


def steps(request: Request) -> Iterator[Step]:
    read, rain = read_gsod(request, list(MEDIUM), OTHER_INPUTS)
    weather = {name: kalman_filled(frame) for name, frame in read.items()}
    gaps, left = (
        sum(int((frame.isna() & rain.notna()).sum(axis=None)) for frame in each.values())
        for each in (read, weather)
    )
    request.notes.append(f"The Kalman filter filled {gaps - left:,} of {gaps:,} missing values")
    yesterday = {name: frame.shift(1) for name, frame in (weather | {"rain": rain}).items()}
    paper = Target("paper", rain, shuffled(rain, TEST_SHARE, request.seed), CLASSES)
    forecast = Target("forecast", rain, by_date(rain, TEST_SHARE), CLASSES)

    models = _models(request)
    few = {name: models[name] for name in ("flann_min_max", "random_forest")}
    weighted = {
        name: Model(Weighted(models[name].estimator))
        for name in ("flann_min_max", "logistic_regression", "xgboost")
    }
    for task in (paper.task("same day", weather), forecast.task("a day ahead", yesterday)):
        when = task.variant
        yield from trials(request, task, models)
        yield from trials(request, task.named(f"{when}, class weights"), weighted)
        yield from trials(request, binned(task).named(f"{when}, bins"), few)
        best = task.only(list(ranking(task))[:BEST_INPUTS]).named(f"{when}, best inputs")
        yield from trials(request, best, few)
        yield step([task.named(best.variant)], "gain ratios", ranked)
    yield from trials(request, paper.task("same day, not cleaned", read), few)


def _models(request: Request) -> dict[str, Model]:
    generations, seed, rivals = request.count(GENERATIONS), request.seed, classifiers(request)
    networks = {f"flann_{name}": Model(Flann(name, generations, seed)) for name in SCALINGS}
    return {
        **networks,
        "flann_min_max": networks["flann_min_max"]._replace(plotted=True),
        "flann_by_gradient": Model(Flann("min_max", None, seed)),
        **{name: Model(rivals[name].estimator) for name in RIVALS},
        "svm": Model(CalibratedClassifierCV(SVC(), cv=3, ensemble=False), SVM_ROWS),
        "ann": Model(Network("ann", request.count(40), seed)),
    }


def _published(*figures: float) -> dict[str, float]:
    metrics = "accuracy", "weighted_recall", "weighted_precision", "weighted_f1", "recall_no_rain"
    return dict(zip(metrics, figures, strict=False))


STUDY = Study(
    title="Rain or none, by a functional-link network",
    paper='"Rainfall Prediction Rate in Saudi Arabia Using Improved Machine Learning Techniques"',
    readings={
        "paper": (
            "The paper names no stations, years, split or target. We read it as whether a day had "
            "rain, by GSOD's rain indicator, from that day's weather. The network is Chebyshev "
            "polynomials to degree 4 under one logistic unit, once for each scaling; "
            "`flann_by_gradient` shows what the fireflies leave unfound. Its bins overlap, so we "
            "keep its medium ranges. Its sensitivity equals its accuracy, so we take its scores "
            "as weighted by class, and its specificity as the recall of no rain. Its M5, GEP, "
            "MARS and EPR baselines and its crop yields are not rerun."
        ),
        "forecast": "The next UTC day, from a day's weather and whether it had rain.",
    },
    steps=steps,
    tables=[OF_CLASSES, (*by_class(CLASSES), *WEIGHTED), BY_TIER],
    published={
        ("same day", "flann_min_max"): _published(0.9617, 0.9617, 0.9378, 0.9425, 0.9104),
        ("same day", "svm"): _published(0.9214, 0.8367, 0.8374, 0.8456, 0.8012),
        ("same day", "xgboost"): _published(0.9218, 0.8624, 0.812, 0.8413, 0.8745),
        ("same day", "random_forest"): _published(0.9375, 0.9375, 0.9005, 0.903, 0.9234),
        ("same day", "decision_tree"): _published(0.961),
        ("same day", "ann"): _published(0.921),
        ("same day", "knn"): _published(0.888),
        ("same day", "logistic_regression"): _published(0.8277),
    },
)
