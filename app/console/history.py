"""Every value that a station's day has had."""

from itertools import groupby

from fastapi import APIRouter, Response

from app.api.inputs import IsoDay
from app.console.entry import require_within_record
from app.console.visits import Form, Observer, Reader, redirect
from app.errors import FieldError
from app.keys.access import Role
from app.observations.routes import day_history
from app.science.raindays import DAY
from app.science.readings import Readings
from app.science.variables import CODES, FILED, MODELLED, RAIN, RAIN_QUALIFIERS, SO_FAR

router = APIRouter()

# Each is erased with whatever says what it means.
_ERASED = {name: (name,) for name in FILED} | {
    RAIN: (RAIN, *(name for name in RAIN_QUALIFIERS if name != MODELLED)),
    SO_FAR: (SO_FAR, "as_of"),
}


@router.get("/console/data/{name}/{day}")
def get_history(visit: Reader, name: str, day: IsoDay) -> Response:
    runtime, station = visit.forecast_cache.runtime, visit.forecast_cache.register().find(name)
    require_within_record(day, runtime.clock())
    found, own = day_history(runtime, station, day), visit.holder(Role.READER).stations
    versions = sorted(found.history, key=lambda version: CODES[version.field])
    return visit.page(
        "history.html",
        station=station,
        day=day,
        period=[station.calendar.local(station.calendar.rain_day_end(d)) for d in (day - DAY, day)],
        fields={field: [*its][::-1] for field, its in groupby(versions, lambda v: v.field)},
        verdicts=found.verdicts,
        erasable=_ERASED if visit.may(Role.OBSERVER) and (own is None or station.id in own) else {},
    )


@router.post("/console/data/{name}/{day}")
def erase(visit: Observer, name: str, day: IsoDay, form: Form) -> Response:
    forecast_cache, caller = visit.forecast_cache, visit.holder(Role.OBSERVER)
    caller.require_station(id_ := forecast_cache.register().find(name).id)
    if form.get("field") not in _ERASED:
        raise FieldError.at("field", "is not one that can be erased")
    readings = Readings.from_rows([(id_, day, each, None) for each in _ERASED[form["field"]]])
    visit.request.app.state.intake.report(readings, f"key {caller.name}", lambda _: "date")
    return redirect(f"/console/data/{id_}/{day}", done="erased")
