"""Every value that a station's day has had."""

from itertools import groupby

from fastapi import APIRouter, Response

from app.api.inputs import IsoDay
from app.api.observations import day_history
from app.core.access import Role
from app.core.errors import FieldError
from app.core.raindays import DAY
from app.core.readings import Readings
from app.core.variables import CODES, FILED, MODELLED, RAIN, RAIN_QUALIFIERS, SO_FAR
from app.web.entry import require_within_record
from app.web.visits import Form, Observer, Reader, redirect

router = APIRouter()

# Each is erased with whatever says what it means.
_ERASED = {name: (name,) for name in FILED} | {
    RAIN: (RAIN, *(name for name in RAIN_QUALIFIERS if name != MODELLED)),
    SO_FAR: (SO_FAR, "as_of"),
}


@router.get("/console/data/{name}/{day}")
def get_history(visit: Reader, name: str, day: IsoDay) -> Response:
    desk, station = visit.board.desk, visit.board.register().find(name)
    require_within_record(day, desk.clock())
    found, own = day_history(desk, station, day), visit.holder(Role.READER).stations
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
    board, caller = visit.board, visit.holder(Role.OBSERVER)
    caller.require_station(id_ := board.register().find(name).id)
    if form.get("field") not in _ERASED:
        raise FieldError.at("field", "is not one that can be erased")
    readings = Readings.from_rows([(id_, day, each, None) for each in _ERASED[form["field"]]])
    visit.request.app.state.intake.report(readings, f"key {caller.name}", lambda _: "date")
    return redirect(f"/console/data/{id_}/{day}", done="erased")
