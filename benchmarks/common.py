"""What the measurements share."""

import time
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

KEY = "a-key-for-a-throwaway-store"


class Result(NamedTuple):
    name: str
    measured: float
    floor: float
    unit: str

    def __str__(self) -> str:
        ours, floor = (f"{x:,.{0 if x >= 100 else 1}f} {self.unit}" for x in self[1:3])
        ratio = self.measured / self.floor
        share = f"{ratio:.0%}" if self.unit == "/s" else f"{ratio:.1f}x"
        return f"| {self.name} | {ours} | {floor} | {share} |"


def median_ms(work: Callable[[int], object], times: int) -> float:
    """`work` gets the number of its turn, so that no two turns need be alike."""
    spans = []
    for turn in range(times):
        start = time.perf_counter()
        work(turn)
        spans.append(time.perf_counter() - start)
    return 1000 * median(spans)
