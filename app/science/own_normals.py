"""How an added gauge's own record moves the normals that it has borrowed.

The moves are kept for the middle of each month, so that ten thousand gauges take little memory.
Each grows with the record behind it, from nothing to the whole difference.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from app.science.distribution import LADDER_MM, TOTALS_LADDER_MM, Distribution, Floats
from app.science.month_sums import FIGURES, day_figures
from app.science.months import YEAR_MONTHS
from app.science.moved_table import MovedTable
from app.science.normals import Normals
from app.science.raindays import YEAR_DAYS, Days, day_of_year
from app.science.totals import NORMALS_EVERY_DAYS, SPANS

# So many readings move a gauge's normals, and so many give it some beyond the model's reach.
LEAST_DAYS, ENOUGH_DAYS = 300, 1_500

# What was borrowed weighs as much as so many days of a season, which is about two years' worth.
_BORROWED_DAYS = 60
_BORROWED_TRIES = 4  # more, of each step up the ladder, which steadies the rare high ones
_SEASON_WIDTH_DAYS = 13.0

# By month: what is added to three of the tables, and the log of the factors for monthly figures.
MOVES = np.dtype(
    [
        ("root", "<f2", (YEAR_MONTHS, 1)),
        ("steps", "<f2", (YEAR_MONTHS, len(LADDER_MM))),
        ("totals", "<f2", (YEAR_MONTHS, len(SPANS) * len(TOTALS_LADDER_MM))),
        ("factors", "<f2", (YEAR_MONTHS, len(FIGURES))),
        ("days", "<i4"),  # of record
    ]
)

OwnNormals = Mapping[str, bytes]  # by station: a `MOVES`

_MIDDLES = (np.arange(YEAR_MONTHS) + 0.5) * YEAR_DAYS / YEAR_MONTHS


def fit_moves(days: Days, rain_mm: Floats, borrowed: Normals) -> bytes:
    """Fit one gauge's moves. `days` are unbroken, and `borrowed` are the normals of it alone."""
    season = day_of_year(days)
    apart = np.abs(_MIDDLES[:, None] - season)
    window = np.exp(-0.5 * (np.minimum(apart, YEAR_DAYS - apart) / _SEASON_WIDTH_DAYS) ** 2)
    middles, known = _MIDDLES.astype(np.int64), ~np.isnan(rain_mm)

    def steps(amounts: Floats, ladder_mm: Floats, usual: Floats) -> Floats:
        reached = amounts[:, None].round(3) >= np.append(0, ladder_mm)
        counts = window @ reached
        tried = Distribution.from_steps(usual).exceedance(ladder_mm) / expit(usual)
        prior = _BORROWED_TRIES + _BORROWED_DAYS * tried
        chance = (counts[:, 1:] + prior * expit(usual)) / (counts[:, :-1] + prior)
        return np.asarray(logit(chance) - usual)

    moves: Any = np.zeros((), MOVES)
    anomaly = np.nan_to_num(np.sqrt(rain_mm) - borrowed.mean[:][season, 0, 0])
    moves["root"] = (window @ anomaly / (window @ known + _BORROWED_DAYS))[:, None]
    daily = borrowed.steps[:][middles, 0].astype(np.float64)
    moves["steps"] = steps(rain_mm, LADDER_MM, daily)
    before, after = (day_figures(Distribution.from_steps(daily + by)) for by in (0, moves["steps"]))
    moves["factors"] = np.log(after / before)
    usual = borrowed.totals[:][middles // NORMALS_EVERY_DAYS, 0].astype(np.float64)
    ahead = np.lib.stride_tricks.sliding_window_view(
        np.append(rain_mm[1:], [np.nan] * SPANS[-1]), SPANS[-1]
    )
    moves["totals"] = np.hstack(
        [
            steps(ahead[:, :span].sum(axis=1), TOTALS_LADDER_MM, its)
            for span, its in zip(SPANS, np.split(usual, len(SPANS), axis=1), strict=True)
        ]
    )
    moves["days"] = known.sum()
    return bytes(moves.tobytes())


def days_behind(moves: bytes | None) -> int:
    return int(np.frombuffer(moves, MOVES)["days"][0]) if moves else 0


def with_moves(normals: Normals, by_station: Sequence[bytes | None]) -> Normals:
    """Return these stations' normals, with the moves of those that have any."""
    if not (places := [place for place, its in enumerate(by_station) if its]):
        return normals
    moves = np.frombuffer(b"".join([bytes(MOVES.itemsize), *filter(None, by_station)]), MOVES)
    gauge_of = np.zeros(len(by_station), np.int64)
    gauge_of[places] = np.arange(len(places)) + 1
    tables = {"mean": "root", "steps": "steps", "totals": "totals", "months": "factors"}
    moved = {
        name: MovedTable(getattr(normals, name), moves, gauge_of, field)
        for name, field in tables.items()
    }
    return replace(normals, **moved)
