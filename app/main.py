"""The web application."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline

from app import demo
from app.api import (
    alerts,
    events,
    flags,
    forecasts,
    health,
    metrics,
    models,
    months,
    observations,
    problems,
    records,
    reports,
    reviews,
    rules,
    stations,
    verification,
    webhooks,
)
from app.api.auth import Keyring, RequireKey
from app.api.cors import AllowOpenReads
from app.api.parameters import refuse_unknown_parameters
from app.api.polls import Polls
from app.api.shortcut import PollShortcut, TakeTurns
from app.api.tracking import LimitRate, Track
from app.core.simulator import LABEL
from app.forecasting.board import Board
from app.forecasting.desk import Desk
from app.forecasting.explain import Explainer
from app.forecasting.ingest import Intake
from app.jobs.catching_up import Watch
from app.jobs.process import tune_process
from app.settings import load_settings
from app.web import console

DESCRIPTION = """\
Calibrated 10-day rainfall forecasts and monthly outlooks from a gauge network's daily reports.

Gauges give skill for a day or two, and cannot see an approaching cyclone. Where a day's
`skill` is near zero, it is only the seasonal normal, and no all-clear. `/readyz`
credits the data that the model was trained on.
"""

RESOURCES = (
    *(forecasts, reports, observations, alerts, rules, reviews, webhooks, events),
    *(records, months, flags, stations, models, verification, health, metrics),
)


def create_app(desk: Desk) -> FastAPI:
    """Return the application over a store that is ready. A `Worker` must run beside it."""
    board = Board(desk)
    watch = Watch(board)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        watch.step()
        with board.ticker.running(), watch.ticker.running():
            yield
        desk.database.close()

    # The offline variant serves the OpenAPI page's scripts itself, for closed networks.
    app = FastAPIOffline(
        title=f"Brishti demo. {LABEL}" if desk.simulated else "Brishti",
        version=version("brishti"),
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        responses=problems.DOCUMENTED,
    )
    app.state.board, app.state.polls, app.state.keyring = board, Polls(board), Keyring(desk)
    app.state.watch, app.state.notices = watch, alerts.Notices(watch)
    app.state.explainer = Explainer(board)
    app.state.hindcasting = asyncio.Lock()
    app.state.intake = Intake(board, watch.note_write)
    app.state.long_tasks = {"writes": asyncio.Lock(), "exports": asyncio.Lock()}
    for resource in RESOURCES:
        # A probe must not fail for a parameter of its own.
        strict = [] if resource in (health, metrics) else [Depends(refuse_unknown_parameters)]
        app.include_router(resource.router, dependencies=strict)
    console.install(app)
    problems.install(app)
    # The last to be added is the first to run.
    app.add_middleware(TakeTurns)
    app.add_middleware(PollShortcut, polls=app.state.polls, watch=watch)
    if desk.settings.private:
        app.add_middleware(RequireKey, keyring=app.state.keyring)
    if per_minute := desk.settings.requests_per_minute:
        app.add_middleware(LimitRate, per_minute=per_minute)
    if not desk.settings.private:
        app.add_middleware(AllowOpenReads)
    app.add_middleware(Track)
    return app


def worker(desk: Desk | None = None) -> FastAPI:
    """What each of `brishti serve`'s processes runs."""
    tune_process()
    app = create_app(desk or Desk(load_settings()))
    gc.freeze()  # or each full collection would walk every imported library, and stall requests
    return app


def demo_worker() -> FastAPI:
    return worker(Desk(load_settings(), demo.clock(), simulated=True))
