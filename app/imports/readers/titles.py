"""What the titles of a table's columns say that they hold, where that is no variable."""

import re
from collections.abc import Sequence
from enum import StrEnum, auto

from app.imports.readers.options import Hints
from app.imports.readers.table import Titles
from app.science.stations import name_key

DATE_PARTS = ("year", "month", "day")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


class Role(StrEnum):
    DATE = auto()
    TIME = auto()
    YEAR = auto()
    MONTH = auto()
    DAY = auto()
    DAY_OF_YEAR = auto()
    HOUR = auto()
    MINUTE = auto()
    STATION_ID = auto()
    STATION = auto()
    LATITUDE = auto()
    LONGITUDE = auto()
    VARIABLE = auto()
    VALUE = auto()
    UNIT = auto()
    PERIOD = auto()
    FLAG = auto()
    REMARK = auto()
    START = auto()  # of each row's period


_ZONE = r"((utc|gmt)\d*|local|lst)?"
_OBSERVED = "(obs|observation|reading)?"
_PLACE = "((rain)?gauge|station|stn|site|location)"
_FLAG = "flags?|flg|attributes?|quality(code)?|qual|qc|status|symbol"
_SPAN = "(days?|d|hours?|hrs?|h|minutes|min)"

# By a pattern of the title's `name_key`.
_ROLES = {
    Role.DATE: f"{_OBSERVED}(date(and)?(time)?|timestamp){_ZONE}(ddmmyyyy|yyyymmdd)?",
    Role.TIME: f"{_OBSERVED}time(ofday)?{_ZONE}",
    Role.YEAR: "year|yr",
    Role.MONTH: "month|mo",
    Role.DAY: "day|dy",
    Role.DAY_OF_YEAR: "doy|dayof(the)?year|yearday|yday|julian(day)?|jday",
    Role.HOUR: f"(hour|hr){_ZONE}",
    Role.MINUTE: "minute",
    Role.STATION_ID: f"({_PLACE}s?|climate|wmo|wigos)(id|code|no|number|index)|wmo|wigos",
    Role.STATION: f"{_PLACE}(name)?",
    Role.LATITUDE: "lat(itude)?(n|y|deg)?",
    Role.LONGITUDE: "lon(g|gitude)?(e|x|deg)?",
    Role.VARIABLE: "(variable|parameter|param|element|field|datatype)(name)?",
    Role.VALUE: "(data|obs)?value",
    Role.UNIT: "(rain(fall)?|precip(itation)?|prcp|value)?(units?|uom)",
    Role.PERIOD: f"(accumulation|measurement|observation|obs)?(period|span|interval|duration)"
    f"(in)?{_SPAN}?|(no|numberof|noof|accum(ulated|ulation)?)?days(accumulated|covered)?",
    Role.FLAG: f".*({_FLAG})|valid|(is)?(missing|estimated|suspect|accumulated)",
    Role.REMARK: "remarks?|comments?|notes?|source|type|method",
    Role.START: "(start|begin|from)(date|time|datetime)?|(date|time|period)(start|from)|validfrom",
}
_PATTERN = re.compile("|".join(f"(?P<{role}>{words})" for role, words in _ROLES.items()))
_DAY_NUMBER = re.compile(r"([^\W\d_]*)[\W_]*0?([1-9]|[12]\d|3[01])(?:[.,]0)?\)?")
_SHORTEST_MONTH = 28

# What `--date-column` names, by how many it names.
_NAMED_DATES = {1: (Role.DATE,), 2: (Role.DATE, Role.TIME), 3: (Role.YEAR, Role.MONTH, Role.DAY)}


def roles_of(titles: Sequence[str], hints: Hints) -> list[Role | None]:
    """Return each column's role, as the options give it or else as its title does."""
    named, options = named_columns(hints), hints.options
    overruled = {*DATE_PARTS, Role.DATE, Role.DAY_OF_YEAR} if options.date_column else set()
    if options.station_column:
        overruled |= {Role.STATION, Role.STATION_ID}
    if options.value_column:
        overruled.add(Role.VALUE)
    roles: list[Role | None] = []
    for key in map(name_key, titles):
        found = _PATTERN.fullmatch(key[:100])
        role = Role(str(found.lastgroup)) if found and found.lastgroup not in overruled else None
        roles.append(named.get(key, role))
    if Role.TIME in roles and not _has_date(roles) and Role.YEAR not in roles:
        roles[roles.index(Role.TIME)] = Role.DATE
    return roles


def named_columns(hints: Hints) -> dict[str, Role]:
    """Return the roles that the options give, by the `name_key` of a title."""
    options = hints.options
    dates = (options.date_column or "").split(",")
    named = dict(zip(dates, _NAMED_DATES.get(len(dates), ()), strict=False)) | {
        options.station_column or "": Role.STATION,
        options.value_column or "": Role.VALUE,
        options.flag_column or "": Role.FLAG,
    }
    return {name_key(title): role for title, role in named.items() if title}


def is_dated(roles: Sequence[Role | None]) -> bool:
    return _has_date(roles) or {*roles} >= {Role.YEAR, Role.DAY_OF_YEAR}


def date_place(titles: Titles, hints: Hints) -> int:
    """Return the place of a column that every row of data fills with a date, or a part of one."""
    roles = roles_of(titles.given, hints)
    return next((roles.index(r) for r in (Role.DATE, Role.DAY, Role.YEAR) if r in roles), 0)


def flag_stem(title: str) -> str:
    """Return the key of what a column of flags is titled after: `rain`, for "Rain flag"."""
    return re.sub(f"({_FLAG})+$", "", name_key(title[:100]))


def day_columns(titles: Sequence[str]) -> dict[int, int]:
    """Return the day of the month by place, in a table with a column for each, as `Day1`."""
    found = {place: m for place, t in enumerate(titles) if (m := _DAY_NUMBER.fullmatch(t.strip()))}
    days = {place: int(match[2]) for place, match in found.items()}
    return days if len(set(days.values())) >= _SHORTEST_MONTH else {}


def month_columns(titles: Sequence[str]) -> dict[int, int]:
    """Return the month by place, in a table with a column for each."""
    keys = enumerate(map(name_key, titles))
    months = {p: MONTHS.index(k[:3]) + 1 for p, k in keys if k[:3] in MONTHS and len(k) <= 9}
    return months if len(set(months.values())) > 2 else {}


def _has_date(roles: Sequence[Role | None]) -> bool:
    return Role.DATE in roles or {*roles} >= {*DATE_PARTS}
