"""Values that are possible, but hard to believe.

Flags are worked out from the record when asked for, so none is ever out of date.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.core.distribution import Distribution
from app.core.network import Network, Places
from app.core.normals import modelled_scale
from app.core.raindays import YEAR_DAYS, Days, day_of_year
from app.core.readings import Readings
from app.core.record import Record
from app.core.repeats import COPY_DAYS, STUCK_DAYS, repeats
from app.core.routing import CLASS_EDGES_MM
from app.core.screening import WET_MM, Mask, Verdict, Verdicts, withheld
from app.core.variables import CODES, RAIN, SO_FAR

Check = Literal["range", "stuck", "copied", "neighbours", "dated_early", "dated_late"]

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

# Peers bear out a rare value by reaching this share of it.
_BORNE_OUT = 1 / 3

_SUNSHINE_SLACK_H = 1.5


class Flag(NamedTuple):
    station: str
    field: str
    date: date
    value: float
    check: Check
    cause: str
    status: Literal["open"] | Verdict
    withheld: bool  # from forecasts


class _Finding(NamedTuple):
    check: Check
    layer: int
    where: Mask  # [day, place]
    cause: str | Callable[[int, int], str]


def find_flags(
    record: Record, network: Network, places: Places, first: date, verdicts: Verdicts
) -> list[Flag]:
    """From `first` on, at most one a value. `record` starts `repeats.MEMORY` before that.

    It holds rain alone, or starts with the variables of the network's normals.
    """
    own, start = record.at(places), (first - record.first).days
    lags = repeats(own)
    unused = withheld(own, lags, verdicts)[:, start:]
    accepted, rejected = (own.holds(judged)[:, start:] for judged in vars(verdicts).values())
    judged = record.between(first, record.last)
    days, values = judged.days, judged.values[..., places]
    shift = (values[0] >= WET_MM).astype(np.int8)
    if shift.any():
        shift *= network.peers.misdating(record.rain, places)[start:]

    flags: dict[tuple[int, int, int], Flag] = {}
    for check, layer, where, cause in (
        *_repeated(lags[:, start:]),
        *_sunshine(judged, network, places),
        *_rain(judged, network, places),
        *_weather(judged, network, places),
        *_misdated(shift),
    ):
        for row, column in np.argwhere(where).tolist():
            if (at := (layer, row, column)) not in flags:
                flags[at] = Flag(
                    own.station_ids[column],
                    record.variables[layer],
                    days[row].item(),
                    float(str(values[at])),  # by its shortest spelling, as float32 would add digits
                    check,
                    cause if isinstance(cause, str) else cause(row, column),
                    "accepted" if accepted[at] else "rejected" if rejected[at] else "open",
                    bool(unused[at]),
                )
    return sorted(flags.values())


def find_so_far_flags(
    record: Record,
    so_far: Readings,
    network: Network,
    places: Places,
    first: date,
    verdicts: Verdicts,
) -> list[Flag]:
    """Rain so far, on days without a total, is doubted where that total would be."""

    def as_rain(readings: Readings) -> Readings:
        chosen = readings[readings.variable == CODES[SO_FAR]]
        return replace(chosen, variable=np.full_like(chosen.variable, CODES[RAIN]))

    part = Record.from_readings(as_rain(so_far), [RAIN], network.ids, record.first, record.last)
    unfinished = np.isnan(record.rain) & (part.rain >= WET_MM)
    part.rain[~unfinished] = record.rain[~unfinished]
    judged = Verdicts(as_rain(verdicts.accepted), as_rain(verdicts.rejected))
    return [
        flag._replace(field=SO_FAR)
        for flag in find_flags(part, network, places, first, judged)
        if flag.check in ("range", "neighbours")
        and unfinished[(flag.date - record.first).days, network.places[flag.station]]
    ]


def spells(flags: Iterable[Flag]) -> Iterator[Sequence[Flag]]:
    """Flags in groups that have one fault behind them, so that a copied year is one line."""

    def fault(flag: Flag) -> tuple[str, ...]:
        return flag.station, flag.field, flag.check, flag.cause, flag.status

    for _, alike in groupby(sorted(flags, key=lambda flag: (fault(flag), flag.date)), fault):
        spell: list[Flag] = []
        for flag in alike:
            lone = flag.check in ("range", "neighbours")
            if spell and (lone or flag.date - spell[-1].date > timedelta(days=COPY_DAYS)):
                yield spell
                spell = []
            spell.append(flag)
        yield spell


def _repeated(lags: NDArray[np.int16]) -> Iterator[_Finding]:
    for layer, lag in enumerate(lags):

        def copied(row: int, column: int, lag: NDArray[np.int16] = lag) -> str:
            return f"the last {COPY_DAYS} days repeat those of {lag[row, column]} days before"

        yield _Finding("stuck", layer, lag == 1, f"unchanged for {STUCK_DAYS} days or more")
        yield _Finding("copied", layer, lag > 1, copied)


def _sunshine(record: Record, network: Network, places: Places) -> Iterator[_Finding]:
    if "sunshine_h" in record.variables:
        layer = record.variables.index("sunshine_h")
        limit = _daylight_h(record.days, network.position[places, 0]) + _SUNSHINE_SLACK_H
        where = record.values[layer][:, places] > limit
        yield _Finding("range", layer, where, "longer than the day's light")


def _daylight_h(days: Days, latitude: NDArray[np.float64]) -> NDArray[np.float64]:
    """FAO Irrigation and Drainage Paper 56, equations 24, 25 and 34."""
    declination = 0.409 * np.sin(2 * np.pi * (day_of_year(days)[:, None] + 1) / YEAR_DAYS - 1.39)
    sunset = np.arccos(np.clip(-np.tan(np.radians(latitude)) * np.tan(declination), -1, 1))
    hours: NDArray[np.float64] = 24 / np.pi * sunset
    return hours


def _rain(record: Record, network: Network, places: Places) -> Iterator[_Finding]:
    rain = record.rain[:, places]
    low, _, high = network.peers.spread(record.rain, places)
    row, column = lone = np.nonzero((rain >= WET_MM) & ~(high >= _BORNE_OUT * rain))
    steps = network.normals.steps[day_of_year(record.days[row]), places[column]]
    usual = Distribution.from_steps(steps.astype(np.float64))
    rare, seldom, unusual = past = np.zeros((3, *rain.shape), bool)
    levels = [1 - chance for chance in (RARE_RAIN_CHANCE, LONE_RAIN_CHANCE, APART_RAIN_CHANCE)]
    past[:, row, column] = rain[lone] > usual.quantiles(levels).T
    yield _Finding("range", 0, rare, "far above this station's usual for the season")
    heavy = rain >= APART_RAIN_MM
    above = unusual & (rain > APART_RAIN_TIMES * high) | seldom & (rain > LONE_RAIN_TIMES * high)
    yield _Finding("neighbours", 0, heavy & above, "far above every neighbour's")
    alone = heavy & seldom & np.isnan(high)
    yield _Finding("range", 0, alone, "rare for the season, with no neighbours to bear it out")
    below = (rain < WET_MM) & (low >= CLASS_EDGES_MM[-1])
    yield _Finding("neighbours", 0, below, "dry, while every neighbour had heavy rain")


def _weather(record: Record, network: Network, places: Places) -> Iterator[_Finding]:
    season, normals = day_of_year(record.days), network.normals
    mean, spread = normals.mean[season], normals.spread[season]
    for layer, values in enumerate(modelled_scale(record.values[: mean.shape[-1]])[1:], 1):
        sigmas = (values - mean[..., layer]) / np.maximum(spread[..., layer], 1e-6)
        own, theirs = sigmas[:, places], network.peers.spread(sigmas, places)[1]
        rare = (np.abs(own) > RARE_WEATHER_SD) & ~(theirs * own >= _BORNE_OUT * own**2)
        yield _Finding("range", layer, rare, "far from this station's usual for the season")
        apart = (np.abs(own - theirs) > APART_WEATHER_SD) & (np.abs(own) > np.abs(theirs))
        yield _Finding("neighbours", layer, apart, "far from its neighbours'")


def _misdated(shift: NDArray[np.int8]) -> Iterator[_Finding]:
    fits = "this gauge's recent rain fits its neighbours' of the day"
    yield _Finding("dated_early", 0, shift < 0, f"{fits} after")
    yield _Finding("dated_late", 0, shift > 0, f"{fits} before")
