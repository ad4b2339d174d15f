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
from app.api.auth import Reader, Reviewer
from app.api.formats import CSV
from app.api.inputs import StationName, TheBoard
from app.api.long_requests import run_for
from app.api.ranges import AnyDays, DayRange
from app.forecasting import holdings, importing
from app.forecasting.desk import Desk
from app.forecasting.receipts import PastImport, Undone
from app.jobs import scratch

router = APIRouter(tags=["Observations"])


class Imports(BaseModel):
    imports: list[PastImport] = Field(description="Those that changed something, newest first.")


@router.get("/imports", summary="List the imports")
def list_imports(
    _: Reader,
    board: TheBoard,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
    before: Annotated[
        int, Query(ge=1, le=importing.LAST_ID, description="An import's id.")
    ] = importing.LAST_ID,
) -> Imports:
    return Imports(imports=importing.past_imports(board.desk, limit, before - 1))


@router.delete("/imports/{id}", summary="Undo an import")
async def undo_import(
    _: Reviewer,
    number: Annotated[int, Path(alias="id", ge=1, le=importing.LAST_ID)],
    board: TheBoard,
    request: Request,
) -> Undone:
    """The store becomes what the other imports and reports would have made it alone."""
    task = partial(importing.undo_import, import_id=number)
    if await run_in_threadpool(importing.is_small, board.desk, number):
        undone = await run_in_threadpool(task, board.desk)
    else:
        undone = await run_for(request, "writes", task)
    await run_in_threadpool(request.app.state.watch.step)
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
    board: TheBoard,
    request: Request,
    _form: Annotated[Literal["csv"], Query(alias="format")] = "csv",
) -> Response:
    """As CSV, which `POST /observations` takes back."""
    ids = [station.id for station in await run_in_threadpool(board.register)]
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
    response_model=holdings.Completeness,
    responses={200: sheets.ALSO_CSV},
)
def get_completeness(
    _: Reader, name: StationName, board: TheBoard, form: sheets.AskedSheet = sheets.Sheet.JSON
) -> Response:
    return sheets.answer(holdings.completeness(board.desk, board.register().find(name)), form)


def station_csv(desk: Desk, id_: str, days: DayRange) -> Response:
    holdings.export(desk, [id_], *days, text := io.StringIO())
    return Response(text.getvalue(), media_type=CSV)


def _write(path: FilePath, ids: Sequence[str], first: date, last: date, desk: Desk) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        holdings.export(desk, ids, first, last, file)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, 2**20), b"")
