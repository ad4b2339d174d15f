"""Running an ONNX model."""

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from app.errors import BundleError
from app.models.fallback import LEADS
from app.science.distribution import Floats


class Graph:
    """A model, from float32 [row, feature] to one or more figures for each lead."""

    def __init__(self, onnx: bytes, leads: int = LEADS) -> None:
        self._leads = leads
        options = onnxruntime.SessionOptions()
        # One thread adds the trees in one order, whatever the batch, and leaves polls a core.
        options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
            (self._input,) = self._session.get_inputs()
            self.width = int(self._input.shape[1])
            silence = self.run(np.full((1, self.width), np.nan, np.float32))
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise BundleError(f"ONNX Runtime cannot run it: {error}") from error
        if not np.isfinite(silence).all():
            raise BundleError("it gives no number when reports are missing")
        self.figures = silence.shape[1]

    def run(self, rows: NDArray[np.float32]) -> Floats:
        """Run the model, and return its output as [row, figure, lead]."""
        # A lone row takes another route through matrix products, and its last bit would differ.
        batch = rows.repeat(2, axis=0) if len(rows) == 1 else rows
        output = self._session.run(None, {self._input.name: batch})[0][: len(rows)]
        figures: Floats = output.reshape(len(rows), -1, self._leads).astype(np.float64)
        return figures


def checked_graph(file: str, content: bytes, features: int, leads: int = LEADS) -> Graph:
    try:
        graph = Graph(content, leads)
    except BundleError as error:
        raise BundleError(f"{file}: {error}") from error
    if graph.width != features:
        raise BundleError(f"{file} takes {graph.width} features, not {features}")
    return graph
