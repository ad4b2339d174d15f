"""Live forecasts and outlooks, and hindcasts of them."""

import json
from datetime import date
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from app.api.caching import NOT_MODIFIED, Encoded, reusable
from app.api.inputs import IsoDay, StationName, TheForecastCache, json_response
from app.api.sheets import ALSO_CSV, AskedSheet, Sheet
from app.errors import FieldError
from app.forecasts.any_place import PlaceForecast, place_forecast
from app.forecasts.explain import Explainer, Explanation
from app.forecasts.formats import JSON, WRITERS, Format
from app.forecasts.hindcasts import hindcast
from app.forecasts.polls import Content, Polls, as_part
from app.forecasts.schemas import Forecast
from app.keys.access import Role
from app.keys.auth import SCHEME, authorise
from app.outlooks.schemas import Outlook
from app.science.raindays import Issue

router = APIRouter(tags=["Forecasts"])

# The shipped bundle's hindcast from BMD's record, on the eve of Sylhet's flood of 2022.
EXAMPLE = json.loads(Path(__file__).with_name("example_forecast.json").read_bytes())

_EVERY_FORMAT: dict[str, Any] = {
    "content": {writer.media_type.partition(";")[0]: {} for writer in WRITERS.values()}
}
_KEY_OPTIONAL: dict[str, Any] = {"security": [{}, {SCHEME.scheme_name: []}]}

Origin = Annotated[IsoDay | None, Query(description="Asks for a hindcast.")]
PastIssue = Annotated[Issue | None, Query(description="The hindcast's; morning by default.")]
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
    responses={200: {"content": {"application/json": {"example": EXAMPLE}}}, 304: NOT_MODIFIED},
    openapi_extra=_KEY_OPTIONAL,
)
async def get_forecast(
    request: Request,
    name: StationName,
    origin: Origin = None,
    issue: PastIssue = None,
    members: Members = False,
) -> Response:
    """The live forecast is open, and honours `If-None-Match`. A hindcast needs a key."""
    return await _live_or_past(request, name, origin, issue, _asked(members))


@router.get(
    "/stations/{id}/forecast/explanation",
    summary="See why a station's forecast differs from the normal",
    response_model=Explanation,
)
async def get_explanation(request: Request, name: StationName) -> Response:
    """Shapley values of the live forecast, by group of reports."""
    station = request.app.state.forecast_cache.view.register.find(name)
    explainer: Explainer = request.app.state.explainer
    body = explainer.held(station) or await run_in_threadpool(explainer.explain, station)
    return reusable(request, Encoded.by_content(body, JSON))


@router.head("/stations/{id}/dry-days", include_in_schema=False)
@router.get(
    "/stations/{id}/dry-days",
    summary="Get a station's monthly outlook",
    response_model=Outlook,
    responses={200: ALSO_CSV, 304: NOT_MODIFIED},
    openapi_extra=_KEY_OPTIONAL,
)
async def get_outlook(
    request: Request,
    name: StationName,
    origin: Origin = None,
    issue: PastIssue = None,
    form: AskedSheet = Sheet.JSON,
) -> Response:
    """Dry days and rain for this month and the next 12. It is polled just as a forecast is."""
    part = Content.OUTLOOK_CSV if form is Sheet.CSV else Content.OUTLOOK
    return await _live_or_past(request, name, origin, issue, part)


@router.head("/forecasts", include_in_schema=False)
@router.get(
    "/forecasts",
    summary="Get every station's forecast",
    response_model=Forecasts,
    responses={200: _EVERY_FORMAT, 304: NOT_MODIFIED},
)
async def get_forecasts(
    request: Request,
    form: Annotated[Format, Query(alias="format")] = Format.JSON,
    members: Members = False,
) -> Response:
    """`csv` has a row per station and day, and `totals-csv` a row per station and total.

    `geojson` has a point per station, and `pi-xml` is for Delft-FEWS.
    """
    if members and form is not Format.JSON:
        raise FieldError.at("members", "only JSON holds the members' estimates")
    polls: Polls = request.app.state.polls
    return reusable(request, await polls.network(form, _asked(members)))


@router.get("/forecast", summary="Get a forecast for any place", response_model=PlaceForecast)
def get_place_forecast(
    forecast_cache: TheForecastCache,
    latitude: Annotated[float, Query(ge=-90, le=90, examples=[25.07])],
    longitude: Annotated[float, Query(ge=-180, le=180, examples=[91.4])],
) -> Response:
    """It is worked out for each request, from the gauges around the place."""
    return json_response(place_forecast(forecast_cache.runtime, latitude, longitude))


def _asked(members: bool) -> Content:
    return Content.MEMBERS if members else Content.FORECAST


async def _live_or_past(
    request: Request, name: str, origin: date | None, issue: Issue | None, part: Content
) -> Response:
    polls: Polls = request.app.state.polls
    if origin is None:
        if issue is not None:
            raise FieldError.at("issue", "only a hindcast has a choice of issue; give `origin` too")
        return reusable(request, await polls.station(name, part))
    await authorise(request, Role.READER)
    # In turns: threads would only fight for Python's lock, and each hold a year of the network.
    async with request.app.state.hindcasting:
        asked = name, origin, issue or Issue.MORNING
        past = await run_in_threadpool(hindcast, polls.forecast_cache.runtime, *asked)
    body = as_part(part, past.body, past.members, past.outlook)
    return Response(body, media_type=part.media_type)
