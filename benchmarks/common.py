"""What the measurements share."""

import re
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from app.platform import job_queue
from app.runtime import Runtime
from tests.harness.processes import SCRIPTS, environment, eventually

KEY = "a-key-for-a-throwaway-store"
CONNECTIONS = 32

_UNIT_MS = {"us": 1e-3, "ms": 1.0, "s": 1e3}


class Result(NamedTuple):
    name: str
    measured: float
    floor: float
    unit: str
    p50_ms: float | None = None
    p99_ms: float | None = None

    @property
    def ratio(self) -> str:
        ratio = self.measured / self.floor
        return f"{ratio:,.{2 if ratio < 1 else 1 if ratio < 100 else 0}f}x"

    def __str__(self) -> str:
        ours, floor = (spelled(x, self.unit) for x in (self.measured, self.floor))
        tails = " | ".join(spelled(x, "ms") if x else "" for x in (self.p50_ms, self.p99_ms))
        return f"| {self.name} | {ours} | {floor} | {self.ratio} | {tails} |"


class Load(NamedTuple):
    rate: float
    p50_ms: float
    p99_ms: float


def spelled(value: float, unit: str) -> str:
    return f"{value:,.{0 if value >= 100 else 1}f}{' ' * (unit != '/s')}{unit}"


def spans_ms(work: Callable[[int], object], times: int, within_s: float = 60) -> list[float]:
    """`work` gets the number of its turn, so that no two turns need be alike."""
    spans: list[float] = []
    while len(spans) < times and sum(spans) < 1000 * within_s:
        start = time.perf_counter()
        work(len(spans))
        spans.append(1000 * (time.perf_counter() - start))
    return spans


def median_ms(work: Callable[[int], object], times: int) -> float:
    return median(spans_ms(work, times))


def timed(name: str, spans: Sequence[float], floor_ms: float) -> Result:
    """With too few turns for a p99, it is left out."""
    p99 = float(np.quantile(spans, 0.99)) if len(spans) >= 20 else None
    return Result(name, median(spans), floor_ms, "ms", median(spans), p99)


def load(url: str, *options: str, seconds: int = 1) -> Load:
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--latency", "--timeout", "20s"]
    report = subprocess.run(
        [*command, *options, url], capture_output=True, text=True, check=True
    ).stdout
    rate = re.search(r"Requests/sec:\s*([\d.]+)", report)
    if rate is None or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"requests failed, so the rate means nothing:\n{report}")
    tails = re.findall(r"(?m)^\s*(?:50|99)%\s+([\d.]+)(\w+)", report)
    return Load(float(rate[1]), *(float(x) * _UNIT_MS[unit] for x, unit in tails))


def in_turns(loads: Sequence[Callable[[], Load]], rounds: int = 3) -> list[Load]:
    """Each one's medians. In turns, so that a busy moment does not fall on one side alone."""
    figures = np.median([[each() for each in loads] for _ in range(rounds)], axis=0)
    return [Load(*row) for row in figures.tolist()]


def wait_for_jobs(runtime: Runtime) -> None:
    """Wait until the service has nothing left to do, as after its start."""

    def is_idle() -> bool:
        time.sleep(0.1)
        with runtime.database.read() as connection:
            backlogs = job_queue.backlogs(connection, runtime.clock().timestamp())
        return not any(backlog.due for backlog in backlogs.values())

    eventually(is_idle, 600)


def family(pid: int) -> list[int]:
    """Return a process and its children."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return [pid, *(int(each) for task in tasks for each in (task / "children").read_text().split())]


def shared_mb(pid: int) -> float:
    """Return a process's memory, with each page that it shares counted by its share."""
    size = re.search(r"Pss:\s*(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())
    return int(size[1]) * 1024 / 10**6 if size else 0


def peak_mb(pid: int) -> float:
    """0 once the process has ended."""
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(peak[1]) * 1024 / 10**6 if peak else 0


def command(
    settings: dict[str, str], *arguments: object, program: str = "brishti"
) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB."""
    start, quiet, peak = time.perf_counter(), subprocess.DEVNULL, 0.0
    line = [str(SCRIPTS / program), *map(str, arguments)]
    with subprocess.Popen(line, env=environment(settings), stdout=quiet, stderr=quiet) as process:
        while process.poll() is None:  # wait4 would count this process's memory at the fork
            peak = max(peak, peak_mb(process.pid))
            time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"{line} failed")
    return time.perf_counter() - start, peak
