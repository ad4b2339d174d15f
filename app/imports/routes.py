"""The record as a whole: imports, exports and completeness."""

import io
import os
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from pathlib import Path as FilePath
from typing import IO, Annotated, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from app.api import sheets
from app.api.inputs import StationName, TheForecastCache
from app.api.long_requests import run_for
from app.api.ranges import AnyDays, DayRange
from app.forecasts.formats import CSV
from app.imports import exporting, importing
from app.imports.schemas import PastImport, Undone
from app.keys.auth import Reader, Reviewer
from app.platform import scratch
from app.runtime import Runtime

router = APIRouter(tags=["Observations"])


class Imports(BaseModel):
    imports: list[PastImport] = Field(description="Those that changed something, newest first.")


@router.get("/imports", summary="List the imports")
def list_imports(
    _: Reader,
    forecast_cache: TheForecastCache,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
    before: Annotated[
        int, Query(ge=1, le=importing.LAST_ID, description="An import's id.")
    ] = importing.LAST_ID,
) -> Imports:
    return Imports(imports=importing.past_imports(forecast_cache.runtime, limit, before - 1))


@router.delete("/imports/{id}", summary="Undo an import")
async def undo_import(
    _: Reviewer,
    number: Annotated[int, Path(alias="id", ge=1, le=importing.LAST_ID)],
    forecast_cache: TheForecastCache,
    request: Request,
) -> Undone:
    """The store becomes what the other imports and reports would have made it alone."""
    task = partial(importing.undo_import, import_id=number)
    if await run_in_threadpool(importing.is_small, forecast_cache.runtime, number):
        undone = await run_in_threadpool(task, forecast_cache.runtime)
    else:
        undone = await run_for(request, "writes", task)
    await run_in_threadpool(request.app.state.monitor.finish_due_jobs)
    return undone


@router.get(
    "/observations",
    summary="Export every station's observations",
    response_class=Response,
    responses={200: sheets.ALSO_CSV},
)
async def export(
    _: Reader,
    days: AnyDays,
    forecast_cache: TheForecastCache,
    request: Request,
    _form: Annotated[Literal["csv"], Query(alias="format")] = "csv",
) -> Response:
    """The answer is CSV, which `POST /observations` takes back."""
    ids = [station.id for station in await run_in_threadpool(forecast_cache.register)]
    with scratch.folder() as folder:
        path = folder / "observations.csv"
        await run_for(request, "exports", partial(_write, path, ids, *days))
        file = path.open("rb")  # so that it can be sent after its folder has gone
    headers = {
        "Content-Disposition": f'attachment; filename="{path.name}"',
        "Content-Length": str(os.fstat(file.fileno()).st_size),
    }
    return StreamingResponse(_chunks(file), headers=headers, media_type=CSV)


@router.get(
    "/stations/{id}/completeness",
    summary="See how complete a station's record is",
    response_model=exporting.Completeness,
    responses={200: sheets.ALSO_CSV},
)
def get_completeness(
    _: Reader,
    name: StationName,
    forecast_cache: TheForecastCache,
    form: sheets.AskedSheet = sheets.Sheet.JSON,
) -> Response:
    return sheets.answer(
        exporting.completeness(forecast_cache.runtime, forecast_cache.register().find(name)), form
    )


def station_csv(runtime: Runtime, id_: str, days: DayRange) -> Response:
    exporting.export(runtime, [id_], *days, text := io.StringIO())
    return Response(text.getvalue(), media_type=CSV)


def _write(path: FilePath, ids: Sequence[str], first: date, last: date, runtime: Runtime) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        exporting.export(runtime, ids, first, last, file)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, 2**20), b"")
