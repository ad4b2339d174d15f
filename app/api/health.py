"""Liveness and readiness."""

from typing import Literal

from fastapi import APIRouter, Request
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


@router.get("/readyz", summary="Can it store reports, issue forecasts and send alerts?")
def readyz(board: TheBoard, request: Request) -> Ready:
    if board.cut_off:
        raise UnavailableError("cannot refresh forecasts")
    desk = board.desk
    manifest = desk.current_view().manifest  # raises if the store is out of reach
    for ticker in request.app.state.tickers:
        if not ticker.healthy:
            raise UnavailableError(f"cannot {ticker.job}")
    return Ready(
        model_version=manifest.version, data_credit=manifest.credit, simulated=desk.simulated
    )
