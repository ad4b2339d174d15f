"""The exponential kernel, natively and in ONNX."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto
from scipy.spatial.distance import cdist

from app.science.distribution import Floats
from training.examples import Rows
from training.wiring import Wiring


@dataclass(frozen=True)
class Radial:
    """exp(-distance / length) to each centre. In float64: a process's weights nearly cancel."""

    centres: Floats
    length: float

    def of(self, points: Rows | Floats) -> Floats:
        kernel: Floats = np.exp(cdist(points, self.centres) / -self.length)
        return kernel

    def wire(self, graph: Wiring, points: str) -> str:
        each = graph.op("Unsqueeze", graph.op("Cast", points, to=TensorProto.DOUBLE), np.array([1]))
        apart = graph.op("Sub", each, self.centres)
        distance = graph.op("Sqrt", graph.op("ReduceSumSquare", apart, axes=[2], keepdims=0))
        return graph.op("Exp", graph.op("Div", distance, np.array(-self.length)))
