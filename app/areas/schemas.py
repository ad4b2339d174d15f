"""Areas, as they are stored and as users receive them."""

import datetime as dt
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from app.forecasts.schemas import Day, Stamp, Total
from app.platform.documents import Document
from app.science.stations import Hour, Name, StationId

MAX_GAUGES = 100

Kind = Literal["polygon", "gauges", "division"]
Point = tuple[float, float]  # longitude and latitude, as GeoJSON has them
Weight = Annotated[float, Field(gt=0, le=1e9, strict=True)]


class Weighted(BaseModel):
    """An area that is given as gauges with weights."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    id: StationId | None = None
    name: Name
    gauges: dict[str, Weight] = Field(min_length=1, max_length=MAX_GAUGES)


class Definition(BaseModel):
    """What is stored of an area. Its gauges are chosen from this, whenever stations change."""

    id: StationId
    name: Name
    kind: Kind
    gauges: dict[str, float] = {}
    points: list[Point] = []  # spread evenly over a polygon
    outline: list[list[Point]] = []  # simplified rings
    km2: float | None = None
    rain_day_hour: Hour | None = None


class Coverage(Document):
    """How well gauges cover an area."""

    rating: Literal["good", "fair", "poor"]
    mean_km: float
    """From a point of the area to its gauge. Up to 15 is good, and up to 30 fair."""
    furthest_km: float
    gauges: dict[str, float]
    """Each gauge's weight."""


class AreaItem(Document):
    id: str
    name: str
    kind: Kind
    km2: float | None
    coverage: Coverage | None
    """Null where no gauge with a forecast is in reach."""


class AreaList(Document):
    areas: list[AreaItem]


class AreaForecast(Stamp):
    area: str
    issued_at: AwareDatetime
    model_version: str
    stale: bool
    """Gauges with half of its weight are overdue."""
    share_reported: float
    """The weight of the gauges that have reported their last rain day."""
    simulated: bool
    coverage: Coverage
    days: list[Day]
    totals: list[Total]


class RainDay(Document):
    date: dt.date
    rain_mm: float | None
    estimated: bool
    """It is no plain reading: a gauge's estimate, or an area's mean where a gauge was missing."""


class RainSeries(Document):
    id: str
    simulated: bool
    days: list[RainDay]
