"""`brishti serve`."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer
import uvicorn

from app.demo import TODAY, demo_runtime
from app.jobs.process import prepare_jobs, worker_running
from app.keys import queries as key_queries
from app.keys.access import Caller, Role
from app.places.register import open_runtime
from app.platform import logs
from app.platform.settings import load_settings
from app.runtime import Runtime
from app.science.simulator import LABEL

STRONG_KEY_LENGTH = 16


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Server processes.")] = 1,
    demo: Annotated[
        bool, typer.Option("--demo", help="Serve a simulated monsoon from a throwaway store.")
    ] = False,
    access_log: Annotated[bool, typer.Option("--access-log", help="Log reads too.")] = False,
) -> None:
    """Serve forecasts over HTTP."""
    # uvicorn passes SIGTERM on once it has stopped. As an exit, it lets the demo clean up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with demo_runtime() if demo else nullcontext(open_runtime(load_settings())) as runtime:
        address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        _announce_admin_key(runtime)
        if demo:
            typer.echo(f"DEMO. {LABEL}. Its clock starts at 06:30 on {TODAY}.")
        typer.echo(f"The console is {address}/, and the API's page is {address}/docs. Try:")
        typer.echo(f"  curl {address}/stations/{_first_station(runtime)}/forecast")
        prepare_jobs(runtime)
        runtime.database.close()
        with worker_running(runtime), _application(runtime, workers) as application:
            uvicorn.run(
                application,
                factory=True,
                host=host,
                port=port,
                workers=workers,
                log_config=logs.configuration(every_request=access_log),
                access_log=False,
                server_header=False,
                date_header=False,  # the application sets it
                timeout_graceful_shutdown=20,
                ws="none",
            )


@contextmanager
def _application(runtime: Runtime, workers: int) -> Iterator[str | Callable[[], Any]]:
    if workers == 1:
        from app.main import worker  # noqa: PLC0415  (other commands need not wait for FastAPI)

        yield partial(worker, runtime)
        return
    with TemporaryDirectory(prefix="brishti-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        yield "app.main:demo_worker" if runtime.simulated else "app.main:worker"


def _announce_admin_key(runtime: Runtime) -> None:
    if chosen := runtime.settings.admin_key:
        if len(chosen) < STRONG_KEY_LENGTH:
            typer.echo("Warning: BRISHTI_ADMIN_KEY is short enough to be guessed.", err=True)
        return
    with runtime.database.write() as connection:
        if any(entry.role == Role.ADMIN for entry in key_queries.entries(connection)):
            return
        key = key_queries.create(connection, Caller("first admin", Role.ADMIN), runtime.clock())
    typer.echo(f"Admin key, shown only this once: {key}")


def _first_station(runtime: Runtime) -> str:
    ids = [station.id for station in runtime.current_view().manifest.stations]
    return "sylhet" if "sylhet" in ids else ids[0]
