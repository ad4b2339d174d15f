"""What can be observed, and the physical bounds of each value."""

from enum import Enum, auto
from typing import NamedTuple


class Period(Enum):
    RAIN_DAY = auto()
    RAIN_DAY_SO_FAR = auto()
    READING = auto()  # the moment at which the rain day ends
    CALENDAR_DAY = auto()
    ANY = auto()


class Variable(NamedTuple):
    period: Period
    low: float
    high: float
    kind: type = float


RAIN, SO_FAR, AS_OF = "rain_mm", "rain_so_far_mm", "as_of"
MODELLED = "modelled"  # marks a day whose values are all model output

# Bounds lie just past the world records, so no true extreme is refused. The store holds a
# variable by its place here, so a new one goes last.
VARIABLES = {
    RAIN: Variable(Period.RAIN_DAY, 0, 2000),
    "trace": Variable(Period.RAIN_DAY, 0, 1, bool),
    "rained": Variable(Period.RAIN_DAY, 0, 1, bool),
    "rain_days": Variable(Period.RAIN_DAY, 1, 366, int),
    MODELLED: Variable(Period.ANY, 0, 1, bool),
    SO_FAR: Variable(Period.RAIN_DAY_SO_FAR, 0, 2000),
    AS_OF: Variable(Period.RAIN_DAY_SO_FAR, float("-inf"), float("inf")),  # Unix seconds
    "temp_mean_c": Variable(Period.CALENDAR_DAY, -90, 60),
    "temp_min_c": Variable(Period.CALENDAR_DAY, -90, 60),
    "temp_max_c": Variable(Period.CALENDAR_DAY, -90, 60),
    "dew_point_c": Variable(Period.CALENDAR_DAY, -90, 40),
    "humidity_pct": Variable(Period.CALENDAR_DAY, 0, 100),
    "sunshine_h": Variable(Period.CALENDAR_DAY, 0, 24),
    "evaporation_mm": Variable(Period.CALENDAR_DAY, 0, 200),
    "wind_speed_ms": Variable(Period.CALENDAR_DAY, 0, 115),
    "pressure_hpa": Variable(Period.CALENDAR_DAY, 300, 1100),
    "station_pressure_hpa": Variable(Period.CALENDAR_DAY, 300, 1100),
    "cloud_okta": Variable(Period.CALENDAR_DAY, 0, 9),  # 9 is the code for "sky obscured"
    "visibility_km": Variable(Period.CALENDAR_DAY, 0, 500),
    "temp_at_reading_c": Variable(Period.READING, -90, 60),
    "humidity_at_reading_pct": Variable(Period.READING, 0, 100),
    "pressure_at_reading_hpa": Variable(Period.READING, 300, 1100),
    "cloud_at_reading_okta": Variable(Period.READING, 0, 9),
    "eastward_wind_at_reading_ms": Variable(Period.READING, -115, 115),
    "northward_wind_at_reading_ms": Variable(Period.READING, -115, 115),
}
NAMES = tuple(VARIABLES)
CODES = {name: code for code, name in enumerate(NAMES)}
CALENDAR_DAY = tuple(name for name in NAMES if VARIABLES[name].period is Period.CALENDAR_DAY)
WEATHER = (*CALENDAR_DAY, *(name for name in NAMES if VARIABLES[name].period is Period.READING))
FILED = tuple(name for name in NAMES if VARIABLES[name].period is not Period.RAIN_DAY_SO_FAR)

# They say what a day's `rain_mm` means, so whoever reads it needs them too.
RAIN_QUALIFIERS = ("trace", "rain_days", "rained", MODELLED)
