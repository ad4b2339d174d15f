"""What a title such as "Max. temperature (°F)" says is measured, and in which unit."""

import re
from enum import StrEnum
from typing import NamedTuple

from app.science.stations import name_key
from app.science.variables import RAIN


class Units(StrEnum):
    """The system of units, for a file that does not state its own."""

    METRIC = "metric"  # mm, °C, m/s, hPa, km
    IMPERIAL = "imperial"  # inches, °F, mph, miles
    TENTHS = "tenths"  # of the metric ones, as in GHCN's own files


class Unit(NamedTuple):
    scale: float = 1
    zero: float = 0

    def convert(self, value: float, digits: int = 1) -> float:
        return value if self == SAME else round((value - self.zero) * self.scale, digits) + 0.0


SAME, TENTH = Unit(), Unit(0.1)
INCH, FAHRENHEIT = Unit(25.4), Unit(5 / 9, 32)
KM_AN_HOUR, MILES_AN_HOUR, KNOT, MILE = Unit(1 / 3.6), Unit(0.44704), Unit(0.514444), Unit(1.609344)
MINUTE = Unit(1 / 60)

_Spellings = dict[str, Unit]  # by a pattern of the unit's `name_key`

_MM, _INCHES = "(mm|millimet(re|er)s?|kgm2)", "(in|inch|inches)"
_DEPTH = {
    f"{_MM}(day|d|24h)?": SAME,
    "cm|centimet(re|er)s?": Unit(10),
    f"{_INCHES}(day)?": INCH,
    f"(01|110|10ths?|tenths?(ofa?)?){_MM}|tenths|{_MM}x?10": TENTH,
    f"(001|1100|hundredths?(of(an)?)?){_INCHES}": Unit(0.254),
}
_CELSIUS = "(o|deg|degrees?)?(c|celsius)"
_HEAT = {_CELSIUS: SAME, "(o|deg|degrees?)?(f|fahrenheit)": FAHRENHEIT, f"01{_CELSIUS}": TENTH}
_SPEED = {"ms|mps": SAME, "kmh|kmhr|kph": KM_AN_HOUR, "mph": MILES_AN_HOUR, "kts?|kn|knots?": KNOT}
_TIME = {"h|hrs?|hours?": SAME, "min|minutes": MINUTE, "s|seconds": Unit(1 / 3600)}
_PRESSURE = {"hpa|mb|mbar|millibars?": SAME, "kpa": Unit(10), "inhg": Unit(33.8639)}

_TEMP, _MEAN = "(air|drybulb)?temp(erature)?(2m)?", "(mean|avg|average)"


class _Kind(NamedTuple):
    words: str
    units: _Spellings
    imperial: Unit | None = None  # without one, `--units` does not settle it


def _either_side(what: str, which: str) -> str:
    return f"{which}{what}|{what}{which}"


_PERIOD = "(24(h|hrs?|hours?)|hourly|daily)"
_RAIN = (
    f"{_PERIOD}?(total)?(rain(fall)?|precip(itation)?|prcp|pcp|ppt|rr|rf)"
    f"(amount|total|sum|height|depth)?{_PERIOD}?"
)
# Any title that may be rain, in the languages of the larger services. It stops an import that
# has read no rain, and is never read on that alone.
RAINY = re.compile(
    "rain|pre[cs]i?p|prcp|chuva|lluvia|pluie|pioggia|regen|neerslag|niederschlag|hujan|বৃষ্টি"
    r"|^(rr|rs|rsk|rd|rf|ppt|pcp|tp|prec)(\d*|mm|in|inch)$"
)

_KINDS = {
    RAIN: _Kind(_RAIN, _DEPTH, INCH),
    "temp_max_c": _Kind("tmax|" + _either_side(_TEMP, "max(imum)?"), _HEAT, FAHRENHEIT),
    "temp_min_c": _Kind("tmin|" + _either_side(_TEMP, "min(imum)?"), _HEAT, FAHRENHEIT),
    "temp_mean_c": _Kind("tavg|tmean|" + _either_side(_TEMP, f"{_MEAN}?"), _HEAT, FAHRENHEIT),
    "dew_point_c": _Kind(
        _either_side("dewpoint(temperature)?(2m)?", f"{_MEAN}?"), _HEAT, FAHRENHEIT
    ),
    "humidity_pct": _Kind(
        _either_side("(rh|(relative)?humidity)(2m)?", f"{_MEAN}?"), {"|pct|percent": SAME}
    ),
    "sunshine_h": _Kind("(bright)?sunshine(duration|hours?)?", _TIME, SAME),
    "evaporation_mm": _Kind("(pan)?evaporation", _DEPTH, INCH),
    "wind_speed_ms": _Kind(_either_side("windspeed(10m)?", f"{_MEAN}?"), _SPEED, MILES_AN_HOUR),
    "pressure_hpa": _Kind(f"{_MEAN}?(sealevel|msl)?pressure(msl)?{_MEAN}?", _PRESSURE),
    "station_pressure_hpa": _Kind(f"{_MEAN}?(station(level)?|surface)pressure{_MEAN}?", _PRESSURE),
    "cloud_okta": _Kind(f"{_MEAN}?(total)?cloud(amount|cover)?", {"o[ck]tas?": SAME}),
    "visibility_km": _Kind("visibility", {"km": SAME, "m": Unit(0.001), "mi|miles": MILE}, MILE),
}


class Quantity(NamedTuple):
    name: str
    unit: Unit | None  # None where the title does not say


def quantity(title: str) -> Quantity | None:
    key = name_key(title[:200]).removeprefix("daily")
    for name, kind in _KINDS.items():
        for spelling, unit in (*kind.units.items(), ("", None)):
            if re.fullmatch(f"({kind.words})(in)?({spelling})(tot|total|sum)?", key):
                return Quantity(name, unit)
    return None


def unit_of(name: str, text: str) -> Unit | None:
    """Return the unit of a variable that a text such as "inches" spells, if it spells one."""
    key, spellings = name_key(text[:60]), _KINDS[name].units if name in _KINDS else {}
    return next((u for words, u in spellings.items() if re.fullmatch(f"(in)?({words})", key)), None)


def is_unit(text: str) -> bool:
    return text == "%" or (bool(name_key(text)) and any(unit_of(name, text) for name in _KINDS))


def unit_name(unit: Unit) -> str:
    """Name a unit of rain."""
    return {SAME: "mm", TENTH: "0.1 mm", INCH: "inches"}.get(unit, f"{unit.scale:g} mm")


def quantities_in(text: str) -> set[Quantity]:
    """Return the quantities named in a heading, such as "Daily Total Rainfall(mm)"."""
    found = set()
    for line in text.splitlines():
        words, start = re.findall(r"\w+", line[:300]), 0
        while start < len(words):
            phrases = ((n, quantity("".join(words[start : start + n]))) for n in range(7, 0, -1))
            length, named = next(((n, q) for n, q in phrases if q), (1, None))
            found |= {named} if named else set()
            start += length
    return found


def assumed(name: str, units: Units | None) -> Unit | None:
    """Return the unit that `--units` gives a variable, or None if it does not settle one."""
    imperial = _KINDS[name].imperial if name in _KINDS else None
    if units is None or imperial is None:
        return None
    return {Units.METRIC: SAME, Units.IMPERIAL: imperial, Units.TENTHS: TENTH}[units]
