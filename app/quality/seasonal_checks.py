"""The checks that compare a value with its station's season, its own past and its peers."""

from collections.abc import Callable, Iterator
from datetime import date

import numpy as np
from numpy.typing import NDArray

from app.quality.flags import Finding, Flag, as_flags
from app.science.distribution import Distribution
from app.science.dry_months import false_zeros
from app.science.nearest import Values
from app.science.network import Network, Places
from app.science.peers import BORNE_OUT, DATING_MEMORY_DAYS
from app.science.raindays import YEAR_DAYS, Days, day_of_year
from app.science.reader import RecordReader
from app.science.record import Record
from app.science.repeats import COPY_DAYS, STUCK_DAYS, repeats
from app.science.routing import CLASS_EDGES_MM
from app.science.screening import WET_MM, withheld

RARE_RAIN_CHANCE = 2e-5
RARE_WEATHER_SD = 7.0
APART_WEATHER_SD = 6.0

# Single storms are local, so rain is doubted only if it is all of: this much, this rare for
# the season, and so many times every peer's.
APART_RAIN_MM = 100.0
APART_RAIN_CHANCE = 0.005
APART_RAIN_TIMES = 9.0

# Rarer rain is doubted at fewer times its peers', and while they have yet to report.
LONE_RAIN_CHANCE = 2e-4
LONE_RAIN_TIMES = 5.0

_SUNSHINE_SLACK_H = 1.5

# Gives the values that may vouch for another, on some rows and at some stations.
_Trusted = Callable[[slice, Places], Record]


def seasonal_flags(
    reader: RecordReader, network: Network, places: Places, first: date
) -> list[Flag]:
    """Return the flags of every seasonal check, from `first` on.

    The reader starts `repeats.MEMORY` before that. It holds rain alone, or starts with the
    variables of the network's normals.
    """
    own_reader, start = reader.at(places), (first - reader.grid.first).days
    own = own_reader.observed(rejected=True)
    lags = repeats(own)
    days = first, own.last
    # A rejected value is still checked, and vouches for no other.
    judged = own.between(*days)

    trusted, shift = _from_row(reader, start), (judged.rain >= WET_MM).astype(np.int8)
    if shift.any():
        begin = max(start - DATING_MEMORY_DAYS, 0)
        since = _from_row(reader, begin)
        dating = network.peers.misdating_at(lambda rows, at: since(rows, at).rain, places)
        shift *= dating[start - begin :]
    unread = false_zeros(own_reader, network, places)
    findings = (
        *_repeated(lags[:, start:]),
        *_sunshine(judged, network, places),
        *_rain(judged, trusted, network, places),
        *_weather(judged, trusted, network, places),
        *_misdated(shift),
        Finding("dry_month", 0, unread[start:], "a month of zeros in the rainy season"),
    )
    unused = withheld(own, lags, reader.verdicts)[:, start:]
    return as_flags(findings, own_reader.between(*days), unused)


def repeat_flags(reader: RecordReader, first: date) -> list[Flag]:
    """Make only the checks for stuck and copied values, which need no normals and no peers."""
    record, start = reader.observed(rejected=True), (first - reader.grid.first).days
    lags = repeats(record)
    unused = withheld(record, lags, reader.verdicts)[:, start:]
    return as_flags(_repeated(lags[:, start:]), reader.between(first, record.last), unused)


def _from_row(reader: RecordReader, start: int) -> _Trusted:
    """Return a way to read parts of the observed record, with its rows counted from `start`."""
    days = (reader.grid.last - reader.grid.first).days + 1 - start

    def observed(rows: slice, places: Places) -> Record:
        begin, end, _ = rows.indices(days)
        return reader.at(places, slice(start + begin, start + end)).observed()

    return observed


def _repeated(lags: NDArray[np.int16]) -> Iterator[Finding]:
    for layer, lag in enumerate(lags):

        def copied(row: int, column: int, lag: NDArray[np.int16] = lag) -> str:
            return f"the last {COPY_DAYS} days repeat those of {lag[row, column]} days before"

        yield Finding("stuck", layer, lag == 1, f"unchanged for {STUCK_DAYS} days or more")
        yield Finding("copied", layer, lag > 1, copied)


def _sunshine(record: Record, network: Network, places: Places) -> Iterator[Finding]:
    if "sunshine_h" in record.variables:
        layer = record.variables.index("sunshine_h")
        limit = _daylight_h(record.days, network.position[places, 0]) + _SUNSHINE_SLACK_H
        where = record.values[layer] > limit
        yield Finding("range", layer, where, "longer than the day's light")


def _daylight_h(days: Days, latitude: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the hours of daylight, as [day, station].

    See FAO Irrigation and Drainage Paper 56, equations 24, 25 and 34.
    """
    declination = 0.409 * np.sin(2 * np.pi * (day_of_year(days)[:, None] + 1) / YEAR_DAYS - 1.39)
    sunset = np.arccos(np.clip(-np.tan(np.radians(latitude)) * np.tan(declination), -1, 1))
    hours: NDArray[np.float64] = 24 / np.pi * sunset
    return hours


def _rain(record: Record, trusted: _Trusted, network: Network, places: Places) -> Iterator[Finding]:
    rain = record.rain
    low, _, high = network.peers.spread(lambda rows, at: trusted(rows, at).rain, places)
    row, column = lone = np.nonzero((rain >= WET_MM) & ~(high >= BORNE_OUT * rain))
    steps = network.normals.steps[day_of_year(record.days[row]), places[column]]
    usual = Distribution.from_steps(steps.astype(np.float64))
    rare, seldom, unusual = past = np.zeros((3, *rain.shape), bool)
    levels = [1 - chance for chance in (RARE_RAIN_CHANCE, LONE_RAIN_CHANCE, APART_RAIN_CHANCE)]
    past[:, row, column] = rain[lone] > usual.quantiles(levels).T
    yield Finding("range", 0, rare, "far above this station's usual for the season")
    heavy = rain >= APART_RAIN_MM
    above = unusual & (rain > APART_RAIN_TIMES * high) | seldom & (rain > LONE_RAIN_TIMES * high)
    yield Finding("neighbours", 0, heavy & above, "far above every neighbour's")
    alone = heavy & seldom & np.isnan(high)
    yield Finding("range", 0, alone, "rare for the season, with no neighbours to bear it out")
    below = (rain < WET_MM) & (low >= CLASS_EDGES_MM[-1])
    yield Finding("neighbours", 0, below, "dry, while every neighbour had heavy rain")


def _weather(
    record: Record, trusted: _Trusted, network: Network, places: Places
) -> Iterator[Finding]:
    def sigmas(part: Record, at: Places, layer: int) -> Values:
        season, normals = day_of_year(part.days)[:, None], network.normals
        mean, spread = normals.mean[season, at, layer], normals.spread[season, at, layer]
        found: Values = (part.values[layer].astype(np.float64) - mean) / np.maximum(spread, 1e-6)
        return found

    for layer in range(1, min(len(record.variables), len(network.normals.mean[0, 0]))):
        if np.isnan(own := sigmas(record, places, layer)).all():
            continue

        def of_others(rows: slice, others: Places, layer: int = layer) -> Values:
            return sigmas(trusted(rows, others), others, layer)

        theirs = network.peers.spread(of_others, places)[1]
        rare = (np.abs(own) > RARE_WEATHER_SD) & ~(theirs * own >= BORNE_OUT * own**2)
        yield Finding("range", layer, rare, "far from this station's usual for the season")
        apart = (np.abs(own - theirs) > APART_WEATHER_SD) & (np.abs(own) > np.abs(theirs))
        yield Finding("neighbours", layer, apart, "far from its neighbours'")


def _misdated(shift: NDArray[np.int8]) -> Iterator[Finding]:
    fits = "this gauge's recent rain fits its neighbours' of the day"
    yield Finding("dated_early", 0, shift < 0, f"{fits} after")
    yield Finding("dated_late", 0, shift > 0, f"{fits} before")
