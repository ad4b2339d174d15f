"""What the lines above a header say about the table."""

import re
from dataclasses import dataclass, field, fields, replace
from typing import Self

from app.imports.readers.numbers import parse_degrees
from app.imports.readers.quantities import Unit, quantities_in, unit_of
from app.science.stations import Register
from app.science.variables import RAIN

_CELL = re.compile(r'[^,;\t|"\n]+')
_BETWEEN = r"""[\s,;|"]*[:=,;\t|][\s,;|":=]*"""
_STATION = re.compile(
    r'(?im)(?:^|[,;\t|])[\s"#]*(?:(?:name of |nama )?(?:rain ?)?(?:station|stasiun|gauge|site)'
    r"(?P<kind> (?:name|id|code|no\.?|number))?|(?P<wmo>(?:id )?wmo(?: id| no\.?| number| index)?))"
    rf'{_BETWEEN}(?P<name>[^,;\t|"\n:=]+?)(?=\s{{2}}|\s+\w+\s*:|\s*[,;\t|"(]|\s*$)'
)
_DEGREES = r"([-+]?\d[\d.°'′\"″ ]*[NSEW]?)"  # noqa: RUF001
_LATITUDE = re.compile(rf"(?i)\blat(?:itude)?\b[\s.:=,;]*{_DEGREES}")
_LONGITUDE = re.compile(rf"(?i)\blon(?:g|gitude)?\b[\s.:=,;]*{_DEGREES}")
_YEAR = re.compile(r"(?<![-\d./])(?:18|19|20)\d\d(?![-\d./])")

_DEPTH = re.compile(
    r"(?i)(?:(?:0[.,]0?1|1/100?|(?:tenth|hundredth)s?(?: of(?: an?)?)?)\s*)?"
    r"(?:\b|(?<=\d))(?:mm|millimet(?:re|er)s?|cm|inch(?:es)?|(?<=\()in(?=\))|(?<=: )in\b(?! \w))\b"
    r"(?:\s*[x*×/]\s*10\b)?|\btenths\b"  # noqa: RUF001
)
# A depth that follows these words, or a number, is an amount and no unit.
_AMOUNT = re.compile(r"(?i)(<|than|below|under|nearest|resolution|tip|bucket|\d|dd\W|y\W)\W*$")
_OF_VALUES = re.compile(r"(?i)rain|precip|prcp|\b(units?|values?|amounts?|data|figures)\b")
_OF_OTHERS = re.compile(r"(?i)snow|evap|elevation|diameter")

_BY_START = re.compile(
    r"(?i)\b(day|hours?|period|24 ?h)\b[^.:\n]{0,30}\b(begin|start|commenc)\w*\b(?!\s*(date|[:=]))"
    r"|\b(next|following) (day|morning)\b|\bstart of\b[^.\n]{0,20}\b(day|period|interval)"
)
_CODE = re.compile(r"(?<![\w.])(-9+(?:\.9+)?|-1|9{2,}\.9+|9{3,}|8{4})(?![\w-]|\.\d)")


@dataclass(frozen=True)
class Heading:
    variables: frozenset[str] = frozenset()
    units: frozenset[Unit] = frozenset()  # of those variables, or of rain if it names none
    stations: tuple[str, ...] = ()  # names to try, ids first
    position: tuple[float, float] | None = None
    year: str | None = None
    missing: frozenset[str] = frozenset()
    by_start: bool = False  # it speaks of dating rain by its day's start
    in_utc: str | None = None  # its words for a zone, such as GMT+6
    text: str = field(default="", compare=False)

    @classmethod
    def of(cls, text: str, register: Register) -> Self:
        said = quantities_in(text)
        variables = frozenset(each.name for each in said)
        units = {each.unit for each in said if each.unit and (each.name == RAIN or len(said) == 1)}
        if RAIN in variables or not variables:
            units = _depths(text) or units
        years = set(_YEAR.findall(text))
        gaps = (line for line in text.splitlines() if re.search(r"(?i)missing|no data", line))
        return cls(
            variables,
            frozenset(units),
            _stations(text, register),
            _position(text),
            years.pop() if len(years) == 1 else None,
            frozenset(code for line in gaps for code in _CODE.findall(line)),
            bool(_BY_START.search(text)),
            zone[0] if (zone := re.search(r"\b(UTC|GMT)\b([-+][\d:]+)?", text)) else None,
            text,
        )

    def then(self, later: Self) -> Self:
        """Return what holds after a later heading, which need not repeat this one."""
        earlier = self
        if later.variables and later.variables != self.variables:
            earlier = replace(earlier, units=frozenset())
        if later.stations:
            earlier = replace(earlier, position=None)
        said = {each.name: getattr(later, each.name) for each in fields(later)}
        said["text"] = (self.text + later.text)[:100_000]
        return replace(earlier, **{name: value for name, value in said.items() if value})


def _position(text: str) -> tuple[float, float] | None:
    latitude, longitude = (each.search(text) for each in (_LATITUDE, _LONGITUDE))
    degrees = [latitude[1], longitude[1]] if latitude and longitude else []
    # Open-Meteo's heading is a table of one row.
    if table := re.search(r'(?i)latitude"?([,;\t|])"?longitude.*\n+(.*)', text):
        degrees = degrees or table[2].split(table[1])[:2]
    north, east, *_ = (*map(parse_degrees, degrees), None, None)
    return (north, east) if north and east else None


def _depths(text: str) -> set[Unit]:
    """Return the units of rain that are stated, in lines about the values or on their own."""
    found = set()
    for line in text.splitlines():
        for depth in _DEPTH.finditer(line):
            alone = not re.search(r"\w", line.replace(depth[0], ""))
            about = alone or (_OF_VALUES.search(line) and not _OF_OTHERS.search(line))
            if about and not _AMOUNT.search(line[: depth.start()]):
                found.add(unit_of(RAIN, depth[0]))
    return set(filter(None, found))


def _stations(text: str, register: Register) -> tuple[str, ...]:
    labelled = sorted(
        _STATION.finditer(text), key=lambda found: not re.search(r"\d", found["name"])
    )
    if labelled:
        return tuple(dict.fromkeys(found["name"].strip() for found in labelled))
    # Unlabelled, only a registered name counts: alone in its cell, or as "Rain at Sylhet".
    cells = [cell.strip() for cell in _CELL.findall(text)]
    cells += [found[1] for cell in cells if (found := re.search(r"(?i)\b(?:at|for) (.+)", cell))]
    named = {s.id for cell in cells if not cell.isdigit() and (s := register.get(cell))}
    return tuple(named) if len(named) == 1 else ()
