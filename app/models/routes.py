"""The /models route."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.api.inputs import TheForecastCache
from app.keys.auth import Reader
from app.models.card import Card
from app.models.fallback import Evidence
from app.models.manifest import Period, Scores
from app.science.raindays import Issue

router = APIRouter(tags=["Models"])


class ServedModel(BaseModel):
    version: str
    format: int
    credit: str
    trained: Period
    validated: Period
    scored: Period
    variables: list[str]
    members: list[str]
    scores: dict[Issue, Scores]
    skill: dict[Issue, dict[Evidence, list[float]]] = Field(description="By who reported.")
    card: Card


@router.get("/models", summary="Get the serving bundle's model card")
def get_models(_: Reader, forecast_cache: TheForecastCache) -> ServedModel:
    return ServedModel.model_validate(forecast_cache.view.manifest, from_attributes=True)
