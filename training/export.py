"""Making ONNX graphs, and refusing any that disagree with their native model."""

from collections.abc import Sequence

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import compose, helper

from app.core.errors import BundleError
from app.inference.bundle import Graph
from training.member import Member

# In square-root millimetres. Summing in float32 errs by about 1e-6.
TOLERANCE = 1e-4
GATE_ROWS = 5_000


def side_by_side(models: Sequence[onnx.ModelProto]) -> bytes:
    """One graph that feeds one input to every model, and joins their outputs as columns."""
    parts = [
        compose.add_prefix_graph(model.graph, f"m{place}_", rename_inputs=False)
        for place, model in enumerate(models)
    ]
    join = helper.make_node("Concat", [part.output[0].name for part in parts], ["anomaly"], axis=1)
    graph = helper.make_graph(
        [*(node for part in parts for node in part.node), join],
        "brishti",
        list(parts[0].input),
        [helper.make_tensor_value_info("anomaly", onnx.TensorProto.FLOAT, [None, len(parts)])],
        [tensor for part in parts for tensor in part.initializer],
    )
    # Sorted, because the converter's order changes between runs and checksums must not.
    opsets = sorted(models[0].opset_import, key=lambda opset: opset.domain)
    joined = helper.make_model(graph, opset_imports=opsets, ir_version=models[0].ir_version)
    onnx.checker.check_model(joined)
    content: bytes = joined.SerializeToString()
    return content


def gated_export(member: Member, rows: NDArray[np.float32], seed: int) -> tuple[bytes, float]:
    """The member as ONNX, and its largest gap from the native model."""
    content = member.to_onnx()
    graph, largest = Graph(content), 0.0
    for kind, probes in _probes(member, rows, np.random.default_rng(seed)).items():
        gap = float(np.abs(graph.run(probes) - member.predict(probes)).max())
        if not gap <= TOLERANCE:
            raise BundleError(f"the ONNX export differs from its model by {gap:.2g} on {kind}")
        largest = max(largest, gap)
    return content, largest


def _probes(
    member: Member, rows: NDArray[np.float32], random: np.random.Generator
) -> dict[str, NDArray[np.float32]]:
    real = rows[random.integers(len(rows), size=GATE_ROWS)]
    gappy = np.where(random.random(real.shape) < random.random((GATE_ROWS, 1)), np.nan, real)
    edges = real.copy()
    by_column: dict[int, list[float]] = {}
    for column, value in member.thresholds():
        if abs(value) < float(np.finfo(np.float32).max):
            by_column.setdefault(column, []).append(value)
    for column, values in by_column.items():
        on = random.choice(values, GATE_ROWS).astype(np.float32)
        # On the nearest float32, or one step to either side.
        edges[:, column] = np.nextafter(on, on + random.integers(-1, 2, GATE_ROWS).astype(on.dtype))
    return {"real rows": real, "rows with gaps": gappy, "rows on split thresholds": edges}
