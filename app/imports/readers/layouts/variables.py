"""Which of a table's columns hold which variable, and in which unit."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from app.errors import InvalidError
from app.imports.readers.cells import Measure
from app.imports.readers.heading import Heading
from app.imports.readers.numbers import is_missing, is_number
from app.imports.readers.options import Hints, OptionNeededError
from app.imports.readers.quantities import (
    RAINY,
    SAME,
    Quantity,
    Unit,
    Units,
    assumed,
    quantity,
    unit_name,
    unit_of,
)
from app.imports.readers.table import Column
from app.science.stations import name_key
from app.science.variables import AS_OF, NAMES, RAIN

_FIELDS = {name_key(name): Quantity(name, SAME) for name in NAMES if name != AS_OF}
_NOT_AN_AMOUNT = re.compile("snow|evap|days|hours|duration|prob|today|tomorrow|form|type")


class Candidate(NamedTuple):
    meaning: Quantity | None
    column: Column


def meaning_of(title: str) -> Quantity | None:
    return _FIELDS.get(name_key(title)) or quantity(title)


def is_rainy(title: str) -> bool:
    return bool(RAINY.search(name_key(title[:200])))


def lone_variable(title: str, heading: Heading, hints: Hints) -> Quantity:
    """Return what a table's one column of values holds, by its title, heading or options."""
    asked, own = hints.options.variable, meaning_of(title)
    if hints.options.value_column:
        name = asked or RAIN
        if own and own.name == name:
            return own
        # Its title may still end in a unit.
        ending = re.search(r"[(\[]([^()\[\]]+)[)\]]$|[\s_]([a-zA-Z]+)$", title)
        return Quantity(name, unit_of(name, ending[1] or ending[2]) if ending else None)
    if asked and heading.variables and asked not in heading.variables:
        raise InvalidError(f"--variable is {asked}, but the heading says {min(heading.variables)}")
    if not asked and len(heading.variables) != 1:
        raise OptionNeededError(
            "nothing in it settles its variable; give one, as --variable rain_mm",
            {"variable": RAIN},
        )
    return Quantity(asked or min(heading.variables), None)


def choose(
    candidates: Iterable[Candidate],
    heading: Heading,
    hints: Hints,
    units: Column | None = None,
    usual: Units | None = None,
) -> tuple[dict[str, Measure], list[Candidate]]:
    """Choose a column for each variable, and return them with the candidates left over.

    A column titled with a field's own name is preferred. `units` holds each row's unit, and
    `usual` is the layout's system of units.
    """
    ranked: dict[str, list[tuple[int, Quantity, Column]]] = defaultdict(list)
    listed = list(candidates)
    for meaning, column in listed:
        if meaning:
            named = name_key(column.title) in _FIELDS
            rank = 0 if named else 1 if meaning.unit == SAME else 2 if meaning.unit else 3
            ranked[meaning.name].append((rank, meaning, column))
    chosen = {}
    for name, found in ranked.items():
        (rank, meaning, column), *others = sorted(found, key=lambda each: each[0])
        unit = _unit(meaning, heading, hints, units) or assumed(name, usual)
        if not (unit or units or name == RAIN or len(ranked) == 1):
            continue
        if others and others[0][0] == rank:
            raise _twins(name, [column.title, others[0][2].title], hints)
        chosen[name] = Measure(column, unit, units)
    taken = {id(measure.column) for measure in chosen.values()}
    return chosen, [each for each in listed if id(each.column) not in taken]


def require_rain_read(left: Sequence[Candidate], heading: Heading, hints: Hints) -> None:
    """Stop at a column that may be rain, in a table of which no rain was read."""
    titles = [column.title for _, column in left if column.title and _may_be_rain(column)]
    if not titles and (RAIN in heading.variables or hints.options.variable == RAIN):
        titles = [
            c.title for meaning, c in left if not meaning and any(map(is_number, c.texts[:9]))
        ]
    if titles:
        raise OptionNeededError(
            f"no rain was read, and {titles[0]!r} may be rain; name the column of rain with "
            "--value-column, or pass over this one with --ignore",
            {"value_column": titles[0]},
        )


def named_unit(measure: Measure) -> str:
    """Name the units in which a column of rain was read."""
    stated = [unit_of(RAIN, text) for text in measure.units.texts] if measure.units else []
    if not any(stated) or (measure.units and "" in measure.units.texts):
        stated.append(measure.unit)
    return " and ".join(sorted({unit_name(unit) for unit in stated if unit})) or "each cell's unit"


def _unit(meaning: Quantity, heading: Heading, hints: Hints, units: Column | None) -> Unit | None:
    """Return a variable's unit, as its title, the heading and the options agree on it."""
    name, asked = meaning.name, assumed(meaning.name, hints.options.units)
    about_it = heading.variables == {name} or (
        name == RAIN and (RAIN in heading.variables or not heading.variables)
    )
    stated = set(heading.units) if about_it else set()
    if meaning.unit:
        stated = {meaning.unit} if meaning.unit in stated else stated | {meaning.unit}
    by_row = {unit_of(name, text) for text in units.texts} if units else {None}
    if asked and (asked in stated | by_row or (not stated and None in by_row)):
        if name == RAIN or not stated or hints.options.variable == name:
            hints.take("units")
        return asked
    if len(stated) > 1:
        raise OptionNeededError(
            f"it gives {name} in more than one unit; choose with --units", {"units": Units.METRIC}
        )
    # A field's name holds its unit.
    return stated.pop() if stated else SAME if hints.options.variable == name else None


def _twins(name: str, titles: Sequence[str], hints: Hints) -> OptionNeededError:
    cause = f"columns {titles[0]!r} and {titles[1]!r} both give {name}"
    if name != RAIN:
        return OptionNeededError(f"{cause}; pass over one with --ignore", hints.ignoring(titles[1]))
    # Precipitation includes snow, which melts into the same rivers.
    best = max(titles, key=lambda title: "precip" in title.lower())
    return OptionNeededError(f"{cause}; choose with --value-column", {"value_column": best})


def _may_be_rain(column: Column) -> bool:
    key = name_key(column.title[:200])
    if _NOT_AN_AMOUNT.search(key) and not re.search(r"\d", key):
        return False
    if is_rainy(column.title) or key.endswith(("mm", "inch", "inches")):
        return not all(map(is_missing, column.texts))
    # Rain is often nothing, never negative, and takes many values.
    numbers = column.where(lambda text: is_number(text) and not text.startswith("-"))
    zeros = column.where(lambda text: is_number(text) and not text.strip("0.,"))
    return len(column.texts) > 2 and numbers.mean() > 0.8 and bool(np.mean(zeros) >= 0.25)
