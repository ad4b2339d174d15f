"""Osmani et al. 2022: a month's dry days at six northern stations, from other stations'."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import pandas as pd
from sklearn.ensemble import BaggingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from app.errors import InvalidError
from app.science.months import YEAR_MONTHS
from app.science.variables import RAIN
from training.studies.analyses.sensitivity import monte_carlo, with_each_silent
from training.studies.inputs.counts import monthly_counts
from training.studies.metrics import SIZES
from training.studies.reading.columns import Layout
from training.studies.reading.daily import BMD_KEYS, BMD_WEATHER, given_register, read_daily
from training.studies.study import Protocol, Request, Step, Study
from training.studies.tasks import BMD_TEST_FROM, Frame, Target, Task, by_date
from training.studies.trials import Model, step, trials

TARGETS = ("sylhet", "srimangal", "rangpur", "dinajpur", "bogura", "mymensingh")
PAPER_YEARS = slice("1982", "2017")
PAPER_TEST_FROM = pd.Timestamp("2005-01-01")
TEST_SHARE = 1 / 3
LEAST_COVER = 0.9  # of the training months, for a station to be an input
DRAWS = 1_000
BEST = "exponential_gp"  # the paper's choice, whose robustness it tests

LEADS: dict[Protocol, dict[str, int]] = {
    "paper": {"same month": 0, "a year ahead": YEAR_MONTHS},
    "forecast": {"a month ahead": 1, "a year ahead": YEAR_MONTHS},
}


def steps(request: Request) -> Iterator[Step]:
    layout = Layout((*BMD_KEYS, "Rainfall"), BMD_WEATHER)
    counts = monthly_counts(read_daily(request, given_register(request), layout, [RAIN]).record)
    dry, models = counts["dry"], _models(request)
    outcomes = _outcomes(dry, request)
    wet = {name: frame for name, frame in counts.items() if name != "dry"}

    for protocol, leads in LEADS.items():
        for when, lead in leads.items():
            if not (targets := _targets(request, protocol, outcomes, when)):
                continue
            for kind, frames in {"dry": {"dry": dry}, "wet": wet, "joint": counts}.items():
                tasks = [_task(each, f"{when}, {kind}", frames, lead) for each in targets]
                yield from trials(request, tasks, models)
                if kind == "dry":
                    yield from _robustness(request, tasks, models, simulate=lead < YEAR_MONTHS)


def _robustness(
    request: Request, tasks: Sequence[Task], models: Mapping[str, Model], *, simulate: bool
) -> Iterator[Step]:
    process, draws = models[BEST].estimator, request.count(DRAWS)
    yield step(tasks, "sensitivity", partial(with_each_silent, name=BEST, estimator=process))
    if simulate:
        work = partial(monte_carlo, name=BEST, estimator=process, draws=draws, seed=request.seed)
        yield step(tasks, "Monte Carlo", work)


def _outcomes(dry: Frame, request: Request) -> Frame:
    """The target stations' dry days, from the month in which the last of them starts."""
    whole = [id_ for id_ in dry if dry[id_].notna().any()]
    if len(whole) < 2:
        raise InvalidError("dry-days needs whole months of rain at two stations or more")
    ids = [id_ for id_ in TARGETS if id_ in whole] or whole[: len(TARGETS)]
    if len(ids) < len(TARGETS) or ids[0] not in TARGETS:
        request.notes.append(f"The targets are {', '.join(ids)}, and not the paper's six")
    outcomes = dry[ids].copy()
    outcomes[outcomes.index < max(dry[id_].first_valid_index() for id_ in ids)] = None
    return outcomes


def _targets(request: Request, protocol: Protocol, outcomes: Frame, when: str) -> list[Target]:
    """Those with months enough. Only the same month, which needs the fewest, must have one."""
    targets, lead = [], LEADS[protocol][when]
    for id_ in outcomes:
        try:
            targets.append(_target(protocol, outcomes[[id_]], lead))
        except InvalidError as error:
            if not (lead or targets) and id_ == outcomes.columns[-1]:
                raise
            request.notes.append(f"Left out of {protocol}, {when}: {id_} has {error}")
    return targets


def _target(protocol: Protocol, outcome: Frame, lead: int) -> Target:
    scored, test_from = outcome, BMD_TEST_FROM
    if protocol == "paper":
        test_from, years = PAPER_TEST_FROM, outcome[PAPER_YEARS].reindex_like(outcome)
        if years[:test_from].notna().sum(axis=None) > 2 * YEAR_MONTHS:
            scored = years
    split = by_date(scored, TEST_SHARE, test_from, lead if protocol == "forecast" else 1)
    return Target(protocol, outcome, split, (), lead or 1, outcome.columns[0], True)


def _task(target: Target, variant: str, counts: Mapping[str, Frame], lead: int) -> Task:
    """A forecast may use the station's own past too."""
    any_count = next(iter(counts.values()))
    cover = any_count.iloc[target.split.train].notna().mean()
    if target.protocol == "paper":
        cover = cover.drop(target.station)
    ids = cover.index[cover >= LEAST_COVER * cover.max()]
    inputs = {
        id_ if name == "dry" else f"{id_}_{name}": frame[[id_]].shift(lead)
        for name, frame in counts.items()
        for id_ in ids
    }
    return target.task(variant, inputs)


def _models(request: Request) -> dict[str, Model]:
    def process(smoothness: float) -> Model:
        kernel = ConstantKernel() * Matern(10, nu=smoothness) + WhiteKernel(0.1)
        return Model(GaussianProcessRegressor(kernel))

    tree = partial(DecisionTreeRegressor, random_state=request.seed)
    bagged = BaggingRegressor(
        tree(min_samples_leaf=8), request.count(30), random_state=request.seed
    )
    return {
        "exponential_gp": process(0.5),
        "matern_gp": process(2.5),
        "bagged_trees": Model(bagged),
        "fine_tree": Model(tree(min_samples_leaf=4)),
        "linear_svm": Model(SVR(kernel="linear", C=0.05)),
        "linear_regression": Model(LinearRegression()),
    }


STUDY = Study(
    title="A month's dry days",
    paper="Osmani et al. 2022, Scientific Reports 12, 19717",
    readings={
        "paper": (
            "A month's days under 2 mm at each target, from the other stations' dry days, wet "
            "days or both, trained to 2004 and tested on 2005-2017. Figures are means over the "
            "targets. `r2` is the paper's squared correlation, which forgives a bias; `nse` does "
            "not. The text gives only two of its wet-day classes, so we count days from 2, 10, 26 "
            "and 51 mm. A month with a missing day has no count. A silent station is replaced by "
            "its training mean. A noisy one has each count drawn around its true value, with the "
            "coefficient of variation (`cv`) shown."
        ),
        "forecast": (
            "The same models from months that had ended, the target's own among them, and tested "
            "from 2016. Persistence repeats the latest month that the lead allows."
        ),
    },
    steps=steps,
    tables=[("r2", "nse", "rmse", "mae", "nrmse", "skill", *SIZES)],
    published={
        ("same month, dry", "exponential_gp"): {"r2": 0.91, "rmse": 2.14},
        ("same month, dry", "linear_svm"): {"r2": 0.91, "rmse": 2.16},
        ("same month, dry", "linear_regression"): {"r2": 0.91, "rmse": 2.16},
        ("same month, wet", "bagged_trees"): {"r2": 0.87},
        ("same month, wet", "fine_tree"): {"r2": 0.77},
        ("same month, joint", "exponential_gp"): {"r2": 0.90, "rmse": 2.19},
        ("same month, joint", "matern_gp"): {"r2": 0.90, "rmse": 2.26},
        ("same month, joint", "linear_svm"): {"r2": 0.90, "rmse": 2.21},
        ("same month, joint", "bagged_trees"): {"r2": 0.91, "rmse": 2.20},
        ("a year ahead, joint", "exponential_gp"): {"r2": 0.78},
        ("a year ahead, joint", "bagged_trees"): {"r2": 0.78},
    },
)
