"""Rain so far, as a floor under the day under way."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.science.distribution import LADDER_MM, Distribution
from app.science.floor import Floored, SoFar
from tests.helpers import as_rows

LEVELS = (np.arange(4_000) + 0.5) / 4_000


@given(st.integers(0, 999), st.integers(0, 2_000), st.floats(0, 1), st.booleans())
def test_its_figures_are_those_of_one_raised_curve(seed, so_far_mm, share_left, whole_mm):
    steps = np.random.default_rng(seed).normal(0.5, 1, (1, 2, len(LADDER_MM))) - LADDER_MM / 100
    before = Distribution.from_steps(steps, whole_mm)
    after = Floored.days(before, SoFar(np.array([so_far_mm * 1.0]), np.array([share_left])))
    draws, amounts = after.quantiles(LEVELS), np.array([1, 11, 44, 89, 300])
    assert draws[0, 0].min() >= so_far_mm
    assert (after.exceedance(amounts) >= before.exceedance(amounts) - 1e-12).all()
    np.testing.assert_allclose(after.mean(), draws.mean(axis=-1), atol=0.2)
    reached = (draws[..., None] >= amounts).mean(axis=-2)
    np.testing.assert_allclose(after.exceedance(amounts), reached, atol=1e-3)
    assert after.mean()[0, 1] == pytest.approx(before.mean()[0, 1])


def test_the_forecast_and_its_totals_stand_on_it(service):
    before = service.report(date="2022-06-16", rain_mm=3)["forecast"]
    service.at("2022-06-16T18:00+06:00")
    so_far = {"date": "2022-06-17", "as_of": "2022-06-16T18:00:00+06:00"}
    after = service.report(**so_far, rain_so_far_mm=60)["forecast"]
    day = after["days"][0]
    assert (day["rain_so_far_mm"], day["intensity"]["class"], day["exceedance"]["44"]) == (
        60,
        "heavy",
        1,
    )
    assert day["exceedance"]["89"] > before["days"][0]["exceedance"]["89"]
    for period in (day, *after["totals"]):
        assert min(period["rain_mm"]["quantiles"].values()) >= 60
    for total in after["totals"]:
        means = sum(each["rain_mm"]["mean"] for each in after["days"][: total["days"]])
        assert total["rain_mm"]["mean"] == pytest.approx(means, rel=0.05)
    assert after["days"][1:] == before["days"][1:]
    rows = as_rows(service.anyone.get("/forecasts?format=csv"))
    assert [row["rain_so_far_mm"] for row in rows if row["rain_so_far_mm"]] == ["60.0"]
    assert "60 mm has fallen so far" in service.alerts("heavy-rain")[0]["headline"]

    removed = service.report(date="2022-06-17", rain_so_far_mm=None)["forecast"]
    assert (removed["days"], removed["totals"]) == (before["days"], before["totals"])
