"""/models."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.api.auth import Reader
from app.api.inputs import TheBoard
from app.core.raindays import Issue
from app.inference.card import Card
from app.inference.fallback import Evidence
from app.inference.manifest import Period, Scores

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
def get_models(_: Reader, board: TheBoard) -> ServedModel:
    return ServedModel.model_validate(board.view.manifest, from_attributes=True)
