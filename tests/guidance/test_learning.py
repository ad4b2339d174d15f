"""The second stage's walk forward, on simulated gauges and runs of known quality."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from app.models.guided import Guidance, learn
from app.models.prediction import Prediction
from app.science.distribution import LADDER_MM, Distribution
from app.science.raindays import Issue, day_range
from app.science.reader import RecordReader
from app.science.runs import run_days
from app.science.scores import DECILES, crps
from app.science.simulated_runs import SimulatedRuns
from tests.guidance.weather import season
from tests.helpers import STATIONS, moment

FIRST, LAST = date(2022, 6, 1), date(2022, 8, 20)
ORIGINS = day_range(FIRST, date(2022, 8, 10))
SECOND_MONTH = slice(30, 60)


def simulated(**options):
    forecaster, _, record = season(FIRST, LAST)
    return SimulatedRuns(forecaster.network, record, **options)


def walk(runs, readings=None):
    forecaster, usual, _ = season(FIRST, LAST)
    network, variables = forecaster.network, forecaster.bundle.manifest.variables

    def read(ids, first, last):
        return RecordReader.of(
            usual if readings is None else readings, variables, ids, (first, last)
        )

    calendars = {station.id: station.calendar for station in STATIONS}
    days = {name: run_days(periods, calendars) for name, periods in runs.items()}
    guidance = Guidance(days, learn(forecaster.bundle, STATIONS, days, read, [Issue.MORNING], LAST))
    reports = read(network.ids, date(2022, 1, 1), LAST).for_hindcast(network.peers)
    where = ORIGINS, network.everyone
    return Prediction(forecaster, reports, *where, Issue.MORNING, guidance=guidance)


def by_lead(days):
    """[lead, day, station, ...] as [origin, station, lead, ...]."""
    return np.stack([days[n, n + 1 : n + 1 + len(ORIGINS)] for n in range(10)], axis=2)


def observed():
    return by_lead(np.tile(season(FIRST, LAST).record.rain.astype(float), (10, 1, 1)))


def skill(made, deciles, origins=slice(None)):
    ours, usual = (
        crps(observed(), each)[origins].sum(axis=(0, 1))
        for each in (deciles, made.outcome.normal.quantiles(DECILES))
    )
    return 1 - ours / usual


def blended(made):
    return made.outcome.rain.quantiles(DECILES)


@pytest.fixture(scope="module")
def good():
    return walk({"good": simulated().periods(members=5)})


def test_35_gauges_gain_four_fifths_of_the_attainable_skill_in_30_days(good):
    best = by_lead(simulated().best_quantiles(DECILES))
    ours, attainable = (skill(good, each, SECOND_MONTH).sum() for each in (blended(good), best))
    assert ours > 0.8 * attainable
    # This simulated season is wetter than normal, so even the best forecast is passed too often.
    passed = [
        (observed()[..., None] > q)[SECOND_MONTH].mean(axis=(0, 1, 2))
        for q in (blended(good), best)
    ]
    assert passed[0] == pytest.approx(passed[1], abs=0.07)


@pytest.mark.parametrize("seed", range(2))
def test_noise_costs_nothing(seed):
    made = walk({"noise": simulated(correlations=[0] * 10, seed=seed).periods(1 + 4 * seed)})
    alone = skill(made, made.unguided.rain.quantiles(DECILES))
    assert (skill(made, blended(made)) > alone - 0.01).all()


def test_noise_takes_nothing_from_a_good_model(good):
    noise = simulated(correlations=[0] * 10, seed=5).periods()
    both = walk({"good": simulated().periods(members=5), "noise": noise})
    assert (skill(both, blended(both)) > skill(good, blended(good)) - 0.01).all()


def test_a_model_that_turns_to_noise_stops_misleading_within_three_weeks():
    runs, broken = simulated().periods(), simulated(correlations=[0] * 10).periods()
    later = runs.run_s > moment("2022-07-10T00:00Z").timestamp()
    runs.rain_mm[later] = broken.rain_mm[later]
    made, weeks_on = walk({"good": runs}), slice(60, None)
    alone = skill(made, made.unguided.rain.quantiles(DECILES), weeks_on)
    assert skill(made, blended(made), weeks_on).mean() > alone.mean() - 0.01
    claimed = made.outcome.guidance_skill[:, 0, 0]
    assert claimed[-1] < claimed[38] / 3


def test_later_runs_and_observations_change_no_forecast(good):
    runs, readings, last = simulated().periods(members=5), season(FIRST, LAST).readings, 40
    runs.rain_mm[runs.available_s > moment(f"{ORIGINS[last]}T06:00+06:00").timestamp()] *= 3
    changed = np.where(readings.day > ORIGINS[last], readings.value / 2, readings.value)
    made = walk({"good": runs}, replace(readings, value=changed))
    assert good.outcome.guided[last].any()
    assert (blended(made)[: last + 1] == blended(good)[: last + 1]).all()
    assert (blended(made)[last + 1] != blended(good)[last + 1]).any()


@pytest.mark.parametrize("rain_mm", [0, 3, 47, 400])
def test_the_exact_score_is_the_mean_of_all_quantile_scores(rain_mm):
    rain = Distribution.from_steps(np.linspace(1.5, -1, len(LADDER_MM))[None])
    levels = (np.arange(20_000) + 0.5) / 20_000
    miss = rain_mm - rain.quantiles(levels.tolist())[0]
    expected = 2 * np.maximum(levels * miss, (levels - 1) * miss).mean()
    assert rain.crps_by_rung(np.array([rain_mm], float)).sum() == pytest.approx(expected, rel=0.01)
