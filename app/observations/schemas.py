"""Observations as they are posted and returned."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from app.api.inputs import IsoDay
from app.science.raindays import Calendar
from app.science.screening import Verdict
from app.science.variables import VARIABLES


def _bounded(name: str) -> Any:
    return Field(None, ge=VARIABLES[name].low, le=VARIABLES[name].high, strict=True)


def _iso_time(value: object) -> object:
    if isinstance(value, datetime) or (isinstance(value, str) and re.match(r"\d{4}-", value)):
        return value
    raise ValueError("should be a time like 2024-06-17T14:00:00+06:00")


IsoTime = Annotated[AwareDatetime, BeforeValidator(_iso_time)]


class Observation(BaseModel):
    """One station's day. A field left out keeps its stored value; null makes it missing."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    date: IsoDay
    rain_mm: float | None = _bounded("rain_mm")
    """The total of the rain day that ended on this date."""
    trace: bool | None = Field(None, strict=True)
    """Rain fell, but too little to measure."""
    rained: bool | None = Field(None, strict=True)
    """Rain fell, and the amount is unknown."""
    rain_days: int | None = _bounded("rain_days")
    """The days that `rain_mm` covers, where the gauge went unread."""
    modelled: bool | None = Field(None, strict=True)
    """The day's values are model output. They never replace a reading, and give way to one."""
    rain_so_far_mm: float | None = _bounded("rain_so_far_mm")
    """Rain up to `as_of`, in the rain day that ends on this date."""
    as_of: IsoTime | None = None
    temp_mean_c: float | None = _bounded("temp_mean_c")
    temp_min_c: float | None = _bounded("temp_min_c")
    temp_max_c: float | None = _bounded("temp_max_c")
    dew_point_c: float | None = _bounded("dew_point_c")
    humidity_pct: float | None = _bounded("humidity_pct")
    sunshine_h: float | None = _bounded("sunshine_h")
    evaporation_mm: float | None = _bounded("evaporation_mm")
    wind_speed_ms: float | None = _bounded("wind_speed_ms")
    pressure_hpa: float | None = _bounded("pressure_hpa")
    station_pressure_hpa: float | None = _bounded("station_pressure_hpa")
    """At the station's height, where `pressure_hpa` is at sea level."""
    cloud_okta: float | None = _bounded("cloud_okta")
    visibility_km: float | None = _bounded("visibility_km")
    temp_at_reading_c: float | None = _bounded("temp_at_reading_c")
    """This and the rest are taken when the gauge is read, so a morning issue can use them."""
    humidity_at_reading_pct: float | None = _bounded("humidity_at_reading_pct")
    pressure_at_reading_hpa: float | None = _bounded("pressure_at_reading_hpa")
    cloud_at_reading_okta: float | None = _bounded("cloud_at_reading_okta")
    eastward_wind_at_reading_ms: float | None = _bounded("eastward_wind_at_reading_ms")
    northward_wind_at_reading_ms: float | None = _bounded("northward_wind_at_reading_ms")

    @model_validator(mode="after")
    def _so_far_has_its_time(self) -> Self:
        if (self.rain_so_far_mm is None) != (self.as_of is None):
            raise ValueError("rain_so_far_mm and as_of must be given together")
        if self.model_fields_set & {"rain_so_far_mm", "as_of"}:
            self.model_fields_set.update(("rain_so_far_mm", "as_of"))  # null clears both
        return self

    def numbers(self) -> dict[str, float | None]:
        """Return the fields that were given, as the store holds them."""
        given = {name: getattr(self, name) for name in VARIABLES if name in self.model_fields_set}
        return given | {"as_of": self.as_of.timestamp()} if self.as_of else given


def as_posted(name: str, value: float | None, calendar: Calendar) -> Any:
    """Convert a stored number to its field's own type."""
    if value is None:
        return None
    if name == "as_of":
        return calendar.local(datetime.fromtimestamp(value, UTC))
    return VARIABLES[name].kind(value)


class StationObservation(Observation):
    station: str


class Observations(BaseModel):
    station: str
    observations: list[Observation]
    next: str | None = Field(description="The next page's address, if there is one.")


class Version(BaseModel):
    field: str
    value: bool | int | float | AwareDatetime | None
    received_at: AwareDatetime
    source: str


class Ruling(BaseModel):
    field: str
    value: float
    verdict: Verdict
    reason: str | None
    given_at: AwareDatetime
    source: str


class History(BaseModel):
    station: str
    date: IsoDay
    history: list[Version] = Field(description="Oldest first; each field's last entry stands.")
    verdicts: list[Ruling] = Field(description="Oldest first; the last on a value stands.")
