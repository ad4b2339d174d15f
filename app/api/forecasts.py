"""Live forecasts and hindcasts."""

import json
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from app.api.auth import SCHEME, authorise
from app.api.formats import JSON, Format
from app.api.inputs import IsoDay, StationName
from app.api.polls import Polls
from app.core.access import Role
from app.core.errors import FieldError
from app.core.raindays import Issue
from app.forecasting.document import Forecast, with_members
from app.forecasting.issue import hindcast

router = APIRouter(tags=["Forecasts"])

# The shipped bundle's hindcast from BMD's record, on the eve of Sylhet's flood of 2022.
EXAMPLE = json.loads(Path(__file__).with_name("example_forecast.json").read_bytes())

_NOT_MODIFIED: dict[str, Any] = {"description": "The client's copy is current."}


Members = Annotated[bool, Query(description="Adds each member's own estimate to each day.")]


class Uncovered(BaseModel):
    station: str
    cause: str


class Forecasts(BaseModel):
    forecasts: list[Forecast]
    without_forecast: list[Uncovered]


@router.head("/stations/{id}/forecast", include_in_schema=False)
@router.get(
    "/stations/{id}/forecast",
    summary="Get a station's forecast",
    response_model=Forecast,
    responses={200: {"content": {"application/json": {"example": EXAMPLE}}}, 304: _NOT_MODIFIED},
    openapi_extra={"security": [{}, {SCHEME.scheme_name: []}]},
)
async def get_forecast(
    request: Request,
    name: StationName,
    origin: Annotated[IsoDay | None, Query(description="Asks for a hindcast.")] = None,
    issue: Annotated[Issue | None, Query(description="The hindcast's; morning by default.")] = None,
    members: Members = False,
) -> Response:
    """The live forecast is open, and honours `If-None-Match`. A hindcast needs a key."""
    polls: Polls = request.app.state.polls
    if origin is None:
        if issue is not None:
            raise FieldError.at("issue", "only a hindcast has a choice of issue; give `origin` too")
        return (await polls.station(name, members)).answer(request.headers)
    await authorise(request, Role.READER)
    past = await run_in_threadpool(hindcast, polls.board.desk, name, origin, issue or Issue.MORNING)
    body = past.forecast.model_dump_json().encode()
    return Response(with_members(body, past.members) if members else body, 200, None, JSON)


@router.head("/forecasts", include_in_schema=False)
@router.get(
    "/forecasts",
    summary="Get every station's forecast",
    response_model=Forecasts,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}, 304: _NOT_MODIFIED},
)
async def get_forecasts(
    request: Request,
    form: Annotated[Format, Query(alias="format")] = Format.JSON,
    members: Members = False,
) -> Response:
    """`csv` has a row per station and day, and `totals-csv` a row per station and total."""
    if members and form is not Format.JSON:
        raise FieldError.at("members", "only JSON holds the members' estimates")
    polls: Polls = request.app.state.polls
    return (await polls.network(form, members)).answer(request.headers)
