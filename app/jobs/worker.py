"""Running the job queue. Any number of workers may share it."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from app.alerts.area_evaluation import run_area_jobs
from app.alerts.evaluation import run_alert_jobs
from app.alerts.heartbeat import beat_if_due
from app.forecasts.issue import run_forecast_jobs
from app.guidance import open_meteo, refitting
from app.jobs import normals
from app.models.bundle import Bundle
from app.platform import job_queue, state
from app.platform.job_queue import Kind, Lease, Priority, Selection
from app.platform.ticker import Ticker
from app.runtime import Runtime
from app.webhooks.delivery import DeliveryWorker

# A station that has just reported waits for at most one such batch.
STATIONS_AT_ONCE = 100

_HEARTBEAT_CHECK_S = 0.5
_SLOW_CHECK_S = 1
_LONGEST_REST_S = 30
_RUNNERS: dict[Kind, Callable[[Runtime, Lease], None]] = {
    Kind.FORECAST: run_forecast_jobs,
    Kind.ALERTS: run_alert_jobs,
    Kind.AREAS: run_area_jobs,
}


def spread_reports(runtime: Runtime) -> None:
    """Ask for what new reports call for: their stations' alerts first, then their neighbours'."""
    reports = Selection(Kind.REPORT, runtime.clock().timestamp())
    with runtime.database.read() as connection:
        tokens = state.tokens(connection)
        if not (ids := job_queue.due(connection, reports)):
            return
        network = runtime.view(connection).forecaster.network
    around = network.around(ids)
    with runtime.database.write() as connection:
        done = dict.fromkeys(ids, job_queue.NEVER_S)
        job_queue.finish(connection, Kind.REPORT, done, tokens.changes, reports.now_s)
        job_queue.ask(connection, Kind.ALERTS, ids, Priority.OBSERVED)
        job_queue.ask_where_alerted(connection)
        job_queue.ask(connection, Kind.FORECAST, around)


def run_batch(runtime: Runtime, selection: Selection) -> int:
    """Run the most pressing of these jobs that no other worker has, and return their number."""
    with runtime.database.read() as connection:
        if not job_queue.free(connection, selection, 1):
            return 0
    with runtime.database.write() as connection:
        lease = job_queue.lease(connection, selection, STATIONS_AT_ONCE)
    if lease.station_ids:
        _RUNNERS[selection.kind](runtime, lease)
    return len(lease.station_ids)


def _resting(work: Callable[[Runtime], object], runtime: Runtime, times: int) -> Callable[[], None]:
    """Have costly work rest so many times as long as it took, so that it holds no core."""
    rest_until_s = 0.0

    def unless_resting() -> None:
        nonlocal rest_until_s
        if (started_s := time.monotonic()) >= rest_until_s:
            try:
                work(runtime)
            finally:
                ended_s = time.monotonic()
                rest_until_s = ended_s + min(times * (ended_s - started_s), _LONGEST_REST_S)

    return unless_resting


class Worker:
    """Runs alerts, forecasts, deliveries and the slower work, each in a thread of its own."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._deliveries = runtime, DeliveryWorker(runtime)
        self._alerts = Ticker("check for alerts", self._check_alerts)
        self._forecasts = Ticker("issue forecasts", self._issue_forecasts)
        self._others = (
            Ticker("check areas for alerts", self._check_areas),
            Ticker(
                "learn from guidance", _resting(refitting.learn_if_due, runtime, 3), _SLOW_CHECK_S
            ),
            Ticker(
                "fit gauges' normals", _resting(normals.fit_if_due, runtime, 100), _SLOW_CHECK_S
            ),
            Ticker("fetch guidance", self._fetch, _SLOW_CHECK_S),
        )
        self._bundle: Bundle | None = None
        self._beat_checked_s = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as stack:
            for each in (self._deliveries, self._forecasts, self._alerts, *self._others):
                stack.enter_context(each.running())
            yield

    def _check_areas(self) -> bool:
        due = Selection(Kind.AREAS, self._runtime.clock().timestamp())
        return run_batch(self._runtime, due) == STATIONS_AT_ONCE

    def _fetch(self) -> None:
        if self._runtime.settings.open_meteo:
            open_meteo.follow(self._runtime)

    def _check_alerts(self) -> bool:
        runtime = self._runtime
        spread_reports(runtime)
        now_s = runtime.clock().timestamp()
        # Stations that have just reported go in a batch of their own, which is the quicker.
        urgent = run_batch(runtime, Selection(Kind.ALERTS, now_s, Priority.OBSERVED))
        if urgent:
            self._deliveries.ticker.wake()
        others = run_batch(runtime, Selection(Kind.ALERTS, now_s))
        # A heartbeat vouches for the forecasts too, so it stops when they do.
        if self._forecasts.healthy and time.monotonic() > self._beat_checked_s + _HEARTBEAT_CHECK_S:
            self._beat_checked_s = time.monotonic()
            beat_if_due(runtime)
        return others == STATIONS_AT_ONCE

    def _issue_forecasts(self) -> bool:
        runtime = self._runtime
        # If this worker was late to load a bundle, it has issued with the old one since.
        if (bundle := runtime.current_view().forecaster.bundle) is not (self._bundle or bundle):
            with runtime.database.write() as connection:
                job_queue.ask(connection, Kind.FORECAST)
        self._bundle = bundle
        due = Selection(Kind.FORECAST, runtime.clock().timestamp())
        return run_batch(runtime, due) == STATIONS_AT_ONCE
