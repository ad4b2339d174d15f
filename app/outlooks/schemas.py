"""Outlooks, observed months and estimates, as users receive them."""

import datetime as dt
from typing import Literal

from pydantic import AwareDatetime, Field

from app.models.outlooks import Basis
from app.platform.documents import Document
from app.science.gap_features import Source
from app.science.raindays import Issue
from app.science.routing import Intensity, Tier


class MonthCount(Document):
    """A month's dry days, which have less than 2 mm."""

    month: str
    expected: float
    low: int
    high: int
    """From `low` to `high` is an 80% range."""
    normal: float
    days: int
    days_observed: int
    dry_days_observed: int
    days_estimated: int
    """Those that the gauge missed, and that other reports gave an estimate of."""


class DryDays(MonthCount):
    days_forecast: int
    """Those taken from the daily forecast. All that is left of the month is taken as usual."""
    basis: Basis
    """`days` joins the three kinds above. `normal` says that nothing known does better."""


class Range(Document):
    mean: float
    low: float
    """The 0.1 quantile."""
    high: float
    """The 0.9 quantile."""
    normal: float


class Terciles(Document):
    below: float
    near: float
    above: float


class MonthRain(Range):
    observed: float | None
    """On the days observed, and null if there were none."""
    near_normal_from: float
    near_normal_to: float
    """A third of past totals lay between these two, or more where many months have no rain."""
    probabilities: Terciles


class OutlookRain(MonthRain):
    basis: Basis


class OutlookMonth(DryDays):
    rain_mm: OutlookRain


class About(Document):
    station: str
    simulated: bool
    """True in the demo, where nothing was observed."""


class Modelled(About):
    model_version: str
    trained_station: bool
    """False where the normals are borrowed from neighbours, and the scores are untested."""
    threshold_mm: int
    """A dry day has less."""


class Outlook(Modelled):
    """A monthly outlook. The fields before `months` are those of the forecast issued with it."""

    issued_at: AwareDatetime
    origin: dt.date
    issue: Issue
    revision: int
    stale: bool
    hindcast: bool
    months: list[OutlookMonth]
    """This month by the station's calendar, and the next 12."""


class EstimatedMonth(MonthCount):
    """A month with missed days. Its observed days count as they were read."""

    estimate: Literal[True] = True
    basis: Source
    """What most of its missed days' estimates stand on."""
    rain_mm: MonthRain


class EstimatedMonths(Modelled):
    months: list[EstimatedMonth]


class Classes(Document):
    no_rain: float
    light: float
    moderate: float
    heavy: float


class EstimatedClass(Document):
    class_: Intensity = Field(alias="class")
    confidence: float
    tier: Tier
    probabilities: Classes


class EstimatedDay(Document):
    date: dt.date
    estimate: Literal[True] = True
    basis: Source
    """`normal` means that nothing is known of this day."""
    dry_chance: float
    rain_mm: Range
    intensity: EstimatedClass


class EstimatedDays(Modelled):
    days: list[EstimatedDay]


class ObservedMonth(Document):
    """A month as observed. Fields after `days_observed` are null where a missed day hides them."""

    month: str
    days: int
    days_observed: int
    """Those with an amount of their own, or inside a total that lies within the month."""
    dry_days: int | None
    rain_mm: float | None
    longest_dry_spell: int | None
    """In days, within the month."""
    spi_1: float | None
    spi_3: float | None
    spi_6: float | None
    spi_12: float | None
    """The Standardized Precipitation Index of so many months, ending with this one."""


class SpiReference(Document):
    """The months that SPI compares with."""

    source: Literal["record", "bundle"]
    first: str
    last: str


class ObservedMonths(About):
    threshold_mm: int
    """A dry day has less."""
    spi_reference: SpiReference | None
    """Null where neither the store nor the bundle has 20 years for this station."""
    months: list[ObservedMonth]
