"""Making a member's ONNX graph, and refusing any that disagrees with the native model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.errors import BundleError
from app.models.graph import Graph
from training.examples import HORIZONS, Rows
from training.member import Member
from training.wiring import INPUT, Wiring

# In square-root millimetres. Summing in float32 errs by about 1e-6.
TOLERANCE = 1e-4
GATE_ROWS = 5_000

_HORIZON_OF_LEAD = np.array([place for place, leads in enumerate(HORIZONS) for _ in leads])


class Export(NamedTuple):
    onnx: bytes
    error: float  # the largest gap from the native model


def gated_export(member: Member, rows: Rows, seed: int) -> Export:
    """`rows` are real rows of the member's features."""
    starts = np.arange(0, member.predict(rows[:1]).shape[1], len(HORIZONS))
    return gated_outputs(member, (starts[:, None] + _HORIZON_OF_LEAD).ravel(), rows, seed)


def gated_outputs(member: Member, outputs: NDArray[np.int64], rows: Rows, seed: int) -> Export:
    """A graph of these outputs of the model, in this order."""
    wiring = Wiring()
    output = wiring.op("Gather", member.wire(wiring, INPUT), outputs, axis=1)
    content = wiring.finish(len(member.features), output)

    graph, largest = Graph(content, leads=1), 0.0
    for kind, probes in _probes(member, rows, np.random.default_rng(seed)).items():
        native = member.predict(probes)[:, outputs]
        gaps = np.abs(graph.run(probes).reshape(native.shape) - native).max(axis=1)
        if (strays := np.mean(~(gaps <= TOLERANCE))) > member.stray_share or np.isnan(gaps).any():
            raise BundleError(
                f"the ONNX export differs from its model by up to {gaps.max():.2g}, "
                f"on {strays:.2%} of {kind}"
            )
        largest = max(largest, float(gaps.max()))
    return Export(content, largest)


def _probes(member: Member, rows: Rows, random: np.random.Generator) -> dict[str, Rows]:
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
