"""Liveness and readiness."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from app.api.inputs import TheJobMonitor
from app.errors import UnavailableError
from app.jobs.monitor import STALL_S
from app.platform.job_queue import Kind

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
async def readyz(monitor: TheJobMonitor) -> Ready:
    # From memory, so that it answers while every thread waits for the store.
    forecast_cache = monitor.forecast_cache
    if forecast_cache.cut_off:
        raise UnavailableError("cannot refresh forecasts")
    for kind in Kind:
        if monitor.waited_s(kind) >= STALL_S:
            raise UnavailableError(f"no worker is running the {kind} jobs")
    runtime, manifest = forecast_cache.runtime, forecast_cache.view.manifest
    return Ready(
        model_version=manifest.version, data_credit=manifest.credit, simulated=runtime.simulated
    )
