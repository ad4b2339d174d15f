"""A heavy report and its alert amid other work, beside the two seconds that are promised."""

import io
import json
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import httpx
from openpyxl import Workbook

from app.runtime import Runtime
from app.science.raindays import system_clock
from benchmarks.alerts import PROMISE_MS, arrival_s
from benchmarks.common import KEY, Result, command, median_ms, wait_for_jobs
from benchmarks.imports import record_file
from tests.harness.postgres import Cluster
from tests.harness.processes import SCRIPTS, environment, eventually, run, serving
from tests.harness.receiver import receiving

CROWD, EXPORTS, REPORTS = 900, 15, 6


def measure(
    runtime: Runtime, settings: dict[str, str], scratch: Path, cluster: Cluster
) -> Iterator[Result]:
    stations = iter(runtime.current_view().manifest.stations)
    today, record = system_clock().date(), record_file(scratch)
    with (
        receiving() as receiver,
        serving(settings | {"BRISHTI_WEBHOOK_ALLOW": "127.0.0.1/32"}) as server,
        httpx.Client(base_url=server.url, auth=("", KEY), timeout=120) as client,
    ):
        rule = {"id": "timed", "threshold_mm": 900, "lead_days": 0}
        hook = {"url": receiver.url, "events": ["alert.issued"]}
        made = [client.post("/rules", json=rule), client.post("/webhooks", json=hook)]

        def post(id_: str) -> httpx.Response:
            return client.post(
                f"/stations/{id_}/observations", json={"date": str(today), "rain_mm": 900}
            )

        def upload(id_: str) -> httpx.Response:
            book, file = Workbook(), io.BytesIO()
            for row in (("station", "date", "rain_mm"), (id_, today, 900)):
                book.worksheets[0].append(row)
            book.save(file)
            return client.post("/observations?overwrite=true", content=file.getvalue())

        def alert_ms(send: Callable[[str], httpx.Response]) -> float:
            """From the request's start until it is answered and its alert has arrived."""
            time.sleep(1.5)
            station, start_s = next(stations), time.time()
            send(station.id).raise_for_status()
            answered_s = time.time()
            return 1000 * (
                max(answered_s, eventually(partial(arrival_s, receiver, station))) - start_s
            )

        for name, obstacle, send in [
            ("imports and undos", _importing(settings, record), post),
            ("a suspended import", _suspended(settings, record), post),
            (f"{EXPORTS} abandoned exports, from a workbook", _abandoned(server.url), upload),
            (
                f"{CROWD} connections to the overview",
                _crowd(f"{server.url}/?day=3&sort=name"),
                post,
            ),
            (f"{CROWD} connections to /metrics", _crowd(f"{server.url}/metrics"), post),
        ]:
            wait_for_jobs(runtime)
            with obstacle:
                slowest = max(alert_ms(send) for _ in range(REPORTS))
            yield Result(
                f"An alert amid {name}, slowest (floor: the promise)", slowest, PROMISE_MS, "ms"
            )
        for response in made:
            client.delete(response.headers["location"])
        if runtime.settings.database_address:
            with cluster.frozen():
                refusal_ms = median_ms(lambda _: _require_503(post("sylhet")), 1)
            yield Result(
                "503 from a frozen database (floor: the promise)", refusal_ms, 15_000, "ms"
            )


def _require_503(response: httpx.Response) -> None:
    if response.status_code != httpx.codes.SERVICE_UNAVAILABLE:
        raise RuntimeError(f"a frozen database gave {response.status_code}")


@contextmanager
def _importing(settings: dict[str, str], record: Path) -> Iterator[None]:
    """Import and undo in turn, until the block ends."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.is_set():
            report = run("brishti", "import", record, "--json", settings=settings)
            command(settings, "imports", "undo", json.loads(report.stdout)["import_id"])

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            ended.set()
        repeating.result()


@contextmanager
def _suspended(settings: dict[str, str], record: Path) -> Iterator[None]:
    line, quiet = [str(SCRIPTS / "brishti"), "import", str(record)], subprocess.DEVNULL
    with subprocess.Popen(line, env=environment(settings), stdout=quiet, stderr=quiet) as process:
        time.sleep(2)
        process.send_signal(signal.SIGSTOP)
        try:
            if process.poll() is not None:
                raise RuntimeError("the import ended before it could be suspended")
            yield
        finally:
            process.kill()


@contextmanager
def _abandoned(address: str) -> Iterator[None]:
    url = httpx.URL(address)
    head = f"GET /observations HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {KEY}\r\n\r\n"
    with ExitStack() as stack:
        for _ in range(EXPORTS):
            stack.enter_context(socket.create_connection((url.host, url.port))).sendall(
                head.encode()
            )
        time.sleep(0.5)
    yield


@contextmanager
def _crowd(url: str) -> Iterator[None]:
    line = ["wrk", "-t1", f"-c{CROWD}", "-d20s", "--timeout", "20s", url]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()
