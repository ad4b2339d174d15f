"""What GRIB and NetCDF share: finding stations on a grid, and undoing running totals."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from app.errors import InvalidError
from app.guidance.files.given import MAX_MEMBERS, ROUNDING_MM, UNSTATED_S, Given, checked, spelled
from app.science.distribution import Floats
from app.science.runs import Periods
from app.science.stations import Station, on_the_globe, positions

MM_PER_UNIT = {"m": 1000, "mm": 1, "kg m**-2": 1, "kg m-2": 1, "kg/m^2": 1, "kg/m2": 1}

Span = tuple[int, int]  # in Unix seconds


class Field(NamedTuple):
    """One member's rain over one span, at every station."""

    model: str
    run_s: int
    member: int
    span: Span
    rain_mm: Floats  # NaN off the grid


class Nearest(NamedTuple):
    """Each station's nearest point of a grid."""

    points: NDArray[np.int64]
    on_grid: NDArray[np.bool_]

    @classmethod
    def of(cls, latitudes: Floats, longitudes: Floats, stations: Sequence[Station]) -> Self:
        grid = on_the_globe(latitudes.ravel(), longitudes.ravel())
        tree = KDTree(grid, balanced_tree=False)
        apart, points = tree.query(on_the_globe(*positions(stations).T))
        # The third nearest point to one on the grid's edge is a step away along its other axis.
        steps = tree.query(grid[points], k=[min(4, len(grid))])[0][:, 0]
        return cls(points, apart <= 0.75 * steps + 1e-4)

    def take(self, values: Floats) -> Floats:
        return np.where(self.on_grid, values.ravel()[self.points], np.nan)


def in_mm(unit: str) -> float:
    if unit.strip() not in MM_PER_UNIT:
        raise InvalidError(f"its rain is in {unit[:40]!r}, and not in m, mm or kg m-2")
    return MM_PER_UNIT[unit.strip()]


def gathered(fields: Iterable[Field], stations: Sequence[Station], now: datetime) -> Given:
    """Turn the fields of any number of files into periods."""
    runs: dict[tuple[str, int], dict[int, dict[Span, Floats]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    for model, run_s, member, span, rain_mm in fields:
        # GFS gives its first bucket twice, and one run may come on several grids.
        known = runs[model, run_s][member].get(span, rain_mm)
        if (np.abs(known - rain_mm) > ROUNDING_MM).any():
            raise InvalidError(
                f"the run of {spelled(run_s)} has two amounts for the time to {spelled(span[1])}"
            )
        runs[model, run_s][member][span] = np.where(np.isnan(known), rain_mm, known)
    ids, by_model = np.array([station.id for station in stations], object), defaultdict(list)
    for (model, run_s), members in runs.items():
        if len(members) > MAX_MEMBERS:
            raise InvalidError(f"the run of {spelled(run_s)} has over {MAX_MEMBERS} members")
        by_member = [_own_amounts(members[number]) for number in sorted(members)]
        for span in sorted({span for amounts in by_member for span in amounts}):
            rain_mm = np.column_stack(
                [each.get(span, np.full(len(ids), np.nan)) for each in by_member]
            )
            run, unstated, start, end = (np.full(len(ids), s) for s in (run_s, UNSTATED_S, *span))
            by_model[model].append(
                Periods(ids, run, unstated, start, end, rain_mm.astype(np.float32))
            )
    given = Given(from_grids=True)
    for model, parts in by_model.items():
        given.runs[model] = checked(Periods.join(parts), now)
    covered = {id_ for periods in given.runs.values() for id_ in periods.station.tolist()}
    if by_model and not covered:
        raise InvalidError(f"every station is off its grid, such as {ids[0]}")
    if off := sorted(set(ids.tolist()) - covered) if by_model else []:
        given.remarks.append(
            f"Left out, being off the grid: {len(off)} stations, such as {', '.join(off[:10])}"
        )
    return given


def _own_amounts(totals: Mapping[Span, Floats]) -> dict[Span, Floats]:
    """Return the amounts between the times that overlapping spans start and end at.

    Spans that share a time give the rain since a common start, so 0-18 h less 0-6 h and 12-18 h is
    6-12 h. Short ones go first, since their rounding is the least.
    """
    since: dict[int, dict[int, Floats]] = {}  # by time: the rain by each time that is linked to it
    for (start_s, end_s), rain_mm in sorted(
        totals.items(), key=lambda each: each[0][1] - each[0][0]
    ):
        before, after = (since.setdefault(t, {t: 0 * rain_mm}) for t in (start_s, end_s))
        if before is not after:
            lift = before[start_s] + rain_mm - after[end_s]
            for time_s, so_far in after.items():
                before[time_s], since[time_s] = so_far + lift, before
    return {
        (start_s, end_s): totals.get((start_s, end_s), linked[end_s] - linked[start_s])
        for linked in {id(each): each for each in since.values()}.values()
        for start_s, end_s in pairwise(sorted(linked))
    }
