"""Loggers' rows add up to rain days, which end at 06:00 at Haor. All values are made up."""

from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

HAOR = {"station": "haor"}


def logged(values, start="2024-06-01 07:00", minutes=60, header="DateTime,rain_mm"):
    first, step = datetime.fromisoformat(start), timedelta(minutes=minutes)
    rows = (
        f"{first + n * step:%Y-%m-%d %H:%M},{v}\n" for n, v in enumerate(values) if v is not None
    )
    return header + "\n" + "".join(rows)


def days(files, *contents, **options):
    """Totals and floors, by the day of the month."""
    return [
        {
            int(key[-2:]): mm
            for key, mm in files.values(*contents, field=field, **HAOR | options).items()
        }
        for field in ("rain_mm", "rain_so_far_mm")
    ]


HOURS = [0] * 22 + [5, 7, 20] + [0] * 23 + [3]


def test_a_day_is_the_hours_that_end_in_it(files):
    assert days(files, logged(HOURS), logger="amounts") == [{2: 12, 3: 20}, {4: 3}]
    by_start = logged(HOURS, "2024-06-01 06:00")
    assert days(files, by_start, logger="amounts", dated_by="start") == [{2: 12, 3: 20}, {4: 3}]


@pytest.mark.parametrize(
    ("header", "options"), [("Time (UTC),rain_mm", {}), ("time,rain_mm", {"times_in": "UTC"})]
)
def test_a_logger_may_keep_another_time(files, header, options):
    content = logged(HOURS, "2024-06-01 01:00", header=header)
    assert days(files, content, logger="amounts", **options)[0] == {2: 12, 3: 20}


@pytest.mark.parametrize("gap", [None, "NA", "-9", "oops"])
def test_a_day_with_a_gap_has_only_a_floor(files, gap):
    content = logged([*HOURS[:30], gap, *HOURS[31:48]])
    assert days(files, content, logger="amounts") == [{2: 12}, {3: 20}]


def test_files_that_split_a_day_are_added_up_together(files):
    halves = logged(HOURS[:17]), logged(HOURS[17:48], "2024-06-02 00:00")
    assert days(files, *halves, logger="amounts") == [{2: 12, 3: 20}, {}]


def test_tips_are_a_floor_unless_the_logger_ran_throughout(files):
    times = ["01,14:00", "01,14:00", "01,14:07", "02,05:59", "04,09:30"]
    content = "Date,Time,Rain (in)\n" + "".join(f"2024-06-{time},0.01\n" for time in times)
    assert days(files, content) == [{}, {2: 1.02, 5: 0.25}]
    assert days(files, content, unbroken=True) == [{2: 1.02, 3: 0, 4: 0, 5: 0.25}, {}]


def test_a_running_total_survives_resets_jitter_and_dropouts(files):
    levels = [100] * 5 + [99.8, 100, 0, 104] + [110] * 16 + [112, 1.5] + [None] * 6 + [4] * 16
    content = logged(levels, "2024-06-01 06:00")
    assert days(files, content, logger="running") == [{2: 10, 3: 6}, {}]


def test_rain_that_a_running_total_cannot_place_leaves_both_days_without_a_total(files):
    levels = [0] * 5 + [2] * 10 + [None] * 20 + [50] * 14
    assert days(files, logged(levels, "2024-06-01 06:00"), logger="running") == [{}, {2: 2}]


@pytest.mark.parametrize(
    ("values", "likeliest"),
    [([0] * 9 + [14] * 5 + [0] * 9, "amounts"), ([0, 0, 2, 5, 5, 9] + [9] * 20, "running")],
)
def test_where_the_kind_is_in_doubt_it_is_asked_for(files, values, likeliest):
    assert files.advice(logged(values), **HAOR) == {"logger": likeliest}


def test_showers_at_all_hours_can_only_be_amounts(files):
    assert days(files, logged([0, 4, 0, 0, 2, 0, 1, 0] * 3)) == [{2: 21}, {}]


def test_a_day_on_which_clocks_go_back_has_25_hours(files):
    rows = logged([1] * 24, "2023-11-04 09:00").splitlines()
    content = "\n".join([*rows[:18], *rows[17:]]) + "\n"
    assert days(files, content, station="lakeside", logger="amounts") == [{5: 25}, {}]
    standard = logged([1] * 48, "2024-03-09 09:00")
    assert files.advice(standard, station="lakeside", logger="amounts") == {"times_in": "UTC-0500"}


@settings(max_examples=25)
@given(st.lists(st.integers(0, 40), min_size=24, max_size=80), st.sampled_from([10, 60, 180]))
def test_the_three_kinds_agree_on_the_same_rain(files, tips, minutes):
    start = f"2024-06-01 {6 + minutes // 60:02}:{minutes % 60:02}"
    amounts = days(files, logged([n / 5 for n in tips], start, minutes), logger="amounts")
    levels = [sum(tips[:n]) / 5 for n in range(len(tips) + 1)]
    assert days(files, logged(levels, "2024-06-01 06:00", minutes), logger="running") == amounts
    assert sum(mm for each in amounts for mm in each.values()) == pytest.approx(sum(tips) / 5)
    header, *rows = logged([0.2] * len(tips), start, minutes).splitlines(keepends=True)
    tipped = header + "".join(row * count for row, count in zip(rows, tips, strict=True))
    wet = {day: mm for each in amounts for day, mm in each.items() if mm}
    assert not wet or days(files, tipped, logger="tips")[1] == wet
