from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.models.forecaster import Forecaster
from app.science.features import feature_names, features
from app.science.lookahead import latest_rows
from app.science.network import Network
from app.science.normals import Normals
from app.science.raindays import Issue
from app.science.reader import observed_record
from app.science.readings import Readings
from app.science.screening import Verdicts, for_hindcast
from app.science.simulator import simulate
from app.science.stations import distances_km, offsets_km
from tests.helpers import REGISTER, STATIONS, station

ORIGIN = date(2022, 6, 16)
ORIGINS = np.array([ORIGIN], "M8[D]")
FIRST, LAST = ORIGIN - timedelta(45), ORIGIN + timedelta(12)
VARIABLES = ["rain_mm", "humidity_pct"]
TRIO = [
    station(id="here", latitude=24.0, longitude=90.0, rain_day_hour=6),
    station(id="north", latitude=25.0, longitude=90.0, rain_day_hour=6),
    station(id="south", latitude=23.0, longitude=90.0, rain_day_hour=6),
]


def at_here(rows, issue=Issue.MORNING, stations=TRIO):
    """Features by name, where the normal is 4 mm and 80%."""
    mean = np.broadcast_to(np.float32([2, 80]), (365, 3, 2))
    network = Network(stations, Normals(mean, mean * 0 + 2, mean, mean, mean), np.ones(3, bool))
    readings = Readings.from_rows([(s, ORIGIN - timedelta(ago), v, x) for s, ago, v, x in rows])
    record = observed_record(readings, VARIABLES, network.ids, FIRST, LAST)
    names = feature_names(VARIABLES)
    row = features(names, network, record, ORIGINS, np.array([0]), issue)[0, 0]
    return dict(zip(names, row, strict=True))


def test_known_answers():
    found = at_here(
        [
            ("here", 0, "rain_mm", 25),
            ("here", 1, "rain_mm", 0),
            ("here", 7, "rain_mm", 400),
            ("north", 0, "rain_mm", 100),
            ("south", 0, "rain_mm", 16),
        ]
    )
    assert found["rain_mm.own.d0"] == 3
    assert found["rain_mm.own.change"] == 5
    assert found["rain_mm.own.week"] == 0.5
    assert found["rain_mm.value"] == 25
    assert found["rain_mm.near.d0"] == pytest.approx(5)
    assert found["rain_mm.north.d0"] == pytest.approx(7.81, abs=0.01)
    assert found["rain_mm.local"] == pytest.approx(-2)


def test_a_missing_report_is_not_a_dry_one():
    found = at_here([("north", 0, "rain_mm", 100)])
    assert found["rain_mm.near.d0"] == pytest.approx(8)
    assert np.isnan(found["rain_mm.own.d0"])


def test_traces_are_dry_but_totals_and_unknown_amounts_are_missing():
    found = at_here(
        [
            ("here", 0, "trace", 1),
            ("here", 1, "rain_mm", 90),
            ("here", 1, "rain_days", 3),
            ("here", 2, "rained", 1),
        ]
    )
    assert found["rain_mm.value"] == 0
    assert np.isnan([found["rain_mm.own.d1"], found["rain_mm.own.d2"]]).all()


def test_rebasing_removes_most_of_a_sensors_bias():
    rows = [("here", ago, "humidity_pct", 85 + 4 * (ago == 0)) for ago in range(40)]
    found = at_here(rows, Issue.EVENING)
    assert found["humidity_pct.own.d0"] == 9
    assert found["humidity_pct_rebased.baseline"] == pytest.approx((28 * 5 + 4) / 35)
    assert found["humidity_pct_rebased.own.d0"] == pytest.approx(9 - 144 / 35)


def test_a_short_gap_is_filled_from_neighbours_and_the_stations_last_departure():
    def filled(last_seen):
        rows = [("north", 0, "humidity_pct", 86), ("here", last_seen, "humidity_pct", 76)]
        return at_here(rows, Issue.EVENING)["humidity_pct.filled"]

    assert filled(0) == -4
    assert filled(1) == pytest.approx(6 - 4 * 0.5 * 0.7)
    assert filled(3) == pytest.approx(6 - 4 * 0.5 * 0.7**3)
    assert np.isnan(filled(4))


def test_only_the_evening_knows_the_origins_weather():
    rows = [("here", 0, "humidity_pct", 85), ("here", 1, "humidity_pct", 78)]
    assert at_here(rows, Issue.MORNING)["humidity_pct.value"] == 78
    assert at_here(rows, Issue.EVENING)["humidity_pct.value"] == 85


def test_the_morning_knows_what_was_read_with_the_gauge():
    variables = ["rain_mm", "humidity_pct", "humidity_at_reading_pct"]
    mixed = [TRIO[0], TRIO[1].model_copy(update={"rain_day_hour": 9})]
    network = Network(mixed, None, np.ones(2, bool))
    record = observed_record(Readings.from_rows([]), variables, network.ids, ORIGIN, ORIGIN)
    rows = latest_rows(network, record, ORIGINS, network.calendar_of[0], Issue.MORNING)
    assert rows[:, 0].tolist() == [[0, -1], [-1, -1], [0, -1]]


def test_a_neighbour_that_reads_later_is_a_day_behind_in_the_morning():
    mixed = [TRIO[0], TRIO[1].model_copy(update={"rain_day_hour": 9}), TRIO[2]]
    rows = [("north", 0, "rain_mm", 100), ("north", 1, "rain_mm", 9)]
    assert at_here(rows, Issue.MORNING, mixed)["rain_mm.near.d0"] == pytest.approx(1)
    assert at_here(rows, Issue.EVENING, mixed)["rain_mm.near.d0"] == pytest.approx(8)


calendars = st.fixed_dictionaries(
    {
        "timezone": st.sampled_from(["Asia/Dhaka", "UTC", "Pacific/Kiritimati", "Etc/GMT+12"]),
        "rain_day_hour": st.integers(0, 23),
    }
)


@given(st.lists(calendars, min_size=6, max_size=6), st.sampled_from(Issue), st.integers(0, 999))
def test_nothing_after_the_issue_time_moves_a_forecast(bundle, mix, issue, seed):
    stations = [s.model_copy(update=c) for s, c in zip(STATIONS, mix, strict=False)]
    forecaster, random = Forecaster(bundle, stations), np.random.default_rng(seed)
    then, other = (
        observed_record(
            simulate(stations, FIRST, LAST, each),
            bundle.manifest.variables,
            forecaster.network.ids,
            FIRST,
            LAST,
        )
        for each in (seed, seed + 1)
    )
    for record in (then, other):
        record.values[random.random(record.values.shape) < random.choice([0, 0.5, 0.9])] = np.nan

    cutoff, days = stations[0].calendar.issue_time(ORIGIN, issue), then.days.tolist()
    rain = [[s.calendar.rain_day_end(day) > cutoff for s in stations] for day in days]
    weather = [[s.calendar.calendar_day_end(day) > cutoff for s in stations] for day in days]
    future = np.array([rain, weather, weather, weather])
    rewritten = replace(then, values=np.where(future, other.values, then.values))

    peers, here = forecaster.network.peers, np.array([0])
    before, after = (
        forecaster.forecast(for_hindcast(record, peers, Verdicts.none()), ORIGINS, here, issue)
        for record in (then, rewritten)
    )
    np.testing.assert_array_equal(before.rain.log_reach, after.rain.log_reach)
    np.testing.assert_equal(vars(before.coverage), vars(after.coverage))


def test_distances_and_directions():
    dhaka, sylhet = REGISTER.find("dhaka"), REGISTER.find("sylhet")
    assert distances_km([dhaka], [sylhet])[0, 0] == pytest.approx(196.3, abs=0.5)
    west, east = (station(latitude=0.0, longitude=x) for x in (179.5, -179.5))
    assert np.ravel(offsets_km([west], [east])) == pytest.approx([111.2, 0], abs=0.1)
