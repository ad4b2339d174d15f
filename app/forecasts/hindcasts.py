"""Past forecasts, made again from the record as it stands."""

from datetime import date

from app.errors import FieldError
from app.forecasts.annotations import Annotations
from app.forecasts.compose import Composed, compose
from app.guidance import storing as guidance_store
from app.models.forecaster import SCREENED_LOOKBACK
from app.platform import state
from app.runtime import Runtime
from app.science.raindays import EARLIEST_DAY, Issue


def hindcast(runtime: Runtime, name: str, origin: date, which: Issue) -> Composed:
    """Return what the service would have said at an issue's time, from today's record."""
    with runtime.database.read() as connection:
        view, now = runtime.view(connection), runtime.clock()
        station = view.register.find(name)
        view.require_covered(station)
        calendar = station.calendar
        if origin < EARLIEST_DAY:
            raise FieldError.at("origin", f"{origin} is before {EARLIEST_DAY}")
        if origin > calendar.today(now) or calendar.issue_time(origin, which) > now:
            raise FieldError.at("origin", f"the {which} issue of {origin} is in the future")
        days = origin - SCREENED_LOOKBACK, origin
        reader = view.record_cache.reader(connection, view.manifest.variables, *days)
        guidance = guidance_store.load(
            connection, state.tokens(connection), [station.id], origin, origin
        )
    reports = reader.for_hindcast(view.forecaster.network.peers)
    moment = calendar.issue_time(origin, which)
    (composed,) = compose(
        runtime,
        view,
        reports,
        Annotations(guidance=guidance),
        [station.id],
        moment,
        (origin, which),
    )
    return composed
