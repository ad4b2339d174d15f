"""Finding the registered station of each row, by its names and its position."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidError
from app.imports.readers.numbers import parse_degrees
from app.imports.readers.options import OptionNeededError
from app.imports.readers.table import Column
from app.science.screening import Mask
from app.science.stations import Register, Station, name_key, offsets_between, positions

# A model's grid cell, or a list's rounded position, lies within this of its station.
NEAR_KM = 30

# Ids that hold a WMO number: WIGOS's, GHCN's and GSOD's, whose leading zero a spreadsheet drops.
_WITH_WMO = re.compile(r"0-2000\d-0-(\d{5})|[A-Z]{2}M000(\d{5})|(\d{4,5})0\d{5}", re.IGNORECASE)


class Matched(NamedTuple):
    ids: list[str]  # "" where there is no station
    causes: list[str]  # for each of those
    codes: NDArray[np.int32]  # each row's place in both


def match_stations(
    column: Column | None, given: Station | None, register: Register, dated: Mask
) -> Matched:
    """`given` stands for rows that name no station, and for a file's one unknown station."""
    if column is None:
        if given is None:
            raise OptionNeededError("no station column; name the station with --station", {})
        return Matched([given.id], [""], np.zeros(len(dated), np.int32))
    found = [_find(_names(text), register) for text in column.texts]
    used = np.flatnonzero(np.bincount(column.codes[dated], minlength=len(found))).tolist()
    lone = len({column.texts[code].partition("\n")[0] for code in used} - {""}) == 1
    for code, text in enumerate(column.texts):
        if given and isinstance(found[code], str) and (lone or not text.strip()):
            found[code] = given
    _refuse_shared_names(found, column.texts, register)
    ids = ["" if isinstance(each, str) else each.id for each in found]
    return Matched(ids, [each if isinstance(each, str) else "" for each in found], column.codes)


def without_far_rows(matched: Matched, stated: Column, register: Register) -> Matched:
    """Take the station from each row whose stated position is far from it."""
    places = Column("", [str(code) for code in range(len(matched.ids))], matched.codes)
    pairs, ids, causes = Column.joined([places, stated], "\n"), [], []
    for text in pairs.texts:
        code, *degrees = text.split("\n")
        id_, cause = matched.ids[int(code)], matched.causes[int(code)]
        north, east = map(parse_degrees, degrees[:2])
        if id_ and north and east and abs(north) <= 90:
            here = positions([register.find(id_)])[0]
            if (km := np.hypot(*offsets_between(here, np.array([north, east])))) > NEAR_KM:
                id_, cause = "", f"its position, {north:g}, {east:g}, is {km:,.0f} km from {id_}"
        ids.append(id_)
        causes.append(cause)
    return Matched(ids, causes, pairs.codes)


def require_only(given: Station, matched: Matched) -> None:
    if others := set(matched.ids) - {given.id, ""}:
        raise InvalidError(f"--station is {given.id}, but the file has rows for {min(others)}")


def _names(text: str) -> list[str]:
    return [re.sub(r"^(\d+)[.,]0$", r"\1", name) for name in text.splitlines() if name.strip()]


def _find(names: Sequence[str], register: Register) -> Station | str:
    """Return the station that a row's names give, or why there is none."""
    if not names:
        return "no station"
    stations = [_lookup(name, register) for name in names]
    first, station = names[0], next(filter(None, stations), None)
    is_id = bool(re.search(r"\d", first))
    if is_id and stations[0] and stations[1:] and stations[1] not in (None, stations[0]):
        return f"{first[:60]!r} is {stations[0].id}, but {names[1][:60]!r} is another station"
    # Two networks often have a gauge in one town, and only their ids tell them apart.
    for own in station.names if station and is_id and not stations[0] else ():
        if station and _shape(own) == _shape(_wmo(first) or first):
            return f"unknown station {first[:60]!r}; {station.name} is {own}"
    return station or f"unknown station {first[:60]!r}; add it to the register, or give --station"


def _lookup(name: str, register: Register) -> Station | None:
    # A spreadsheet drops a number's leading zeros.
    padded = [name.lstrip("0").zfill(width) for width in range(1, 12)] if name.isdigit() else []
    return next(filter(None, map(register.get, (name, _wmo(name), *padded))), None)


def _wmo(id_: str) -> str:
    found = _WITH_WMO.fullmatch(id_)
    return found[found.lastindex or 0].zfill(5) if found else ""


def _shape(id_: str) -> str:
    """Return what the ids of one network share: their letters, and how many digits follow."""
    key = name_key(id_)
    return re.sub(r"\d" if key.isdigit() else r"\d+", "9", key)


def _refuse_shared_names(
    found: list[Station | str], texts: Sequence[str], register: Register
) -> None:
    """Take the station from rows that reach it by name, though they give it different ids."""
    ids: dict[str, dict[int, str]] = {}
    for code, (station, names) in enumerate(zip(found, map(_names, texts), strict=True)):
        if not isinstance(station, str) and len(names) > 1 and re.search(r"\d", names[0]):
            ids.setdefault(station.id, {})[code] = names[0]
    for id_, by_code in ids.items():
        for code, own in by_code.items() if len(set(by_code.values())) > 1 else ():
            if not _lookup(own, register):
                found[code] = f"unknown station {own[:60]!r}; the file has other ids for {id_}"
