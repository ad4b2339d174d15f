"""Posting weather models' runs, and seeing what each has earned."""

import io
from collections.abc import Sequence
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, TypeAdapter

from app.api.inputs import (
    Identifier,
    StationName,
    TheForecastCache,
    documented_body,
    json_bytes,
    parse_json,
    sniffed,
    validate,
)
from app.api.long_requests import run_for
from app.api.parameters import given_parameters
from app.errors import FieldError
from app.forecasts.formats import CSV
from app.guidance import status, storing
from app.guidance.files.given import Given, model_name
from app.guidance.schemas import GuidanceReport, GuidanceStatus
from app.imports import uploads
from app.imports.readers.sources import Allowance, Named
from app.keys.access import Caller
from app.keys.auth import Observer, Reader, Reviewer
from app.runtime import Runtime

router = APIRouter(tags=["Guidance"])

# A process takes seconds to start, and this much JSON takes tenths of one to store.
_SMALL_BYTES = 1_000_000

_ROW = {
    "station": "sylhet",
    "model": "example",
    "run": "2022-06-15T12:00Z",
    "valid_from": "2022-06-17T00:00Z",
    "valid_to": "2022-06-17T06:00Z",
    "rain_mm": 31.5,
}
_BODY = documented_body({"type": "array", "items": {"type": "object"}}, rows=[_ROW])
_BODY["requestBody"]["content"]["application/octet-stream"] = {
    "schema": {"type": "string", "format": "binary"}
}


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: str | None = None
    dry_run: bool = False


_OPTIONS = TypeAdapter(_Options)


@router.post("/guidance", summary="Post a weather model's runs", openapi_extra=_BODY)
async def post_guidance(
    caller: Observer,
    request: Request,
    forecast_cache: TheForecastCache,
    model: Annotated[str | None, Query(description="For rows or grids that name none.")] = None,
    dry_run: bool = False,
) -> GuidanceReport:
    """A list of rows, or files: tables, GRIB or NetCDF. Any fault stores nothing."""
    is_json, body = await sniffed(request)
    runtime = forecast_cache.runtime
    if is_json:
        data = await json_bytes(request, body)
        task = partial(_store, caller, data, _Options(model=model, dry_run=dry_run))
        small = len(data) <= _SMALL_BYTES
        report = await (
            run_in_threadpool(task, runtime) if small else run_for(request, "guidance", task)
        )
    else:
        async with uploads.received(request, body, "upload") as (files, fields):
            if not files:
                raise FieldError.at("file", "the form holds no file, or was cut short")
            options = validate(_OPTIONS, dict(given_parameters(request)) | fields)
            report = await run_for(request, "guidance", partial(_store, caller, files, options))
    if not report.dry_run:
        await run_in_threadpool(request.app.state.monitor.finish_due_jobs)
    return report


@router.get("/guidance", summary="See what each weather model has earned")
def get_guidance(_: Reader, forecast_cache: TheForecastCache) -> GuidanceStatus:
    return status.status(forecast_cache.runtime)


@router.delete("/guidance/{id}", summary="Remove a weather model's runs", status_code=204)
def remove_model(
    _: Reviewer, model: Identifier, forecast_cache: TheForecastCache, request: Request
) -> None:
    storing.remove(forecast_cache.runtime, model)
    request.app.state.monitor.finish_due_jobs()


@router.get(
    "/stations/{id}/guidance",
    summary="Get a station's recent runs",
    response_class=Response,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
)
def get_runs(
    _: Reader,
    name: StationName,
    forecast_cache: TheForecastCache,
    model: Annotated[str | None, Query(pattern=r"^[a-z0-9_.-]{1,40}$")] = None,
) -> Response:
    """The periods that were received in the last ten days, as CSV that `POST /guidance` takes."""
    station = forecast_cache.register().find(name)
    status.export(forecast_cache.runtime, station.id, model, text := io.StringIO())
    return Response(text.getvalue(), media_type=CSV)


def _store(
    caller: Caller, sent: bytes | Sequence[Named], options: _Options, runtime: Runtime
) -> GuidanceReport:
    from app.guidance.files import reading, rows  # noqa: PLC0415  (they load pandas)

    register, now = runtime.current_view().register, runtime.clock()
    model = model_name(options.model) if options.model else None
    given: Given
    if isinstance(sent, bytes):
        given = rows.read_json(parse_json(sent), register, model, now)
    else:
        given = reading.read_runs(sent, register, model, now, Allowance())
    for id_ in {id_ for periods in given.runs.values() for id_ in periods.station.tolist()}:
        caller.require_station(id_)
    return storing.store(runtime, given, dry_run=options.dry_run)
