"""What `fit` needs from a member."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from training.examples import Examples, Rows
from training.wiring import Wiring

Progress = Callable[[Sequence[int]], Iterable[int]]
Thresholds = Iterable[tuple[int, float]]


class Member(Protocol):
    """A fitted model of the anomaly in the square root of rain, at every horizon."""

    @property
    def features(self) -> Sequence[str]: ...

    @property
    def stray_share(self) -> float:
        """The share of rows on which its ONNX may differ from it."""

    def predict(self, rows: Rows) -> NDArray[np.floating]:
        """The native model's [row, horizon] anomalies, and then any shape figures likewise."""

    def wire(self, graph: Wiring, rows: str) -> str:
        """Add the same model to an ONNX graph, and name its output."""

    def thresholds(self) -> Thresholds:
        """The (column, value) pairs at which its estimate jumps."""


Trainer = Callable[[Examples, Examples, int, Progress], Member]


def leaf_rows(rows: int) -> int:
    """The least in a tree's leaf. Stations share their weather, so many rows hold few days."""
    return min(max(rows // 100, 20), 1000)
