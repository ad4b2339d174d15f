"""Long jobs in a process of their own, where they cannot hold up polls."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from datetime import datetime
from multiprocessing.connection import Connection
from typing import TypeVar

from app.core.errors import BrishtiError
from app.forecasting.desk import Desk
from app.settings import Settings

T = TypeVar("T")


def run_aside(desk: Desk, job: Callable[[Desk], T]) -> T:
    """The job and its result must pickle. Its clock stands still."""
    # Not a pool, whose idle processes would keep a large job's memory, and outlive a kill.
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    arguments = theirs, job, desk.settings, desk.clock(), desk.simulated
    process = context.Process(target=_work, args=arguments, daemon=True)
    with ours:
        with theirs:
            process.start()
        try:
            result: T | BrishtiError = ours.recv()
        except EOFError as error:
            raise BrishtiError("the job's process stopped; the log may have the cause") from error
        finally:
            process.join()
    if isinstance(result, BrishtiError):
        raise result
    return result


def _work(
    pipe: Connection, job: Callable[[Desk], T], settings: Settings, now: datetime, simulated: bool
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server lets requests finish as it stops
    os.nice(10)
    try:
        pipe.send(job(Desk(settings, lambda: now, simulated=simulated)))
    except BrishtiError as error:
        pipe.send(error)
