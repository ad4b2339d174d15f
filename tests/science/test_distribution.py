from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from app.science.distribution import LADDER_MM, Distribution
from app.science.routing import route, tier
from app.science.scores import crps
from app.science.summary import LEVELS, Summary


def distributions(limit):
    odds = arrays(float, len(LADDER_MM), elements=st.floats(-limit, limit))
    return odds.map(Distribution.from_steps)


def test_known_answers_for_exponential_rain_on_half_of_days():
    rain = Distribution(np.log(0.5) - (LADDER_MM - 0.1) / 20)
    assert rain.mean() == pytest.approx(0.5 * 20.1)
    assert rain.exceedance([5.1, 500.1]) == pytest.approx(0.5 * np.exp([-0.25, -25]))
    assert rain.quantiles([0.4, 0.75]) == pytest.approx([0, 0.1 + 20 * np.log(2)])


@given(distributions(6))
def test_quantiles_and_chances_are_inverses(rain):
    for level, amount in zip(LEVELS, rain.quantiles(LEVELS), strict=True):
        if amount:
            assert rain.exceedance([amount]) == pytest.approx(1 - level)
        else:
            assert rain.exceedance([0.1]) <= 1 - level + 1e-12


@given(distributions(2))
def test_the_mean_is_the_average_quantile(rain):
    levels = (np.arange(200_000) + 0.5) / 200_000
    assert rain.mean() == pytest.approx(rain.quantiles(levels).mean(), rel=0.01)


@given(distributions(1000))
def test_any_odds_give_ordered_finite_figures(rain):
    summary = Summary.of(rain)
    assert np.isfinite([summary.mean, *summary.quantiles]).all()
    assert (np.diff(summary.quantiles, prepend=0) >= 0).all()
    assert (np.diff(summary.exceedance, prepend=1) <= 0).all()
    assert summary.classes.sum() == pytest.approx(1, abs=1e-9)


@given(distributions(2))
def test_whole_millimetres_keep_the_figures_in_agreement(rain):
    whole, amounts = replace(rain, whole_mm=True), np.arange(1, 30_000)
    assert whole.mean() == pytest.approx(whole.exceedance(amounts).sum(), rel=1e-6)
    for level, amount in zip(LEVELS, whole.quantiles(LEVELS), strict=True):
        assert amount == (whole.exceedance(amounts) > 1 - level).sum()


def test_crps_of_a_certain_forecast_is_its_error():
    assert crps(np.array([10.0, 1.0]), np.full((2, 9), 4.0)) == pytest.approx([6, 3])


def test_tiers_include_their_lower_edge():
    assert [tier(c) for c in (0.8, 0.7999, 0.5, 0.4999)] == ["high", "medium", "medium", "low"]


def test_auto_needs_confidence_low_risk_and_reports():
    assert route(0.9, 0.001, informed=True) == "auto"
    assert route(0.7, 0.001, informed=True) == "review"
    assert route(0.9, 0.005, informed=True) == "review"
    assert route(0.9, 0.001, informed=False) == "review"
