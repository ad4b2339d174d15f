"""The /areas routes, and the traces and observed series of areas and stations."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.alerts import rulebook
from app.api.caching import NOT_MODIFIED, Encoded, reusable
from app.api.inputs import AreaName, RawBody, StationName, TheForecastCache, documented_body
from app.api.ranges import Days
from app.api.sheets import Sheet, answer
from app.areas import observed, queries, traces
from app.areas.forecast import area_forecast
from app.areas.register import add_areas, current_areas, load_areas
from app.areas.schemas import AreaForecast, AreaItem, AreaList, RainSeries
from app.areas.weights import Area
from app.errors import ConflictError, FieldError
from app.forecasts.cache import ForecastCache
from app.forecasts.formats import CSV, JSON
from app.forecasts.polls import Polls
from app.keys.auth import Admin, Reader
from app.science.stations import Station

router = APIRouter(tags=["Areas and traces"])

MAX_PLACES = 100
XML = "application/xml"


class Form(StrEnum):
    JSON = "json"
    CSV = "csv"
    PI_XML = "pi-xml"


AskedForm = Annotated[Form, Query(alias="format")]
Ids = Annotated[str, Query(description="Ids, with commas between.")]

_FORMS: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}, XML: {}}}}
_EXAMPLE = {"name": "Upper Surma", "gauges": {"sylhet": 0.7, "srimangal": 0.3}}


@router.get("/areas", summary="List the areas", response_model=AreaList)
def list_areas(forecast_cache: TheForecastCache, request: Request) -> Response:
    areas = current_areas(forecast_cache.runtime)
    body = AreaList(areas=[*map(areas.item, areas.definitions)]).model_dump_json()
    return reusable(request, Encoded.by_content(body.encode(), JSON))


@router.post(
    "/areas",
    status_code=201,
    summary="Add areas",
    openapi_extra=documented_body({"type": "object"}, gauges=_EXAMPLE),
)
def post_areas(
    _: Admin,
    body: RawBody,
    forecast_cache: TheForecastCache,
    name_field: Annotated[str | None, Query(description="The property that names each.")] = None,
    rain_day_hour: Annotated[int | None, Query(ge=0, le=23, description="Of its gauges.")] = None,
) -> AreaList:
    """The body is GeoJSON, or a `name` and `gauges` with weights. Any fault adds none."""
    added = add_areas(forecast_cache.runtime, body, name_field, rain_day_hour)
    forecast_cache.refresh()
    return AreaList(areas=added)


@router.get("/areas/{id}", summary="Get an area")
def get_area(name: AreaName, forecast_cache: TheForecastCache) -> AreaItem:
    return current_areas(forecast_cache.runtime).item(name)


@router.delete("/areas/{id}", status_code=204, summary="Delete an area")
def delete_area(_: Admin, name: AreaName, forecast_cache: TheForecastCache) -> None:
    with forecast_cache.runtime.database.write() as connection:
        area = load_areas(connection, forecast_cache.runtime.view(connection)).definition(name)
        if area.kind == "division":
            raise ConflictError(f"{area.id} comes from the stations' `division`")
        for rule in rulebook.load(connection).values():
            if area.id in (rule.areas or ()):
                raise ConflictError(f"the rule {rule.id} watches {area.id}; change that first")
        queries.delete(connection, area.id)
    forecast_cache.refresh()


@router.get(
    "/areas/{id}/forecast",
    summary="Get the forecast of an area's mean rain",
    response_model=AreaForecast,
    responses={304: NOT_MODIFIED},
)
async def get_forecast(
    name: AreaName, forecast_cache: TheForecastCache, request: Request
) -> Response:
    shown, runtime = await _polls(request).shown(), forecast_cache.runtime

    def body() -> bytes:
        area, bundle = current_areas(runtime).find(name), forecast_cache.view.forecaster.bundle
        return area_forecast(area, shown, bundle, runtime.clock()).body

    return reusable(request, Encoded.by_content(await run_in_threadpool(body), JSON))


@router.get(
    "/traces",
    summary="Get several places' traces",
    response_model=traces.TraceSet,
    responses=_FORMS,
)
async def get_traces(
    request: Request, stations: Ids = "", areas: Ids = "", form: AskedForm = Form.JSON
) -> Response:
    """They come from one moment's forecasts, and so belong together."""
    names = [[*dict.fromkeys(filter(None, each.split(",")))] for each in (stations, areas)]
    if not 0 < len(names[0]) + len(names[1]) <= MAX_PLACES:
        raise FieldError.at("stations", f"give 1 to {MAX_PLACES} places in `stations` and `areas`")
    return await _traces(request, names[0], names[1], form, alone=False)


@router.get(
    "/stations/{id}/traces",
    summary="Get a station's traces",
    response_model=traces.Traces,
    responses=_FORMS,
)
async def get_station_traces(
    name: StationName, request: Request, form: AskedForm = Form.JSON
) -> Response:
    return await _traces(request, [name], [], form, alone=True)


@router.get(
    "/areas/{id}/traces",
    summary="Get an area's traces",
    response_model=traces.Traces,
    responses=_FORMS,
)
async def get_area_traces(
    name: AreaName, request: Request, form: AskedForm = Form.JSON
) -> Response:
    return await _traces(request, [], [name], form, alone=True)


@router.get("/stations/{id}/dry-spell", summary="See the dry spell so far, and its chance to last")
async def get_dry_spell(
    _: Reader, name: StationName, forecast_cache: TheForecastCache, request: Request
) -> traces.DrySpell:
    station = forecast_cache.view.register.find(name)
    issued = {station.id: await _polls(request).issued(station)}
    return await run_in_threadpool(traces.dry_spell, forecast_cache.runtime, station, issued)


@router.get(
    "/stations/{id}/rain",
    summary="Get a station's rain, with gaps filled",
    response_model=RainSeries,
    responses=_FORMS,
)
def get_station_rain(
    _: Reader,
    name: StationName,
    forecast_cache: TheForecastCache,
    days: Days,
    form: AskedForm = Form.JSON,
) -> Response:
    return _series(forecast_cache, forecast_cache.register().find(name), days, form)


@router.get(
    "/areas/{id}/rain",
    summary="Get an area's observed mean rain",
    response_model=RainSeries,
    responses=_FORMS,
)
def get_area_rain(
    _: Reader,
    name: AreaName,
    forecast_cache: TheForecastCache,
    days: Days,
    form: AskedForm = Form.JSON,
) -> Response:
    return _series(forecast_cache, current_areas(forecast_cache.runtime).find(name), days, form)


def _polls(request: Request) -> Polls:
    polls: Polls = request.app.state.polls
    return polls


def _series(
    forecast_cache: ForecastCache, place: Station | Area, days: Days, form: Form
) -> Response:
    series = observed.rain_series(forecast_cache.runtime, place, *days)
    if form is Form.PI_XML:
        return Response(observed.as_pi_xml(series, place), media_type=XML)
    return answer(series, Sheet(form.value))


async def _traces(
    request: Request, stations: Sequence[str], areas: Sequence[str], form: Form, *, alone: bool
) -> Response:
    shown, forecast_cache = await _polls(request).shown(), _polls(request).forecast_cache
    runtime, view = forecast_cache.runtime, forecast_cache.view

    def encoded() -> Encoded:
        gauges, now = [*map(view.register.find, stations)], runtime.clock()
        for gauge in gauges:
            view.require_covered(gauge)
        places: list[Station | Area] = [
            *gauges,
            *(current_areas(runtime).find(name) for name in areas),
        ]
        drawn = [traces.Drawn.of(place, shown, view.forecaster.bundle, now) for place in places]
        found = traces.trace_set(drawn, shown, now, runtime.simulated)
        if form is Form.JSON:
            body = (found.places[0] if alone else found).model_dump_json().encode()
            return Encoded.by_content(body, JSON)
        if form is Form.CSV:
            return Encoded.by_content(traces.as_csv(found), CSV)
        return Encoded.by_content(traces.as_pi_xml(found, drawn), XML)

    return reusable(request, await run_in_threadpool(encoded))
