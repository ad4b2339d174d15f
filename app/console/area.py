"""An area's page."""

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from app.areas.forecast import area_forecast
from app.areas.observed import rain_series
from app.areas.register import current_areas
from app.areas.schemas import AreaForecast
from app.console.maps import Map
from app.console.overview import active_alerts
from app.console.station import RECENT_DAYS, fan_plot
from app.console.visits import Open
from app.keys.access import Role
from app.science.raindays import DAY

router = APIRouter()


@router.get("/console/areas/{name}")
async def get_area(visit: Open, name: str) -> Response:
    shown, runtime = await visit.request.app.state.polls.shown(), visit.forecast_cache.runtime

    def page() -> Response:
        areas, now = current_areas(runtime), runtime.clock()
        area, bundle = areas.find(name), visit.forecast_cache.view.forecaster.bundle
        forecast = AreaForecast.model_validate_json(area_forecast(area, shown, bundle, now).body)
        last, alerts = area.calendar.last_rain_day(now), active_alerts(visit)
        recent = None
        if visit.may(Role.READER):
            recent = rain_series(runtime, area, last - (RECENT_DAYS - 1) * DAY, last).days
        outline = areas.outline(area.id)
        drawn = Map(area.gauges, [point for ring in outline for point in ring])
        return visit.page(
            "area.html",
            area=area,
            forecast=forecast,
            fan=fan_plot(visit.language, forecast.days),
            alerts=alerts and [alert for alert in alerts if alert.area == area.id],
            recent=recent,
            map=drawn,
            outline=drawn.path(outline),
            labels=drawn.labels({g.id: visit.language.station(g.name) for g in area.gauges}),
        )

    return await run_in_threadpool(page)
