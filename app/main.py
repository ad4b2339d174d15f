"""The web application."""

import asyncio
import ctypes
import gc
import platform
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline

from app import demo
from app.alerts.watch import Watch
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
from app.api.polls import Polls, PollShortcut
from app.api.tracking import LimitRate, Track
from app.core.simulator import LABEL
from app.delivery.courier import Courier
from app.forecasting.board import Board
from app.forecasting.desk import Desk
from app.forecasting.explain import Explainer
from app.settings import load_settings
from app.store.forecasts import outdate_all
from app.web import console

DESCRIPTION = """\
Calibrated 10-day rainfall forecasts and monthly outlooks from a gauge network's daily reports.

Gauges give skill for a day or two, and cannot see an approaching cyclone. Where a day's
`skill` is near zero, it is only the seasonal normal, and no all-clear. `/readyz`
credits the data that the model was trained on.
"""

SWITCH_S = 0.0001
_M_ARENA_MAX = -8

RESOURCES = (
    *(forecasts, reports, observations, alerts, rules, reviews, webhooks, events),
    *(records, months, flags, stations, models, verification, health, metrics),
)


def create_app(desk: Desk) -> FastAPI:
    """The application over a desk whose store is ready, as `open_desk` leaves it."""
    board, courier = Board(desk), Courier(desk)
    watch = Watch(board, courier.ticker.wake)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with desk.database.write() as connection:
            outdate_all(connection)  # the bundle or the settings may have changed
        with board.ticker.running(), courier.running(), watch.ticker.running():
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
    app.state.long_job = asyncio.Lock()  # one at a time, for its memory
    app.state.tickers = board.ticker, watch.ticker, courier.ticker
    for resource in RESOURCES:
        # A probe must not fail for a parameter of its own.
        strict = [] if resource in (health, metrics) else [Depends(refuse_unknown_parameters)]
        app.include_router(resource.router, dependencies=strict)
    console.install(app)
    problems.install(app)
    app.add_middleware(PollShortcut, polls=app.state.polls)
    # The last to be added is the first to run.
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
    # With Python's 5 ms, polls and a report that is being stored keep each other waiting.
    sys.setswitchinterval(SWITCH_S)
    if platform.libc_ver()[0] == "glibc":  # or each thread would hoard the memory that it has freed
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    app = create_app(desk or Desk(load_settings()))
    gc.freeze()  # or each full collection would walk every imported library, and stall requests
    return app


def demo_worker() -> FastAPI:
    return worker(Desk(load_settings(), demo.clock(), simulated=True))
