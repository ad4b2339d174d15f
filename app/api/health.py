"""Liveness and readiness."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from app.api.inputs import TheBoard
from app.core.errors import UnavailableError

router = APIRouter(tags=["Health"])


class Alive(BaseModel):
    status: Literal["ok"] = "ok"


class Ready(Alive):
    model_version: str
    data_credit: str
    simulated: bool


@router.get("/healthz", summary="Is the process alive?")
async def healthz() -> Alive:
    return Alive()


@router.get("/readyz", summary="Can it store reports and issue forecasts?")
def readyz(board: TheBoard) -> Ready:
    desk = board.desk
    manifest = desk.current_view().manifest  # raises if the store is out of reach
    if not board.healthy:
        raise UnavailableError("forecasts are not being refreshed")
    return Ready(
        model_version=manifest.version, data_credit=manifest.credit, simulated=desk.simulated
    )
