"""The definition of an alert rule, and the rules that are shipped."""

from datetime import datetime
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from app.models.fallback import LEADS, SKILFUL_DAYS
from app.science.raindays import Days
from app.science.stations import Name, StationId

Level = Literal["minor", "moderate", "severe", "extreme"]  # CAP's severities

LONGEST_WINDOW_DAYS = 10
USUAL_CHANCE = 0.2


def _day_of_a_year(text: str) -> str:
    try:
        return f"{datetime.strptime(f'2000-{text}', '%Y-%m-%d'):%m-%d}"
    except ValueError:
        raise ValueError(f"{text!r:.20} should be a month and day, like 03-15") from None


class _Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, serialize_by_alias=True
    )


class Season(_Strict):
    """A part of the year. It includes both ends, and may run over the new year."""

    first: Annotated[str, AfterValidator(_day_of_a_year)] = Field(alias="from")
    last: Annotated[str, AfterValidator(_day_of_a_year)] = Field(alias="to")

    def holds(self, days: Days) -> NDArray[np.bool_]:
        first, last = (int(end.replace("-", "")) for end in (self.first, self.last))
        months = days.astype("M8[M]")
        day = 100 * (months.astype(np.int64) % 12 + 1) + (days - months).astype(np.int64) + 1
        inside: NDArray[np.bool_] = (day - first) % 1300 <= (last - first) % 1300
        return inside


class Terms(_Strict):
    """A rule's conditions and names: all of it but where it applies."""

    name: Name = "Rainfall alert"
    name_bn: Name = "বৃষ্টিপাতের সতর্কবার্তা"
    """For CAP's Bangla."""
    level: Level = "moderate"
    threshold_mm: float = Field(ge=0.1, le=10_000, strict=True)
    days: int = Field(1, ge=1, le=LONGEST_WINDOW_DAYS, strict=True)
    """The window's length. It joins observed and forecast rain."""
    times_normal: float = Field(0, ge=0, le=100, strict=True)
    """Where the window's normal times this is more than `threshold_mm`, that is the threshold."""
    cap_mm: float | None = Field(None, ge=0.1, le=10_000, strict=True)
    """The most that `times_normal` may raise the threshold to."""
    chance: float = Field(USUAL_CHANCE, gt=0, le=1, strict=True)
    """The least chance of reaching the threshold that raises an alert."""
    nowcast_chance: float | None = Field(None, gt=0, le=1, strict=True)
    """The same for an evening issue's lead 1, which is far sharper. By default `chance`."""
    lead_days: int | None = Field(None, ge=0, le=LEADS, strict=True)
    """How far ahead a window may end; 0 is observed rain only. By default `days`, up to 3,
    or as far as weather models have skill."""
    season: Season | None = None
    """In which a window must end."""

    @model_validator(mode="after")
    def _starts_by_today(self) -> Self:
        if 1 < self.days < self.reach:
            raise ValueError("lead_days cannot pass days: a total starts by the day under way")
        return self

    @model_validator(mode="after")
    def _caps_above_the_threshold(self) -> Self:
        if self.cap_mm is not None and self.cap_mm < self.threshold_mm:
            raise ValueError("cap_mm cannot be below threshold_mm")
        return self

    @property
    def reach(self) -> int:
        return min(self.days, SKILFUL_DAYS) if self.lead_days is None else self.lead_days

    @property
    def furthest(self) -> int:
        """The reach where weather models have skill. A total still starts by the day under way."""
        by_default = LEADS if self.days == 1 else self.days
        return by_default if self.lead_days is None else self.lead_days


class Rule(Terms):
    """An alert rule. It applies to `stations` and `divisions`, or with neither, everywhere.

    With `areas`, it applies to their mean rain, and to no station.
    """

    id: StationId
    stations: Annotated[list[str], Field(min_length=1, max_length=10_000)] | None = None
    divisions: Annotated[list[Name], Field(min_length=1, max_length=100)] | None = None
    areas: Annotated[list[Name], Field(min_length=1, max_length=2_000)] | None = None
    active: bool = Field(True, strict=True)

    @model_validator(mode="after")
    def _watches_one_kind_of_place(self) -> Self:
        if self.areas and (self.stations or self.divisions):
            raise ValueError("a rule on `areas` cannot have `stations` or `divisions` too")
        return self

    @property
    def terms(self) -> Terms:
        return Terms.model_construct(**{name: getattr(self, name) for name in Terms.model_fields})


# BMD's classes and the flood centre's rule of thumb. docs/alerts.md says how they were tuned.
_SHIPPED = (
    Rule(
        id="heavy-rain", name="Heavy rain", name_bn="ভারী বৃষ্টি", threshold_mm=44, nowcast_chance=0.3
    ),
    Rule(
        id="very-heavy-rain",
        name="Very heavy rain",
        name_bn="অতি ভারী বৃষ্টি",
        level="severe",
        threshold_mm=89,
        nowcast_chance=0.25,
    ),
    Rule(
        id="ten-day-rain",
        name="Prolonged heavy rain",
        name_bn="দীর্ঘস্থায়ী ভারী বৃষ্টি",
        level="severe",
        threshold_mm=300,
        days=10,
        times_normal=2,
        cap_mm=350,
        chance=0.4,
    ),
)
SHIPPED = {rule.id: rule for rule in _SHIPPED}
