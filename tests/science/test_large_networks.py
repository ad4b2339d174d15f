"""BMD's stations among many added gauges. All weather is simulated."""

import tracemalloc
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from app.models.fallback import find_coverage
from app.models.forecaster import Forecaster
from app.models.outlooks import outlook
from app.models.prediction import Prediction
from app.science.borrowing import Lenders
from app.science.features import features, report_weights
from app.science.gauges import Gauges
from app.science.lookahead import known_at
from app.science.nearest import reading
from app.science.peers import PEER_KM, PEERS, Peers
from app.science.raindays import Issue, day_range
from app.science.reader import Reports
from app.science.record import Record
from app.science.scores import DECILES, crps
from app.science.simulator import simulate
from app.science.sites import READ_IN_A_CELL
from app.science.stations import distances_km
from tests.helpers import STATIONS

ORIGIN = date(2022, 6, 16)
ORIGINS = np.array([ORIGIN], "M8[D]")
VARIABLES = ["rain_mm", "temp_mean_c", "humidity_pct", "sunshine_h"]
BMD = np.arange(len(STATIONS))


def with_gauges(count, *, hour=6, near=STATIONS):
    """BMD's stations, and then gauges that are scattered around those `near`."""
    added = []
    for number, (north, east) in enumerate(np.random.default_rng(0).normal(0, 0.25, (count, 2))):
        centre = near[number % len(near)]
        place = {"latitude": centre.latitude + north, "longitude": centre.longitude + east}
        added.append(centre.model_copy(update=place | {"id": f"g{number}", "rain_day_hour": hour}))
    return [*STATIONS, *added]


def weather(stations, first=ORIGIN - timedelta(61), last=ORIGIN, missing=0.0):
    readings = simulate(stations, first, last, seed=1)
    values = readings.value.reshape(len(stations), -1, len(VARIABLES)).T.astype(np.float32, "C")
    values[:, np.random.default_rng(2).random(values.shape[1:]) < missing] = np.nan
    return Record(first, VARIABLES, [station.id for station in stations], values)


def said(forecaster, record, targets):
    """Everything that is published, by target."""
    reports, later = Reports(record, Gauges.of_days(record)), timedelta(hours=4)
    made = Prediction(forecaster, reports, ORIGINS, targets, Issue.MORNING, later)
    months = outlook(forecaster.estimator, reports, ORIGIN, targets, Issue.MORNING, made.outcome)
    curves = [each.log_reach[0] for each in made.published]
    coverage = [each[0] for each in vars(made.outcome.coverage).values()]
    return [*curves, *coverage, months.sums.figures.swapaxes(0, 1)]


def assert_alike(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-9)


@pytest.fixture(scope="module")
def dense(bundle):
    stations = with_gauges(1_500)
    return Forecaster(bundle, stations), weather(stations, missing=0.1)


def test_ten_thousand_stations_take_little_memory(bundle):
    stations = with_gauges(10_000 - len(STATIONS))
    tracemalloc.start()
    try:
        record = weather(stations, missing=0.1)
        forecaster = Forecaster(bundle, stations)
        said(forecaster, record, np.arange(5_000, 5_020))
        forecaster.network.peers.spread(reading(record.rain), np.arange(200))
        assert len(forecaster.network.around(forecaster.network.ids)) == len(stations)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * len(stations) ** 2  # bytes; one float32 for each pair would be twice that


def test_gauges_that_have_not_reported_change_nothing(bundle, dense):
    forecaster, record = dense
    heard = np.array([*BMD, *range(len(BMD), len(record.station_ids), 9)])
    values = np.full_like(record.values, np.nan)
    values[..., heard] = record.values[..., heard]
    without = Forecaster(bundle, [forecaster.network.stations[place] for place in heard])
    assert_alike(
        said(forecaster, replace(record, values=values), heard),
        said(without, record.at(heard), without.network.everyone),
    )


def test_a_forecast_is_the_same_alone_and_in_a_batch(dense):
    together = said(*dense, np.arange(300))
    for place in (3, 40, 299):
        assert_alike(said(*dense, np.array([place])), [each[[place]] for each in together])


def test_added_gauges_share_the_weight_that_the_model_was_trained_on(bundle, dense):
    forecaster, names = dense[0], ["rain_mm.region.weight", "rain_mm.near.weight"]
    record = weather(forecaster.network.stations)
    alone, among = (
        features(names, each.network, values, ORIGINS, BMD, Issue.MORNING)[0]
        for each, values in ((Forecaster(bundle, STATIONS), record.at(BMD)), (forecaster, record))
    )
    assert (among != alone).all()
    assert np.abs(among - alone).max() < 0.5  # the rest of a station's own site adds a little


@pytest.fixture(scope="module")
def two_years():
    return weather(with_gauges(700), date(2012, 11, 1), date(2015, 1, 1))


@pytest.mark.parametrize(
    ("added", "hour", "least_gain"),
    [
        (slice(None), 6, 0.001),
        (slice(None), 9, -0.001),  # a day behind at the issue's time
        (slice(9, None, len(BMD)), 6, -0.001),  # one cluster
    ],
)
def test_added_gauges_take_no_skill_from_the_stations_already_there(
    bundle, two_years, added, hour, least_gain
):
    stations, origins = with_gauges(700, hour=hour), day_range(date(2013, 1, 1), date(2014, 12, 30))
    truth = two_years.rain[two_years.rows(origins) + 1][:, BMD]

    def error(places):
        forecaster = Forecaster(bundle, [stations[place] for place in places])
        record = two_years.at(places)
        deciles = [
            forecaster.forecast(record, days, BMD, Issue.MORNING).rain.quantiles(DECILES)[:, :, 0]
            for days in np.array_split(origins[::2], 12)
        ]
        return crps(truth[::2], np.concatenate(deciles)).sum()

    gauges = np.arange(len(BMD), len(stations))[added]
    assert 1 - error(np.append(BMD, gauges)) / error(BMD) > least_gain


def test_an_added_gauge_that_is_a_day_behind_keeps_its_dates(bundle):
    stations = with_gauges(1, hour=9)
    record = weather(stations)
    record.values[..., BMD] = np.nan
    record.rain[-2:, -1] = 100, 400
    names = ["wet.near.d0", "wet.near.d1"]
    network = Forecaster(bundle, stations).network
    row = features(names, network, record, ORIGINS, BMD[:1], Issue.MORNING)[0, 0]
    np.testing.assert_equal(row, [np.nan, 1])


def test_a_report_moves_only_the_forecasts_around_it(bundle):
    stations = with_gauges(60)
    forecaster, record = Forecaster(bundle, stations), weather(stations, missing=0.6)
    network = forecaster.network
    before = said(forecaster, record, network.everyone)
    edge = np.argsort(network.position[:, 0])[[0, 1, 2, -3, -2, -1]]
    for place in edge.tolist():
        changed = replace(record, values=record.values.copy())
        changed.rain[-3:, place] = 150
        after = said(forecaster, changed, network.everyone)
        far = ~np.isin(network.ids, network.around([network.ids[place]]))
        assert far.any()
        assert_alike([each[far] for each in before], [each[far] for each in after])
        assert not np.allclose(before[0][~far], after[0][~far])


def test_every_report_is_counted_and_only_a_few_of_each_cell_are_read(dense):
    network, record = dense[0].network, dense[1]
    dhaka = np.array([network.places["dhaka"]])
    reported = ~np.isnan(record.rain[-1])
    coverage = find_coverage(network, record, ORIGINS, dhaka, Issue.MORNING)
    assert coverage.reported.item() == reported.sum()
    read = report_weights(network, record.rain[-1:], dhaka.item()) > 0
    assert 4 * len(BMD) < read.sum() <= (1 + 8 * READ_IN_A_CELL) * len(BMD) < reported.sum()


def test_a_lone_report_in_a_crowded_cell_is_read(bundle):
    network = Forecaster(bundle, with_gauges(400, near=STATIONS[:1])).network
    lone = np.eye(len(network.ids), dtype=bool)
    np.testing.assert_array_equal(network.sites.chosen(lone), lone)


@pytest.mark.parametrize("missing", [0.1, 0.97])
def test_peers_are_the_nearest_that_reported(missing):
    stations, random = with_gauges(600), np.random.default_rng(3)
    values = random.random((6, len(stations)))
    values[random.random(values.shape) < missing] = values[2] = np.nan
    km, places = distances_km(stations, stations), np.arange(0, len(stations), 3)
    found = Peers(stations).values(reading(values), places)
    for column, place in enumerate(places):
        near = [other for other in np.argsort(km[place])[1:] if km[place, other] <= PEER_KM]
        for day, theirs in enumerate(values[:, near]):
            expected = [*theirs[~np.isnan(theirs)], *[np.nan] * PEERS][:PEERS]
            np.testing.assert_equal(found[day, column], expected)


SCATTERED = np.arange(0, 300, 5), np.arange(60)


@pytest.mark.parametrize(
    "key",
    [
        np.s_[:],
        np.s_[7, 50],
        np.s_[[1, 2]],
        np.s_[[1, 2], 50],
        np.s_[:, [3, 50]],
        np.s_[[1, 2], :, 0],
        np.s_[..., 1:3],
        np.s_[np.array([[1], [9]]), np.array([50, 3, 50]), 2],
        np.s_[np.array([[1, 2, 3]]), np.array([[50], [3]])],
        SCATTERED,
        (SCATTERED[0][:0], SCATTERED[1][:0]),
    ],
)
def test_borrowed_normals_are_indexed_like_an_array(bundle, key):
    stations, trained = with_gauges(40), bundle.manifest.stations
    km = distances_km(stations, trained)
    weights = (km <= 200) / (km**2 + 1)
    weights[BMD] = km[BMD] < 1
    whole = weights / weights.sum(axis=1, keepdims=True) @ bundle.normals.steps
    borrowed = bundle.normals.blend(Lenders.of(stations, trained)).steps[key]
    np.testing.assert_allclose(borrowed, whole[key].astype(np.float32), atol=1e-5, strict=True)


def test_the_record_is_copied_only_to_hide_what_had_not_ended(dense):
    network, record = dense[0].network, dense[1]
    assert known_at(network, record, ORIGIN, 0, Issue.EVENING) is record
    known = known_at(network, record, ORIGIN, 0, Issue.MORNING, ORIGIN - timedelta(4))
    expected = record.values[:, -5:].copy()
    expected[1:, -1] = np.nan
    np.testing.assert_array_equal(known.values, expected)
    assert np.isfinite(record.values[1:, -1]).any()


def test_a_large_simulated_network_shares_its_weather_over_short_distances(two_years):
    stations = with_gauges(700)
    humidity = np.diff(two_years.values[2], axis=0)
    alike, km = np.corrcoef(humidity.T), distances_km(stations, stations)
    assert alike[(km > 0) & (km < 20)].mean() > 0.2 > abs(alike[km > 450].mean())
