"""Imports, undos and exports, each in a process that ends with the request for it."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from datetime import datetime
from multiprocessing.connection import Connection
from typing import TypeVar

from anyio import to_thread, wait_readable

from app.errors import BrishtiError
from app.platform import scratch
from app.platform.settings import Settings
from app.runtime import Runtime

T = TypeVar("T")


async def run_in_process(runtime: Runtime, task: Callable[[Runtime], T]) -> T:
    """Run a task, and kill it if this call is cancelled. It and its result must pickle.

    Its clock stands still.
    """
    # Not a pool, whose idle processes would keep a large task's memory.
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    arguments = theirs, task, runtime.settings, runtime.clock(), runtime.simulated
    process = context.Process(target=_work, args=arguments, daemon=True)
    with ours:
        with theirs:
            process.start()
        try:
            await wait_readable(ours.fileno())
            # uvloop has made it non-blocking, and a large result comes in several reads.
            os.set_blocking(ours.fileno(), True)
            result: T | BrishtiError = await to_thread.run_sync(ours.recv)
        except EOFError as error:
            raise BrishtiError("the task's process stopped; the log may have the cause") from error
        finally:
            process.kill()
            asyncio.get_running_loop().run_in_executor(None, process.join)
    if isinstance(result, BrishtiError):
        raise result
    return result


def _work(
    pipe: Connection,
    task: Callable[[Runtime], T],
    settings: Settings,
    now: datetime,
    simulated: bool,
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server lets requests finish as it stops
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    os.nice(10)
    try:
        pipe.send(task(Runtime(settings, lambda: now, simulated=simulated)))
    except BrishtiError as error:
        pipe.send(error)


def _end_with_the_server() -> None:
    """Exit when the server dies, since nobody would be told of what this process stored."""
    server = multiprocessing.parent_process()
    assert server
    server.join()
    scratch.remove_abandoned()
    os._exit(1)
