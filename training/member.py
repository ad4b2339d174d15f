"""What `fit` needs from a member."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from app.core.distribution import Floats
from training.dataset import Examples

Progress = Callable[[Sequence[int]], Iterable[int]]


class Member(Protocol):
    """A fitted model of the anomaly in the square root of rain, at every lead."""

    def predict(self, rows: NDArray[np.float32]) -> Floats:
        """The native model's [row, lead] estimates."""

    def to_onnx(self) -> bytes:
        """The same model, from float32 [row, feature] to [row, lead]."""

    def thresholds(self) -> Sequence[tuple[int, float]]:
        """The (feature, value) pairs at which its estimate jumps."""


Trainer = Callable[[Examples, Examples, int, Progress], Member]
