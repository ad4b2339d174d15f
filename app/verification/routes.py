"""The /verification route."""

import datetime as dt
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import Field

from app.alerts.rules import USUAL_CHANCE
from app.api.inputs import AreaName, TheForecastCache
from app.api.ranges import DayRange, recent_days
from app.areas.register import current_areas
from app.errors import FieldError
from app.keys.auth import Reader
from app.models.card import Reliability
from app.models.fallback import LEADS
from app.platform.documents import Document
from app.runtime import Runtime
from app.science.raindays import Issue
from app.science.routing import CLASS_EDGES_MM
from app.science.summary import THRESHOLDS_MM
from app.verification.areas import area_scores
from app.verification.scoring import Drift, Question, verify

router = APIRouter(tags=["Models"])

USUAL_DAYS = 120


class Scored(Document):
    """The scores of a group of forecasts. A ratio is null where its denominator is zero."""

    issue: Issue
    forecasts: int
    crps_mm: float
    climatology_crps_mm: float
    skill: float | None
    brier_skill: float | None
    """This and the rest are of reaching `threshold_mm`."""
    hits: int
    misses: int
    false_alarms: int
    hit_rate: float | None
    false_alarm_ratio: float | None
    critical_success_index: float | None


class ByLead(Scored):
    lead: int
    card_skill: float | None
    """What the serving bundle's card gives for these seasons."""
    gauges_skill: float | None
    """Before guidance, and by the whole curve's score. The interval and the drift are of this."""
    skill_interval: tuple[float, float] | None
    drift: Drift
    """From the card's skill. `unknown` until enough rain has been scored."""


class ByStation(Scored):
    station: str


class ByMonth(Scored):
    month: str


class ByModel(Document):
    """Three forecasts' skill over climatology, on the cases that a weather model spoke of."""

    model: str
    issue: Issue
    lead: int
    forecasts: int
    climatology_crps_mm: float
    gauges_skill: float | None
    raw_skill: float | None
    blend_skill: float | None


class Verification(Document):
    first: dt.date = Field(serialization_alias="from")
    last: dt.date = Field(serialization_alias="to")
    lead: int
    threshold_mm: int
    chance: float
    simulated: bool
    by_lead: list[ByLead]
    by_station: list[ByStation]
    by_month: list[ByMonth]
    guidance: list[ByModel]
    reliability: list[Reliability]


@router.get("/verification", summary="Score past forecasts against what fell")
def get_verification(
    _: Reader,
    forecast_cache: TheForecastCache,
    origins: Annotated[DayRange, Depends(recent_days(USUAL_DAYS))],
    station: str | None = None,
    lead: Annotated[int, Query(ge=1, le=LEADS, description="For all but `by_lead`.")] = 1,
    threshold_mm: int = CLASS_EDGES_MM[-1],
    chance: Annotated[float, Query(gt=0, le=1, description="Counts as a warning.")] = USUAL_CHANCE,
) -> Verification:
    """Scores the forecasts issued in the last 120 days by default, and in at most 366."""
    if threshold_mm not in THRESHOLDS_MM:
        raise FieldError.at("threshold_mm", f"should be one of {THRESHOLDS_MM}")
    return verification(
        forecast_cache.runtime, station, Question(*origins, lead, threshold_mm, chance)
    )


class AreaLead(Document):
    issue: Issue
    lead: int
    forecasts: int
    crps_mm: float
    climatology_crps_mm: float
    skill: float | None


class AreaVerification(Document):
    area: str
    simulated: bool
    by_lead: list[AreaLead]


@router.get("/areas/{id}/verification", summary="Score an area's past forecasts")
def get_area_verification(
    _: Reader,
    name: AreaName,
    forecast_cache: TheForecastCache,
    origins: Annotated[DayRange, Depends(recent_days(USUAL_DAYS))],
) -> AreaVerification:
    area = current_areas(runtime := forecast_cache.runtime).find(name)
    rows = [*map(AreaLead.model_validate, area_scores(runtime, area, *origins))]
    return AreaVerification(area=area.id, simulated=runtime.simulated, by_lead=rows)


def verification(runtime: Runtime, station: str | None, asked: Question) -> Verification:
    found = verify(runtime, station, asked)
    return Verification.model_validate(asked._asdict() | found | {"simulated": runtime.simulated})
