import warnings
from datetime import date, timedelta
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from standard_precip.spi import SPI

from app.jobs import normals
from app.science.gauges import ObservedMonths
from app.science.months import month_range
from app.science.reader import RecordReader
from app.science.readings import Readings
from app.science.record import Grid
from app.science.simulator import simulate
from app.science.spi import LIMIT
from app.science.variables import CODES
from tests.helpers import SUNAMGANJ, as_rows, month_of, ok, refused, station

MONTHS = "/stations/sylhet/months"
COUNTS = "days_observed", "dry_days", "rain_mm", "longest_dry_spell"


def observed(service, first, last=None, id_="sylhet"):
    query = {"from": first, "to": last or first}
    return ok(service.admin.get(f"/stations/{id_}/months", params=query))


def counts(service, month):
    (found,) = observed(service, month)["months"]
    return tuple(found[name] for name in COUNTS)


def two_months(changes):
    """A rainless April and May with these days changed; a pair is a total and its days."""
    days = {date(2021, 4, 1) + timedelta(n): 0.0 for n in range(61)}
    days |= {date(2021, *day): value for day, value in changes.items()}
    rows = []
    for day, value in days.items():
        amount, span = value if isinstance(value, tuple) else (value, None)
        rows += [("a", day, "rain_mm", amount), ("a", day, "rain_days", span)]
    grid = Grid.empty(["rain_mm"], ["a"], min(days), max(days)).updated(Readings.from_rows(rows))
    gauges = RecordReader(grid).gauges()
    months = ObservedMonths.of(gauges, month_range(min(days), max(days)))
    table = np.hstack([months.days, months.dry_days, months.rain_mm, months.longest_dry_spell])
    return [tuple(None if np.isnan(cell) else cell for cell in row) for row in table]


def test_two_millimetres_is_wet_a_trace_is_dry_and_february_has_its_leap_day(service):
    edge = {3: {"rain_mm": 2.0}, 4: {"rain_mm": 1.9}, 10: {"trace": True}, 20: {"rain_mm": 40.1}}
    service.post(month_of("2020-02", edge)[:28] + month_of("2021-02", edge))
    assert counts(service, "2021-02") == (28, 26, 44.0, 16)
    assert counts(service, "2020-02") == (28, None, None, None)
    service.report(date="2020-02-29", rain_mm=0)
    assert counts(service, "2020-02") == (29, 27, 44.0, 16)


def test_a_month_with_any_day_unknown_is_incomplete_and_never_dry(service):
    service.post(
        month_of("2021-01", {9: {"rained": True}}) + month_of("2021-03", {9: {"rain_mm": 550}})
    )
    assert counts(service, "2021-01") == (30, None, None, None)
    assert counts(service, "2021-02") == (0, None, None, None)
    assert counts(service, "2021-03") == (31, 30, 550, 22)
    verdict = {"date": "2021-03-09", "field": "rain_mm", "verdict": "rejected"}
    ok(service.admin.post("/stations/sylhet/verdicts", json=verdict))
    assert counts(service, "2021-03") == (30, None, None, None)
    service.report(date="2021-03-09", rain_mm=55)
    assert counts(service, "2021-03") == (31, 30, 55, 22)


DRY_APRIL = 30, 30, 0, 30


def dry_may(days_in_april):
    return 31, 31, 0, 31 + days_in_april


@pytest.mark.parametrize(
    ("changes", "april", "may"),
    [
        # The month's rain is known, but not which of the total's days were wet.
        ({(4, 9): None, (4, 10): (30, 2)}, (30, None, 30, None), dry_may(20)),
        # Too little for any of them to have been.
        ({(4, 9): None, (4, 10): (1.5, 2)}, (30, 30, 1.5, 30), dry_may(30)),
        # A day's own reading is part of the total, and is not counted twice.
        ({(4, 8): 4, (4, 9): None, (4, 10): (30, 3)}, (30, None, 30, None), dry_may(20)),
        # It cannot be shared out between two months, unless there was none.
        ({(4, 30): None, (5, 1): (30, 2)}, (29, None, None, None), (30, None, None, None)),
        ({(4, 30): None, (5, 1): (0, 2)}, DRY_APRIL, dry_may(30)),
        # Totals that contradict a reading, or that may hold the same rain.
        ({(4, 9): 50, (4, 10): (30, 2)}, (28, None, None, None), dry_may(20)),
        ({(4, 9): (20, 2), (4, 10): (30, 2)}, (29, None, None, None), dry_may(20)),
    ],
)
def test_totals_over_several_days(changes, april, may):
    assert two_months(changes) == [april, may]


@given(st.lists(st.sampled_from([0, 0, 0.1, 1.9, 2, 2.1, 77.7]), min_size=30, max_size=30))
def test_counts_agree_with_counting_by_hand(rain):
    spells = [len(list(run)) for dry, run in groupby(mm < 2 for mm in rain) if dry]
    april, _ = two_months({(4, day): mm for day, mm in enumerate(rain, 1)})
    assert april == (30, sum(spells), round(sum(rain), 1), max(spells, default=0))


def test_spi_agrees_with_standard_precip(service):
    ok(service.admin.post("/stations", json=SUNAMGANJ))
    days = simulate([station()], date(1995, 1, 1), date(2021, 12, 31), seed=2)
    rain = days[(days.variable == CODES["rain_mm"]) & (days.day != np.datetime64("2005-07-04"))]
    service.report_all(rain)
    normals.fit_if_due(service.runtime)
    found = observed(service, "1995-01", "2021-12", "sunamganj")
    assert found["spi_reference"] == {"source": "record", "first": "1995-01", "last": "2021-12"}
    daily = pd.Series(rain.value, pd.DatetimeIndex(rain.day)).asfreq("D")
    totals = (
        daily.resample("MS")
        .agg(lambda mm: mm.sum(skipna=False))
        .rename_axis("month")
        .reset_index(name="mm")
    )
    assert (totals.mm == 0).sum() > 5
    for scale in (1, 3, 6, 12):
        with warnings.catch_warnings(action="ignore"):
            theirs = SPI().calculate(totals, "month", "mm", scale=scale, fit_type="mle", floc=0)
        ours = np.array([month[f"spi_{scale}"] for month in found["months"]], float)
        assert np.isnan(ours).sum() == 2 * scale - 1  # the record's start, and the missed day
        np.testing.assert_allclose(ours, theirs.iloc[:, -1].clip(-LIMIT, LIMIT), atol=0.02)


def test_a_short_record_takes_spi_from_the_bundle_or_has_none(service):
    ok(service.admin.post("/stations", json=SUNAMGANJ))
    for id_ in ("sylhet", "sunamganj"):
        service.post(month_of("2021-07", {1: {"rain_mm": 200}}), id_)
    trained, new = (observed(service, "2021-07", id_=id_) for id_ in ("sylhet", "sunamganj"))
    assert trained["spi_reference"] == {"source": "bundle", "first": "1961-01", "last": "2015-12"}
    assert trained["months"][0]["spi_1"] < -2  # about 770 mm is usual
    assert trained["months"][0]["spi_3"] is None
    assert (new["spi_reference"], new["months"][0]["spi_1"]) == (None, None)


def test_the_default_range_a_future_end_and_csv(service):
    assert [m["month"] for m in ok(service.admin.get(MONTHS))["months"]][::12] == [
        "2021-06",
        "2022-06",
    ]
    service.post(month_of("2022-05", {2: {"rain_mm": 7.5}}))
    may, june = as_rows(service.admin.get(f"{MONTHS}?from=2022-05&to=9999-12&format=csv"))
    assert [may[name] for name in COUNTS] == ["31", "30", "7.5", "29"]
    assert [june[name] for name in COUNTS] == ["0", "", "", ""]
    assert (may["station"], may["simulated"], may["spi_reference_source"]) == (
        "sylhet",
        "false",
        "bundle",
    )
    assert len(observed(service, "1800-01", "2022-06")["months"]) == 222 * 12 + 6


def test_a_bad_range_is_named(service):
    for path in (MONTHS, "/stations/sylhet/estimates/months"):
        refused(service.anyone.get(path), 401)
        for query, *words in [
            ("from=2021-13", "from", "2021-13"),
            ("to=2021-1", "to", "like 2023-01"),
            ("from=2021-01-01", "from", "2021-01-01"),
            ("from=", "from"),
            ("from=2021-06&to=2021-05", "2021-06 is after `to`, 2021-05"),
            ("from=2022-07", "2022-07 is in the future"),
            ("from=1799-12&to=1800-01", "1799-12 is before 1800-01"),
            ("format=xml", "format"),
        ]:
            refused(service.admin.get(f"{path}?{query}"), 422, *words)
    refused(service.admin.get(f"{path}?from=2020-06"), 422, "2020-06 to 2022-06 is 25 months")
    refused(service.admin.get("/stations/atlantis/months"), 404)
