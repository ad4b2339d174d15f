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

from app.alerts import queries as alert_queries
from app.alerts import silence
from app.errors import UnavailableError
from app.guidance import lesson_queries, open_meteo
from app.guidance import queries as guidance_queries
from app.jobs.monitor import STALL_S, JobMonitor
from app.observations import queries as observation_queries
from app.platform.database import Connection
from app.platform.job_queue import Kind
from app.reviews import queries as review_queries
from app.runtime import Runtime
from app.webhooks import delivery_queries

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
    body = generate_latest(counts) + generate_latest(_State(state.monitor))
    return Response(body, media_type=CONTENT_TYPE_LATEST)


class _State(Collector):
    def __init__(self, monitor: JobMonitor) -> None:
        self._monitor = monitor

    def collect(self) -> Iterator[Metric]:
        forecast_cache = self._monitor.forecast_cache
        view, simulated = forecast_cache.view, str(forecast_cache.runtime.simulated).lower()
        about = _gauge("info", "Versions", labels=["version", "model_version", "simulated"])
        about.add_metric([version("brishti"), view.manifest.version, simulated], 1)
        jobs = _gauge("job_up", "Whether jobs of this kind are being run", labels=["task"])
        for kind in Kind:
            jobs.add_metric([kind], self._monitor.waited_s(kind) < STALL_S)
        yield from (about, jobs)
        lag_s = self._monitor.waited_s(Kind.FORECAST)
        yield _gauge(
            "issue_lag_seconds", "How long forecasts have been due with none issued", lag_s
        )
        yield _gauge(
            "stations", "Active stations", sum(station.active for station in view.register)
        )
        try:
            stored = [] if forecast_cache.cut_off else list(self._of_the_store())
        except UnavailableError:
            stored = []
        yield _gauge("store_up", "Without it, the figures below are absent", bool(stored))
        yield from stored

    def _of_the_store(self) -> Iterator[Metric]:
        runtime = self._monitor.runtime
        with runtime.database.read() as connection:
            heard = observation_queries.last_received(connection)
            waiting, failed, oldest_s = delivery_queries.depth(connection)
            active, queued = (
                len(alert_queries.active(connection)),
                review_queries.count_open(connection),
            )
            silent = len(silence.unreported(connection, self._monitor.forecast_cache.view)[0])
            guidance = list(_of_guidance(runtime, connection))
        yield from guidance
        yield _gauge("stations_silent", "Active stations whose report is overdue", silent)
        if heard:
            age_s = (runtime.clock() - heard).total_seconds()
            yield _gauge("last_report_age_seconds", "Since any value was last stored", age_s)
        yield _gauge("outbox_depth", "Deliveries that await a try", waiting)
        yield _gauge("outbox_failed", "Deliveries that were given up", failed)
        age_s = time.time() - oldest_s if oldest_s else 0
        yield _gauge("outbox_oldest_seconds", "The age of the oldest that awaits a try", age_s)
        yield _gauge("alerts_active", "Active alerts", active)
        yield _gauge("reviews_open", "Forecasts that await a decision", queued)


def _of_guidance(runtime: Runtime, connection: Connection) -> Iterator[Metric]:
    if runtime.settings.open_meteo:
        working = not open_meteo.status(connection, runtime.settings).fault
        yield _gauge("guidance_source_up", "Whether Open-Meteo's last answer was sound", working)
    if not (models := guidance_queries.models(connection)):
        return
    ages = _gauge("guidance_age_seconds", "Since a model's latest run began", labels=["model"])
    for model in models:
        ages.add_metric(
            [model], runtime.clock().timestamp() - guidance_queries.last_run_s(connection, model)
        )
    skills = _gauge(
        "guidance_skill", "Its gain over gauges, by day of the run", labels=["model", "days"]
    )
    for model, learnt in lesson_queries.latest(connection)[1].models.items():
        for days, skill in enumerate(learnt.skill.tolist(), 1):
            skills.add_metric([model, str(days)], skill)
    yield from (ages, skills)


def _gauge(
    name: str, meaning: str, value: float | None = None, labels: list[str] | None = None
) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"brishti_{name}", meaning, value, labels)
