"""The quality checks, on simulated years with faults put in."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.quality.flags import spells
from app.science.month_sums import usual_figures
from app.science.network import Network
from app.science.peers import Peers
from app.science.reader import observed_record
from app.science.readings import Readings
from app.science.repeats import MEMORY, repeats
from app.science.screening import Verdicts, faults_in_hindsight, for_hindcast, withheld
from app.science.simulator import simulate
from tests.helpers import STATIONS, flags_of
from training.climatology import estimate_normals

FIRST, LAST = date(2019, 1, 1), date(2022, 12, 31)
VARIABLES = ["rain_mm", "temp_mean_c", "humidity_pct", "sunshine_h"]
IDS = [station.id for station in STATIONS]
DHAKA = IDS.index("dhaka")
SOUND = observed_record(simulate(STATIONS, FIRST, LAST, seed=5), VARIABLES, IDS, FIRST, LAST)
DAILY = estimate_normals(SOUND, STATIONS)
MID_MONTHS = usual_figures(DAILY, whole_mm=True)[15::30]
NETWORK = Network.covering(STATIONS, STATIONS, replace(DAILY, months=MID_MONTHS))


def row(day):
    return (date.fromisoformat(day) - FIRST).days


JULY = row("2021-07-15")


@pytest.fixture
def record():
    return replace(SOUND, values=SOUND.values.copy())


def flagged(record):
    return flags_of(record, NETWORK)


def new_flags(record):
    return sorted(set(flagged(record)) - set(flagged(SOUND)))


def test_a_sound_record_raises_almost_nothing():
    # The simulator's sunshine ignores the length of the day.
    assert len([flag for flag in flagged(SOUND) if "light" not in flag.cause]) < 10
    assert not any(mask.any() for mask in faults_in_hindsight(SOUND, NETWORK.peers).values())


def test_a_stuck_sensor_is_flagged_from_its_seventh_day_and_trained_on_from_none(record):
    record.values[2, JULY : JULY + 10, DHAKA] = 61
    stuck = [flag for flag in new_flags(record) if flag.check == "stuck"]
    assert [flag.date.day for flag in stuck] == [21, 22, 23, 24]
    assert all(flag.withheld and flag.field == "humidity_pct" for flag in stuck)
    assert len(list(spells(stuck))) == 1
    assert faults_in_hindsight(record, NETWORK.peers)["stuck"].sum() == 9


def test_weeks_without_rain_or_sun_are_not_stuck(record):
    record.values[[0, 3], JULY : JULY + 40] = 0
    assert not repeats(record).any()


@pytest.mark.parametrize("lag", [31, 100, 365, 366])
@pytest.mark.parametrize("layer", [0, 1])
def test_a_copied_run_is_found_whatever_it_was_copied_from(record, lag, layer):
    days = np.arange(JULY, JULY + 30)
    record.values[layer, days, DHAKA] = SOUND.values[layer, days - lag, DHAKA]
    copied = [flag for flag in new_flags(record) if flag.check == "copied"]
    assert len(copied) >= 14
    assert all(f"{lag} days before" in flag.cause for flag in copied)
    assert all(flag.withheld == (layer > 0 or flag.value == 0) for flag in copied)
    left_out = faults_in_hindsight(record, NETWORK.peers)["copied"]
    assert left_out[layer, days, DHAKA].all()
    assert left_out.sum() < 40


@pytest.mark.parametrize(("days", "check"), [(-1, "dated_early"), (1, "dated_late")])
def test_a_misdated_gauge_is_found_and_its_neighbours_are_not_blamed(record, days, check):
    record.rain[:, DHAKA] = np.roll(SOUND.rain[:, DHAKA], days)
    dated = {(f.station, f.check) for f in flagged(record) if f.check.startswith("dated")}
    assert dated == {("dhaka", check)}
    left_out = faults_in_hindsight(record, NETWORK.peers)[check][0]
    assert record.rain[left_out].sum() > 0.95 * record.rain[:, DHAKA].sum()
    # A live service could have had the late rain, but not the early.
    replayed = for_hindcast(record, NETWORK.peers, Verdicts.none())
    assert np.isnan(replayed.rain).any(axis=0).tolist() == [days < 0 and i == "dhaka" for i in IDS]


def test_a_gauge_that_is_registered_as_reading_late_at_night_is_not_misdated(record):
    record.rain[:, DHAKA] = np.roll(SOUND.rain[:, DHAKA], -1)
    stations = [
        s.model_copy(update={"rain_day_hour": 23}) if s.id == "dhaka" else s for s in STATIONS
    ]
    assert not Peers(stations).misdating(record.rain).any()


@pytest.mark.parametrize(
    ("layer", "everyone", "own", "check"),
    [
        (0, 0, 150, "neighbours"),
        (0, 80, 0, "neighbours"),
        (0, 55, 1500, "range"),
        (0, 250, 590, None),
        (0, 0, 60, None),
        (1, 29, 0, "range"),
        (1, 18, 18, None),
        (3, 12, 16, "range"),
    ],
)
def test_a_lone_extreme_is_flagged_and_a_shared_one_passes(record, layer, everyone, own, check):
    record.values[layer, JULY] = everyone
    record.values[layer, JULY, DHAKA] = own
    found = [(flag.station, flag.check, flag.withheld) for flag in new_flags(record)]
    assert found == ([("dhaka", check, False)] if check else [])


def test_a_verdict_holds_for_the_value_that_was_judged(record):
    record.values[2, JULY : JULY + 7, DHAKA] = 61
    day, nothing = FIRST + timedelta(JULY + 6), Readings.from_rows([])

    def is_withheld(accepted):
        verdicts = Verdicts(Readings.from_rows([("dhaka", day, "humidity_pct", accepted)]), nothing)
        return withheld(record, repeats(record), verdicts)[2, JULY + 6, DHAKA]

    assert not is_withheld(61)
    assert is_withheld(62)


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(500, 1400))
def test_a_day_is_screened_alike_whatever_follows_it_or_lies_past_memory(seed, cut):
    random, values = np.random.default_rng(seed), SOUND.values.copy()
    values[0, :, 0] = np.roll(values[0, :, 0], -1)
    for place in range(1, len(IDS)):
        start, lag = cut - random.integers(40), random.choice([1, 20, 365, 366, 367])
        for day in range(start, start + 50):
            values[:, day, place] = values[:, day - lag, place]
    values[random.random(values.shape) < 0.01] = np.nan
    record, day = replace(SOUND, values=values), FIRST + timedelta(cut)
    whole, part = (
        for_hindcast(each, NETWORK.peers, Verdicts.none()).between(day, day).values
        for each in (record, record.between(day - MEMORY, day))
    )
    np.testing.assert_array_equal(whole, part)
    assert np.isnan(whole).sum() > np.isnan(values[:, cut]).sum()
