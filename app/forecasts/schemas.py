"""The forecast as users receive it."""

import datetime as dt

import orjson
from pydantic import AwareDatetime, Field

from app.models.fallback import Basis
from app.outlooks.schemas import DryDays
from app.platform.documents import Document
from app.science.raindays import Issue
from app.science.routing import Intensity, Route, Ruling, Tier


class Amount(Document):
    mean: float
    normal: float
    """Climatology's mean for this station and date."""
    quantiles: dict[str, float]
    """By level: the nine deciles, 0.95 and 0.99."""


class Classification(Document):
    class_: Intensity = Field(alias="class")
    """The likeliest class: below 1 mm, below 11, below 44, or from 44."""
    confidence: float
    """That class's probability."""
    tier: Tier
    route: Route
    """`auto` needs a high tier, little chance of heavy rain and current reports."""
    probabilities: dict[Intensity, float]


class Total(Document):
    days: int
    """It covers so many rain days, starting with the one under way."""
    valid_from: AwareDatetime
    valid_to: AwareDatetime
    rain_mm: Amount
    exceedance: dict[str, float]
    """The chance of at least so many millimetres in all."""


class Reviewed(Document):
    decision: Ruling
    class_: Intensity | None = Field(alias="class")
    """The class that was confirmed, or the reviewer's own in an override."""
    decided_at: AwareDatetime


class Day(Document):
    date: dt.date
    """The day on which this rain day ends. Most of it falls on the day before."""
    lead: int
    """Days after the origin."""
    valid_from: AwareDatetime
    valid_to: AwareDatetime
    rain_mm: Amount
    skill: float
    """The tested gain over climatology. Near zero, this is only the normal, and no all-clear."""
    exceedance: dict[str, float]
    """The chance of at least so many millimetres."""
    intensity: Classification
    guidance_mm: dict[str, float] | None = Field(None, exclude_if=lambda given: given is None)
    """Each weather model's own mean, from its latest run that covers the day."""
    guidance_warning: list[str] | None = Field(None, exclude_if=lambda given: given is None)
    """Untried models that have heavy rain which this forecast lacks."""
    rain_so_far_mm: float | None = Field(None, exclude_if=lambda given: given is None)
    """What the station has reported of the day under way. It is a floor under the figures."""
    review: Reviewed | None = Field(None, exclude_if=lambda given: given is None)
    """A reviewer's decision, while it stands. The other figures stay the model's."""
    members: dict[str, float] | None = Field(None, exclude_if=lambda given: given is None)
    """With `members=true`: each member's own mean, in millimetres."""


class RunUsed(Document):
    """The run that a model's `guidance_mm` comes from, on some days."""

    model: str
    run: AwareDatetime
    weighted: bool
    """It moved those days. Until a model has earned that, it is only shown."""
    first: dt.date = Field(alias="from")
    last: dt.date = Field(alias="to")
    credit: str | None


class Forecast(Document):
    station: str
    issued_at: AwareDatetime
    model_version: str
    origin: dt.date
    """The last finished rain day that the forecast uses."""
    origin_age_days: int
    """Above zero when reports are late, and the forecast stands on an older origin."""
    issue: Issue
    """An evening issue knows the origin's weather too, and its lead 1 is a nowcast."""
    basis: Basis
    """Who reported at the origin: the station, only neighbours, only a weather model, or nobody."""
    revision: int
    """Rises whenever the station's live forecast changes. 0 in a hindcast."""
    stations_reported: int
    """Those within reach whose rain at the origin is used, this one included."""
    stale: bool
    """The station's own report is overdue."""
    age_seconds: int | None = Field(None, exclude_if=lambda given: given is None)
    """Only while no newer forecast can be issued. Days that have ended are then left out."""
    stand_in: bool
    """The station's values at the origin are model output, and no reading."""
    trained_station: bool
    """False where the model was not trained at this station."""
    hindcast: bool
    simulated: bool
    """True in the demo, where nothing was observed."""
    days: list[Day]
    """Ten rain days, starting with the one under way."""
    totals: list[Total]
    """Over 2, 3, 5, 7 and 10 days."""
    dry_days: list[DryDays]
    """This month and the next."""
    guidance: list[RunUsed] | None = Field(None, exclude_if=lambda given: given is None)
    """Only where the store has guidance. A day in no weighted run is from gauges alone."""


class Stamp(Document):
    """The fields that identify a forecast."""

    revision: int
    origin: dt.date
    issue: Issue
    basis: Basis


def with_members(body: bytes, members: bytes) -> bytes:
    """Add each day's estimates by member to an encoded forecast."""
    forecast = orjson.loads(body)
    for day, estimates in zip(forecast["days"], orjson.loads(members), strict=True):
        day["members"] = estimates
    return orjson.dumps(forecast)
