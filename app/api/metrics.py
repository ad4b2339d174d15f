"""/metrics. Requests are this replica's; the rest is the whole service's."""

import os
import time
from collections.abc import Iterator
from importlib.metadata import version

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from app.alerts.watch import Watch
from app.core.errors import UnavailableError
from app.forecasting.ticker import Ticker
from app.store import alerts, deliveries, observations, reviews

router = APIRouter(tags=["Health"])

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # where several workers keep their counts


@router.get(
    "/metrics",
    summary="Get Prometheus metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
)
def get_metrics(request: Request) -> Response:
    state, counts = request.app.state, REGISTRY
    if SHARED_FOLDER in os.environ:
        MultiProcessCollector(counts := CollectorRegistry())  # type: ignore[no-untyped-call]
    body = generate_latest(counts) + generate_latest(_State(state.watch, state.tickers))
    return Response(body, media_type=CONTENT_TYPE_LATEST)


class _State(Collector):
    def __init__(self, watch: Watch, tickers: tuple[Ticker, ...]) -> None:
        self._watch, self._tickers = watch, tickers

    def collect(self) -> Iterator[Metric]:
        board = self._watch.board
        view, simulated = board.view, str(board.desk.simulated).lower()
        about = _gauge("info", "Versions", labels=["version", "model_version", "simulated"])
        about.add_metric([version("brishti"), view.manifest.version, simulated], 1)
        jobs = _gauge("job_up", "Whether a background job's last try worked", labels=["task"])
        for ticker in self._tickers:
            jobs.add_metric([ticker.job], ticker.healthy)
        yield from (about, jobs)
        yield _gauge("issue_lag_seconds", "How long a forecast has been due", board.lag_s)
        yield _gauge(
            "stations", "Active stations", sum(station.active for station in view.register)
        )
        try:
            stored = [] if board.cut_off else list(self._of_the_store())
        except UnavailableError:
            stored = []
        yield _gauge("store_up", "Without it, the figures below are absent", bool(stored))
        yield from stored

    def _of_the_store(self) -> Iterator[Metric]:
        desk = self._watch.desk
        with desk.database.read() as connection:
            heard = observations.last_received(connection)
            waiting, failed, oldest_s = deliveries.depth(connection)
            active, queued = len(alerts.active(connection)), reviews.count_open(connection)
        silent = len(self._watch.mark.silent)
        yield _gauge("stations_silent", "Active stations whose report is overdue", silent)
        if heard:
            age_s = (desk.clock() - heard).total_seconds()
            yield _gauge("last_report_age_seconds", "Since any value was last stored", age_s)
        yield _gauge("outbox_depth", "Deliveries that await a try", waiting)
        yield _gauge("outbox_failed", "Deliveries that were given up", failed)
        age_s = time.time() - oldest_s if oldest_s else 0
        yield _gauge("outbox_oldest_seconds", "The age of the oldest that awaits a try", age_s)
        yield _gauge("alerts_active", "Active alerts", active)
        yield _gauge("reviews_open", "Forecasts that await a decision", queued)


def _gauge(
    name: str, meaning: str, value: float | None = None, labels: list[str] | None = None
) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"brishti_{name}", meaning, value, labels)
