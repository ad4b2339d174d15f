"""Preparing rows for models that cannot take a missing value."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from training.examples import Rows
from training.wiring import Wiring

_LIMIT_SD = np.float32(6)


@dataclass(frozen=True)
class Columns:
    """Each step has its ONNX twin beside it, in the same float32 arithmetic."""

    mean: Rows
    spread: Rows

    @classmethod
    def of(cls, rows: Rows) -> Self:
        sample = np.ma.masked_invalid(rows[:: len(rows) // 50_000 + 1].astype(np.float64))
        mean, spread = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0)
        return cls(mean.astype(np.float32), np.where(spread > 1e-6, spread, 1).astype(np.float32))

    def filled(self, rows: Rows) -> Rows:
        return np.where(np.isnan(rows), self.mean, rows)

    def wire_filled(self, graph: Wiring, rows: str) -> str:
        return graph.op("Where", graph.op("IsNaN", rows), self.mean, rows)

    def standardised(self, rows: Rows) -> Rows:
        scaled = self.filled(rows)
        scaled -= self.mean
        scaled /= self.spread
        return np.clip(scaled, -_LIMIT_SD, _LIMIT_SD, out=scaled)

    def wire_standardised(self, graph: Wiring, rows: str) -> str:
        centred = graph.op("Sub", self.wire_filled(graph, rows), self.mean)
        scaled = graph.op("Div", centred, self.spread)
        return graph.op("Clip", scaled, np.array(-_LIMIT_SD), np.array(_LIMIT_SD))
