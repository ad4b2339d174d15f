"""The web application."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import get_args

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline

from app import demo
from app.alerts import routes as alerts_routes
from app.alerts import rule_routes
from app.api import problems
from app.api.cors import AllowOpenReads
from app.api.long_requests import Queue
from app.api.parameters import refuse_unknown_parameters
from app.api.shortcut import PollShortcut, TakeTurns
from app.api.tracking import LimitRate, Track
from app.areas import routes as areas_routes
from app.console import routes as console_routes
from app.forecasts import routes as forecasts_routes
from app.forecasts.cache import ForecastCache
from app.forecasts.explain import Explainer
from app.forecasts.polls import Polls
from app.guidance import routes as guidance_routes
from app.imports import routes as imports_routes
from app.jobs.monitor import JobMonitor
from app.jobs.process import tune_process
from app.keys.auth import Keyring, RequireKey
from app.models import routes as models_routes
from app.monitoring import health, metrics
from app.observations import routes as observations_routes
from app.outlooks import routes as outlooks_routes
from app.places import routes as places_routes
from app.platform.settings import load_settings
from app.quality import routes as quality_routes
from app.reports import logger_routes
from app.reports import routes as reports_routes
from app.reports.intake import Intake
from app.reviews import routes as reviews_routes
from app.runtime import Runtime
from app.science.simulator import LABEL
from app.verification import routes as verification_routes
from app.webhooks import event_routes
from app.webhooks import routes as webhooks_routes

DESCRIPTION = """\
Calibrated 10-day rainfall forecasts and monthly outlooks from a gauge network's daily reports.

Gauges give skill for a day or two, and cannot see an approaching cyclone; weather models' guidance
can. Where a day's `skill` is near zero, it is only the seasonal normal, and no all-clear. `/readyz`
credits the data that the model was trained on.
"""

RESOURCES = (
    forecasts_routes,
    reports_routes,
    logger_routes,
    observations_routes,
    guidance_routes,
    areas_routes,
    alerts_routes,
    rule_routes,
    reviews_routes,
    webhooks_routes,
    event_routes,
    imports_routes,
    outlooks_routes,
    quality_routes,
    places_routes,
    models_routes,
    verification_routes,
    health,
    metrics,
)


def create_app(runtime: Runtime) -> FastAPI:
    """Return the application over a store that is ready. A `Worker` must run beside it."""
    forecast_cache = ForecastCache(runtime)
    monitor = JobMonitor(forecast_cache)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        monitor.finish_due_jobs()
        with forecast_cache.ticker.running(), monitor.ticker.running():
            yield
        runtime.database.close()

    # The offline variant serves the OpenAPI page's scripts itself, for closed networks.
    app = FastAPIOffline(
        title=f"Brishti demo. {LABEL}" if runtime.simulated else "Brishti",
        version=version("brishti"),
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        responses=problems.DOCUMENTED,
    )
    app.state.forecast_cache, app.state.polls, app.state.keyring = (
        forecast_cache,
        Polls(forecast_cache),
        Keyring(runtime),
    )
    app.state.monitor, app.state.notices = monitor, alerts_routes.Notices(monitor)
    app.state.explainer = Explainer(forecast_cache)
    app.state.hindcasting = asyncio.Lock()
    app.state.intake = Intake(forecast_cache, monitor.note_write)
    app.state.long_tasks = {name: asyncio.Lock() for name in get_args(Queue)}
    for resource in RESOURCES:
        # A probe must not fail for a parameter of its own.
        strict = [] if resource in (health, metrics) else [Depends(refuse_unknown_parameters)]
        app.include_router(resource.router, dependencies=strict)
    console_routes.install(app)
    problems.install(app)
    # The last to be added is the first to run.
    app.add_middleware(TakeTurns)
    app.add_middleware(PollShortcut, polls=app.state.polls, monitor=monitor)
    if runtime.settings.private:
        app.add_middleware(RequireKey, keyring=app.state.keyring)
    if per_minute := runtime.settings.requests_per_minute:
        app.add_middleware(LimitRate, per_minute=per_minute)
    if not runtime.settings.private:
        app.add_middleware(AllowOpenReads)
    app.add_middleware(Track)
    return app


def worker(runtime: Runtime | None = None) -> FastAPI:
    """Build the application that each of `brishti serve`'s processes runs."""
    tune_process()
    app = create_app(runtime or Runtime(load_settings()))
    gc.freeze()  # or each full collection would walk every imported library, and stall requests
    return app


def demo_worker() -> FastAPI:
    return worker(Runtime(load_settings(), demo.clock(), simulated=True))
