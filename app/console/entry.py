"""The grid for a day's reports."""

from collections import Counter
from collections.abc import Mapping
from datetime import date, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from app.api.inputs import IsoDay
from app.console.grid import Grid
from app.console.visits import Form, Observer, Reader, Visit, redirect
from app.errors import FieldError
from app.keys.access import Role
from app.observations import queries as observation_queries
from app.observations.bounds import impossible
from app.reports.intake import Intake
from app.science.raindays import DAY, EARLIEST_DAY
from app.science.readings import Readings
from app.science.variables import RAIN, WEATHER

router = APIRouter()

Chosen = Annotated[IsoDay | None, Query(alias="date")]
Columns = Literal["model", "all"]


@router.get("/console/data")
def get_grid(visit: Reader, day: Chosen = None, columns: Columns = "model") -> Response:
    return _page(visit, _grid(visit, day, columns, {}), columns)


@router.post("/console/data")
def post_grid(
    visit: Observer,
    day: Annotated[IsoDay, Query(alias="date")],
    form: Form,
    columns: Columns = "model",
) -> Response:
    """Store the grid's changes, once every cell is sound and each suspect one is confirmed."""
    forecast_cache, language, caller = (
        visit.forecast_cache,
        visit.language,
        visit.holder(Role.OBSERVER),
    )
    grid = _grid(visit, day, columns, form)
    for id_ in {name.partition(":")[0] for name in form if name.count(":") == 1}:
        caller.require_station(id_)
    rows = grid.changes(language)
    readings = Readings.from_rows(rows)
    for row in impossible(readings, forecast_cache.view.register, forecast_cache.runtime.clock()):
        id_, _, variable, _ = rows[row]
        cell = grid.cells.get((id_, variable)) or grid.cells[id_, RAIN]
        _, end = grid.period(forecast_cache.view.register.find(id_).calendar, cell.variable)
        cell.fault = language.say("its hours have not ended yet")
        if end <= forecast_cache.runtime.clock():
            cell.fault = language.say("the minimum is above the maximum")
    if any(cell.fault for cell in grid.cells.values()):
        return _page(visit, grid, columns, 422)
    intake: Intake = visit.request.app.state.intake
    for flag in intake.rehearse(readings, str).flags:
        grid.cells[flag.station, flag.field].doubt = language.say(flag.cause)
    if any(cell.doubt and not cell.confirmed for cell in grid.cells.values()):
        return _page(visit, grid, columns)
    receipt = intake.report(readings, f"key {caller.name}", str)
    saved = receipt.tally.stored + receipt.tally.corrected
    return redirect("/console/data", date=day, columns=columns, done=saved)


def require_within_record(day: date, now: datetime) -> None:
    if not EARLIEST_DAY < day <= now.date() + 2 * DAY:
        raise FieldError.at("date", f"{day} is in the future, or too long ago")


def _grid(visit: Visit, day: date | None, columns: Columns, form: Mapping[str, str]) -> Grid:
    runtime, own = visit.forecast_cache.runtime, visit.holder(Role.READER).stations
    stations = [
        s for s in visit.forecast_cache.register() if s.active and (own is None or s.id in own)
    ]
    stations.sort(key=lambda station: station.name.casefold())
    now, calendars = runtime.clock(), Counter(station.calendar for station in stations)
    day = day or (calendars.most_common(1)[0][0].last_rain_day(now) if stations else now.date())
    require_within_record(day, now)
    variables = (
        (RAIN, *WEATHER) if columns == "all" else visit.forecast_cache.view.manifest.variables
    )
    with runtime.database.read() as connection:
        stored = observation_queries.load(connection, [s.id for s in stations], day, day)
    return Grid(day, stations, variables, stored, form)


def _page(visit: Visit, grid: Grid, columns: Columns, status: int = 200) -> Response:
    now = visit.forecast_cache.runtime.clock()
    return visit.page("data.html", status, grid=grid, columns=columns, now=now, DAY=DAY)
