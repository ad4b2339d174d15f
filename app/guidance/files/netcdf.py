"""Rain from NetCDF, summed from the run's start: ECMWF's, and WRF's as BMD writes it."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from app.errors import InvalidError
from app.guidance.files.grids import Field, Nearest, in_mm
from app.science.distribution import Floats
from app.science.stations import Station

# The variables that add up to all of the rain, and the model that writes them.
_PARTS = {("tp",): "ecmwf-ifs", ("lsp", "cp"): "ecmwf-ifs", ("rainc", "rainnc"): "wrf"}
_MEMBERS = ("number", "member", "realization", "ens")
_FILLS = (-9999, 1e29)  # and beyond, as some files do not declare theirs


def read(path: Path, stations: Sequence[Station], model: str | None) -> Iterator[Field]:
    try:
        # From a path, the library reads what a classic file lacks as zeros, which would be no rain.
        with netCDF4.Dataset("runs", memory=np.memmap(path, mode="r").data) as file:
            yield from _fields(
                {name.lower(): v for name, v in file.variables.items()}, stations, model
            )
    except (OSError, RuntimeError, ValueError, AttributeError) as error:
        raise InvalidError(f"the NetCDF file is cut short or damaged: {error}") from error


def _fields(
    variables: dict[str, Any], stations: Sequence[Station], model: str | None
) -> Iterator[Field]:
    def named(*names: str) -> Any:
        if not (found := [variables[name] for name in names if name in variables]):
            raise InvalidError(f"it has no variable {' or '.join(names)}")
        return found[0]

    if not (names := next((names for names in _PARTS if {*names} <= variables.keys()), None)):
        raise InvalidError("it has no rain: tp, or lsp and cp, or rainc and rainnc")
    latitude, longitude, time = (
        named("lat", "latitude"),
        named("lon", "longitude"),
        named("valid_time", "time"),
    )
    times_s = _times_s(time)
    # Where no variable gives the run's start, the first time is it.
    starts = [variables[n] for n in ("forecast_reference_time", "time") if n in variables]
    run_s = next((_times_s(v)[0] for v in starts if v.size == 1 and v is not time), times_s[0])
    places = (
        np.meshgrid(latitude[:], longitude[:], indexing="ij")
        if latitude.ndim == 1
        else (latitude[:], longitude[:])
    )
    nearest = Nearest.of(np.asarray(places[0]), np.asarray(places[1]), stations)
    axes = list(dict.fromkeys((*time.dimensions, *latitude.dimensions, *longitude.dimensions)))
    # [member, time, station]
    rain_mm = sum(
        _at_stations(variables[name], axes, nearest) * _scale(variables[name]) for name in names
    )
    for member, totals in enumerate(np.asarray(rain_mm)):
        if times_s[0] == run_s and (totals[0] > 1).any():
            raise InvalidError("its first time has rain, so it is no sum from the run's start")
        for end_s, so_far in zip(times_s, totals, strict=True):
            if end_s > run_s:
                yield Field(model or _PARTS[names], run_s, member, (run_s, end_s), so_far)


def _times_s(variable: Any) -> list[int]:
    """Decode times by their own calendar: "hours since 1-1-1" is two days off in Python's."""
    # The library wants a year of four digits.
    units = re.sub(r"since (\d{1,3})-", lambda year: f"since {year[1]:0>4}-", variable.units)
    moments = netCDF4.num2date(
        np.ravel(variable[:]), units, getattr(variable, "calendar", "standard")
    )
    exact = (
        datetime.fromisoformat(f"{each.isoformat()}Z").timestamp() for each in np.asarray(moments)
    )
    return [60 * round(time_s / 60) for time_s in exact]


def _scale(variable: Any) -> float:
    """BMD's unit stands only in the long name, as in "accumulated cumulus precipitation (mm)"."""
    in_name = re.search(r"[(\[]([^()\[\]]+)[)\]]\s*$", getattr(variable, "long_name", ""))
    if not (unit := getattr(variable, "units", "") or (in_name and in_name[1])):
        raise InvalidError(f"{variable.name} does not say its unit")
    return in_mm(unit)


def _at_stations(variable: Any, axes: Sequence[str], nearest: Nearest) -> Floats:
    """Read a variable as [member, time, station]. `axes` are those of its time and its grid."""
    sizes = dict(zip(variable.dimensions, variable.shape, strict=True))
    members = next((name for name in sizes if name.lower() in _MEMBERS), None)
    if (
        len(axes) != 3
        or any(sizes.get(name, 1) > 1 for name in sizes.keys() - {*axes, members})
        or {*axes} - sizes.keys()
    ):
        raise InvalidError(
            f"{variable.name} is on {', '.join(sizes)}, and not on time, latitude and longitude"
        )
    found = np.zeros((sizes.get(members, 1), sizes[axes[0]], len(nearest.points)))
    for member, step in np.ndindex(found.shape[:2]):  # a field at a time, to bound memory
        at = {members: member, axes[0]: step, axes[1]: slice(None), axes[2]: slice(None)}
        values = np.ma.filled(
            variable[tuple(at.get(name, 0) for name in sizes)].astype(float), np.nan
        )
        turned = list(sizes).index(axes[1]) > list(sizes).index(axes[2])
        found[member, step] = nearest.take(values.T if turned else values)
    found[(found <= _FILLS[0]) | (found >= _FILLS[1])] = np.nan
    return found
