"""Requests whose work runs in a process of its own, for as long as their client waits."""

import asyncio
from collections.abc import Callable
from typing import Literal, TypeVar

from fastapi import Request
from starlette.requests import ClientDisconnect

from app.jobs.long_tasks import run_in_process
from app.runtime import Runtime

T = TypeVar("T")
Queue = Literal["writes", "small files", "exports", "guidance"]


async def run_for(request: Request, queue: Queue, task: Callable[[Runtime], T]) -> T:
    """Run a task in its own process, and cancel it if the client hangs up.

    Call it once the request's body is read. A queue runs one task at a time, to bound memory.
    """

    async def in_turn() -> T:
        async with request.app.state.long_tasks[queue]:
            return await run_in_process(request.app.state.forecast_cache.runtime, task)

    async def hung_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    work, gone = asyncio.ensure_future(in_turn()), asyncio.ensure_future(hung_up())
    try:
        await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            raise ClientDisconnect
        return work.result()
    finally:
        work.cancel()
        gone.cancel()
