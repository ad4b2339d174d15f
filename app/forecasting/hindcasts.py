"""Past forecasts, made again from the record as it stands."""

from datetime import date

from app.core.errors import FieldError
from app.core.raindays import EARLIEST_DAY, Issue
from app.forecasting.compose import Composed, compose
from app.forecasting.desk import Desk
from app.forecasting.remarks import Remarks
from app.inference.forecaster import SCREENED_LOOKBACK


def hindcast(desk: Desk, name: str, origin: date, which: Issue) -> Composed:
    """What the service would have said at that issue's time, from today's record."""
    with desk.database.read() as connection:
        view, now = desk.view(connection), desk.clock()
        station = view.register.find(name)
        view.require_covered(station)
        calendar = station.calendar
        if origin < EARLIEST_DAY:
            raise FieldError.at("origin", f"{origin} is before {EARLIEST_DAY}")
        if origin > calendar.today(now) or calendar.issue_time(origin, which) > now:
            raise FieldError.at("origin", f"the {which} issue of {origin} is in the future")
        days = origin - SCREENED_LOOKBACK, origin
        reader = view.live.reader(connection, view.manifest.variables, *days)
    reports = reader.for_hindcast(view.forecaster.network.peers)
    moment = calendar.issue_time(origin, which)
    (composed,) = compose(desk, view, reports, Remarks(), [station.id], moment, (origin, which))
    return composed
