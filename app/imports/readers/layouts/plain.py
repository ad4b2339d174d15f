"""Tables with a row for each station and day, or for each value. BMD's compiled record is one."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from app.errors import InvalidError
from app.imports.readers.cells import DATE_PARTS, NOT_DAYS, Cells, Hints, dated, measured
from app.imports.readers.quantities import (
    SAME,
    Quantity,
    Unit,
    Units,
    assumed,
    quantities_in,
    quantity,
)
from app.imports.readers.table import Column, Table, Titles
from app.science.stations import name_key
from app.science.variables import FILED, RAIN

STATION = dict.fromkeys(("station", "stationid", "stationname", "site", "location"), "station")
WHEN = {name: name for name in ("date", *DATE_PARTS)}

_FIELDS = {name_key(name): Quantity(name, SAME) for name in FILED}
# These titles name no unit, so they are trusted only in the layout that is known to use them.
_BMD = {
    "rainfall": Quantity(RAIN, SAME),
    "sunshine": Quantity("sunshine_h", SAME),
    "humidity": Quantity("humidity_pct", SAME),
    "temperature": Quantity("temp_mean_c", SAME),
}
_STACKED = dict.fromkeys(("variable", "parameter", "element", "field"), "variable")
_STACKED |= {"value": "value", "unit": "unit", "units": "unit"}
_MOST_STACKED = 100
_RAIN_WORDS = ("rain", "precip", "prcp")


def is_dated(titles: Titles) -> bool:
    return "date" in titles.keys or titles.keys >= set(DATE_PARTS)


def fits(titles: Titles) -> bool:
    rainy = any(key.startswith(_RAIN_WORDS) for key in titles.keys)
    return is_dated(titles) and (rainy or any(map(_meaning, titles.given)))


def read(table: Table, hints: Hints) -> Cells:
    keys, rest = key_columns(table)
    known = _BMD if Titles([c.title for c in table.columns]).keys >= {*DATE_PARTS, *_BMD} else {}
    chosen, unused = choose(
        ((known.get(name_key(c.title)) or _meaning(c.title), c) for c in rest), hints
    )
    days = dated(keys, hints.order)
    return Cells("table", table.lines, days, keys.get("station"), measured(chosen), unused)


def fits_stacked(titles: Titles) -> bool:
    return is_dated(titles) and "value" in titles.keys


def read_stacked(table: Table, hints: Hints) -> Cells:
    keys, _ = key_columns(table)
    columns, unused = table.pick(_STACKED)
    value, unused = columns["value"], [t for t in unused if name_key(t) not in STATION | WHEN]
    if columns.keys() & {"variable", "unit"}:
        if "variable" not in columns:
            name, _ = lone_variable(table.heading, replace(hints, units=Units.METRIC))
            columns["variable"] = Column("", [name.rpartition("_")[0]], np.zeros_like(value.codes))
        titles = Column.joined([columns[n] for n in ("variable", "unit") if n in columns], " ")
        if len(titles.texts) > _MOST_STACKED:
            raise InvalidError(f"it names more than {_MOST_STACKED} variables")
        rows = ((title, titles.codes == code) for code, title in enumerate(titles.texts))
        parts = ((_meaning(title), value.only(its)._replace(title=title)) for title, its in rows)
        chosen, unread = choose(parts, hints)
    else:
        name, unit = lone_variable(table.heading, hints)
        chosen, unread = {name: (value, unit)}, []
    days = dated(keys, hints.order)
    return Cells("table", table.lines, days, keys.get("station"), measured(chosen), unused + unread)


def fits_months(titles: Titles) -> bool:
    return titles.keys >= {"year", "month"} and any(map(_meaning, titles.given))


def refuse_months(*_: object) -> Cells:
    raise InvalidError(NOT_DAYS)


def key_columns(table: Table) -> tuple[dict[str, Column], list[Column]]:
    """Return the station and date columns by meaning, and a list of the other columns."""
    keys, _ = table.pick(WHEN)
    if names := [column for column in table.columns if name_key(column.title) in STATION]:
        keys["station"] = Column.joined(names, "\n")
    return keys, [c for c in table.columns if c.title and name_key(c.title) not in STATION | WHEN]


def choose(
    columns: Iterable[tuple[Quantity | None, Column]], hints: Hints
) -> tuple[dict[str, tuple[Column, Unit]], list[str]]:
    """Choose a column for each variable, and return them with the titles left over.

    A column titled with a field's own name is preferred.
    """
    ranked: dict[str, list[tuple[int, Column, Unit]]] = defaultdict(list)
    listed = list(columns)
    for meaning, column in listed:
        if meaning and (unit := meaning.unit or assumed(meaning.name, hints.units)):
            named = name_key(column.title) in _FIELDS
            rank = 0 if named else 1 if meaning.unit == SAME else 2 if meaning.unit else 3
            ranked[meaning.name].append((rank, column, unit))
    chosen = {}
    for name, found in ranked.items():
        (rank, column, unit), *others = sorted(found, key=lambda each: each[0])
        if others and others[0][0] == rank:
            twin = others[0][1].title
            raise InvalidError(f"columns {column.title!r} and {twin!r} both give {name}")
        chosen[name] = column, unit
    left = [(m, c.title) for m, c in listed if all(c is not taken for taken, _ in chosen.values())]
    for meaning, title in left:
        rainy = meaning.name == RAIN if meaning else name_key(title).startswith(_RAIN_WORDS)
        if meaning and (not chosen or (rainy and RAIN not in chosen)):
            raise InvalidError(f"column {title!r} does not say its unit; give --units")
        if rainy and RAIN not in chosen:
            raise InvalidError(f"column {title!r} is not known to be a day's rain; name it rain_mm")
    unused = [title for _, title in left]
    if not chosen:
        raise InvalidError(
            f"no column holds a known variable, such as rain_mm; found {unused[:20]}"
        )
    return chosen, unused


def lone_variable(heading: str, hints: Hints) -> tuple[str, Unit]:
    """Return the variable and unit of a one-variable table, from its heading or the hints."""
    said = quantities_in(heading)
    names, units = {each.name for each in said}, {each.unit for each in said if each.unit}
    if hints.variable and len(names) == 1 and names != {hints.variable}:
        raise InvalidError(f"--variable is {hints.variable}, but the heading says {min(names)}")
    if not hints.variable and len(names) != 1:
        raise InvalidError("nothing in it settles its variable; give one, as --variable rain_mm")
    name = hints.variable or min(names)
    unit = units.pop() if len(names) == len(units) == 1 else assumed(name, hints.units)
    if not unit and not hints.variable:
        raise InvalidError(f"its heading does not say the unit of {name}; give --units")
    return name, unit or SAME


def _meaning(title: str) -> Quantity | None:
    return _FIELDS.get(name_key(title)) or quantity(title)
