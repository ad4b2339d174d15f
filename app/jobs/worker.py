"""Running the job queue. Any number of workers may share it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.alerts.heartbeat import beat_if_due
from app.alerts.rounds import run_alert_jobs
from app.delivery.courier import Courier
from app.forecasting.desk import Desk
from app.forecasting.issue import run_forecast_jobs
from app.forecasting.ticker import Ticker
from app.inference.bundle import Bundle
from app.store import jobs, setup
from app.store.jobs import Kind, Lease, Priority, Selection

# A station that has just reported waits for at most one such batch.
STATIONS_AT_ONCE = 100

_HEARTBEAT_CHECK_S = 0.5
_RUNNERS: dict[Kind, Callable[[Desk, Lease], None]] = {
    Kind.FORECAST: run_forecast_jobs,
    Kind.ALERTS: run_alert_jobs,
}


def spread_reports(desk: Desk) -> None:
    """Ask for what new reports call for: their stations' alerts first, then their neighbours'."""
    reports = Selection(Kind.REPORT, desk.clock().timestamp())
    with desk.database.read() as connection:
        tokens = setup.tokens(connection)
        if not (ids := jobs.due(connection, reports)):
            return
        network = desk.view(connection).forecaster.network
    around = network.around(ids)
    with desk.database.write() as connection:
        done = dict.fromkeys(ids, jobs.NEVER_S)
        jobs.finish(connection, Kind.REPORT, done, tokens.changes, reports.now_s)
        jobs.ask(connection, Kind.ALERTS, ids, Priority.OBSERVED)
        jobs.ask_where_alerted(connection)
        jobs.ask(connection, Kind.FORECAST, around)


def run_batch(desk: Desk, selection: Selection) -> int:
    """Run the most pressing of these jobs that no other worker has, and return their number."""
    with desk.database.read() as connection:
        if not jobs.free(connection, selection, 1):
            return 0
    with desk.database.write() as connection:
        lease = jobs.lease(connection, selection, STATIONS_AT_ONCE)
    if lease.station_ids:
        _RUNNERS[selection.kind](desk, lease)
    return len(lease.station_ids)


class Worker:
    """Alerts, forecasts and deliveries each have a thread, so that none waits for another."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._courier = desk, Courier(desk)
        self._alerts = Ticker("check for alerts", self._check_alerts)
        self._forecasts = Ticker("issue forecasts", self._issue_forecasts)
        self._bundle: Bundle | None = None
        self._beat_checked_s = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._courier.running(), self._forecasts.running(), self._alerts.running():
            yield

    def _check_alerts(self) -> bool:
        desk = self._desk
        spread_reports(desk)
        now_s = desk.clock().timestamp()
        # Stations that have just reported go in a batch of their own, which is the quicker.
        urgent = run_batch(desk, Selection(Kind.ALERTS, now_s, Priority.OBSERVED))
        if urgent:
            self._courier.ticker.wake()
        others = run_batch(desk, Selection(Kind.ALERTS, now_s))
        # A heartbeat vouches for the forecasts too, so it stops when they do.
        if self._forecasts.healthy and time.monotonic() > self._beat_checked_s + _HEARTBEAT_CHECK_S:
            self._beat_checked_s = time.monotonic()
            beat_if_due(desk)
        return others == STATIONS_AT_ONCE

    def _issue_forecasts(self) -> bool:
        desk = self._desk
        # If this worker was late to load a bundle, it has issued with the old one since.
        if (bundle := desk.current_view().forecaster.bundle) is not (self._bundle or bundle):
            with desk.database.write() as connection:
                jobs.ask(connection, Kind.FORECAST)
        self._bundle = bundle
        due = Selection(Kind.FORECAST, desk.clock().timestamp())
        return run_batch(desk, due) == STATIONS_AT_ONCE
