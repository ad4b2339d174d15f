import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from app.science.distribution import LADDER_MM, Distribution, steps_of_bins
from app.science.month_sums import Sums, count_chances, day_figures
from app.science.months import month_days

COUNTS = np.arange(32)


@pytest.mark.parametrize(
    ("days", "known"),
    [
        (31, stats.binom(31, 0.3)),
        (28, stats.betabinom(28, 6, 2.5)),
        (30, stats.hypergeom(90, 50, 30)),  # it varies less than a binomial
    ],
)
def test_counts_follow_the_distributions_that_the_urn_includes(days, known):
    chances = count_chances(np.array(days), np.array(known.mean()), np.array(known.var()))
    assert chances == pytest.approx(known.pmf(COUNTS), abs=1e-9)


def test_bins_become_the_distribution_that_they_describe():
    bins = np.random.default_rng(0).dirichlet(np.ones(len(LADDER_MM) + 1))
    reach = Distribution.from_steps(steps_of_bins(bins)).exceedance(LADDER_MM)
    assert reach == pytest.approx(1 - np.cumsum(bins)[:-1])


def month(name, rain, steps, scale=1.0):
    """One station's month. `rain` is NaN on the days that `steps` describe."""
    _, inside = month_days(np.array([name], "M8[M]"))
    rain = np.where(inside[0], rain, np.nan).astype(np.float32)
    seen = np.array([rain, (rain >= 2) + 0 * rain, 0 * rain])[:, None, :, None]
    figures = day_figures(Distribution.from_steps(steps))[None, :, None]
    return Sums.of(seen, inside, figures, np.ones_like(figures) * [1, 1, scale, scale, 1 / scale])


def test_ranges_and_chances_match_months_of_days_drawn_at_random():
    steps = np.tile(np.linspace(1.8, -1, len(LADDER_MM)), (31, 1))
    steps[:, 0] = np.linspace(-1, 1, 31)
    sums = month("2021-07", np.nan, steps)
    levels = np.random.default_rng(0).random((31, 20_000))
    days = np.array(
        [Distribution.from_steps(s).quantiles(u) for s, u in zip(steps, levels, strict=True)]
    )
    dry, total, (low, high) = (days < 2).sum(axis=0), days.sum(axis=0), sums.dry_range()
    assert sums.dry_days.item() == pytest.approx(dry.mean(), abs=0.05)
    assert 0.8 <= np.mean((low.item() <= dry) & (dry <= high.item())) <= 0.88
    below = (total[:, None] < sums.rain_range().ravel()).mean(axis=0)
    assert below == pytest.approx([0.1, 0.9], abs=0.035)  # a gamma is only close to their sum
    edges = np.quantile(total, [0.2, 0.5])
    assert sums.rain_chances(edges).ravel() == pytest.approx([0.2, 0.3, 0.5], abs=0.035)


@given(
    st.sampled_from(
        [("2023-02", 28), ("2024-02", 29), ("2100-02", 28), ("2024-04", 30), ("2024-07", 31)]
    ),
    st.sampled_from([0, 0.03, 0.5, 0.97, 1]),
    st.floats(-25, 25),
    st.floats(0.05, 20),
    st.integers(0, 99),
)
def test_no_figure_leaves_what_the_observed_days_allow(named, missed, wetness, scale, seed):
    (name, length), random = named, np.random.default_rng(seed)
    rain = np.where(random.random(31) < missed, np.nan, random.choice([0, 1.9, 2, 60], 31))
    sums = month(name, rain, random.normal(wetness, 3, (31, len(LADDER_MM))), scale)
    seen, (low, high) = rain[:length], sums.dry_range()
    assert (seen < 2).sum() <= low <= sums.dry_days.round(1) <= high <= length - (seen >= 2).sum()
    assert (
        np.nansum(seen).round(3) <= sums.rain_range()[..., 0] <= sums.rain_range()[..., 1] < np.inf
    )
    assert sums.rain_chances(np.array([0.0, 300])).sum() == pytest.approx(1)
    if not np.isnan(seen).any():
        assert (low, high) == ((seen < 2).sum(),) * 2
        assert sums.rain_range().ravel() == pytest.approx([seen.sum()] * 2)
