"""The worker's own process, where it shares no lock of Python's with requests."""

import ctypes
import gc
import logging.config
import multiprocessing
import platform
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from app.jobs.worker import Worker
from app.platform import job_queue, logs, scratch
from app.runtime import Runtime

_STOP_WAIT_S = 8
_SWITCH_S = 0.0001
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_M_ARENA_MAX = -8

log = logging.getLogger("brishti")


def tune_process() -> None:
    """Set Python up for threads that share work of many small steps."""
    # With Python's 5 ms, polls and a report that is being stored keep each other waiting.
    sys.setswitchinterval(_SWITCH_S)
    # A batch of forecasts is many small objects and no cycles, which the collector would walk.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if platform.libc_ver()[0] == "glibc":  # or each thread would hoard the memory that it has freed
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def prepare_jobs(runtime: Runtime) -> None:
    """Free and ask for every job: settings may have changed, or a worker have been killed."""
    scratch.remove_abandoned()
    with runtime.database.write() as connection:
        job_queue.release_all(connection)
        job_queue.ask_everything(connection)


@contextmanager
def worker_running(runtime: Runtime) -> Iterator[None]:
    """Run the jobs until the block ends. Enter it before any thread starts or connection opens.

    The process is forked, so that it shares the models' memory. Where that is not safe, or if the
    process dies, threads of this one do the work.
    """
    if sys.platform != "linux":
        with Worker(runtime).running():
            yield
        return
    gc.freeze()  # or the collector's walks would copy the shared memory
    process = multiprocessing.get_context("fork").Process(target=_work, args=(runtime,))
    process.start()
    stopping = threading.Event()
    with ExitStack() as stack:
        threading.Thread(
            target=_take_over, args=(process, runtime, stopping, stack), daemon=True
        ).start()
        try:
            yield
        finally:
            stopping.set()
            process.terminate()
            if not wait([process.sentinel], _STOP_WAIT_S):
                process.kill()


def _work(runtime: Runtime) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server stops it, once requests have ended
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    logging.config.dictConfig(logs.configuration(every_request=False))
    tune_process()
    server = multiprocessing.parent_process()
    assert server
    with Worker(runtime).running():
        server.join()
    scratch.remove_abandoned()  # the server was killed, and could not


def _take_over(
    process: BaseProcess, runtime: Runtime, stopping: threading.Event, stack: ExitStack
) -> None:
    wait([process.sentinel])
    if not stopping.is_set():
        log.error("The jobs' process has stopped, so the server runs them itself")
        stack.enter_context(Worker(runtime).running())
