"""Joining converted models and plain operators into one ONNX graph."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSET = 15  # the newest that every converter accepts
ML_OPSET = 3

_OPSETS = {"": OPSET, "ai.onnx.ml": ML_OPSET, "com.microsoft": 1}
_IR_VERSION = 8

INPUT = "features"


class Wiring:
    """Values are numbered as they are added: converters' own names change between runs."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._tensors: list[onnx.TensorProto] = []
        self._names: Iterator[str] = (f"v{number}" for number in count())

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(kind, names, [next(self._names)], **attributes))
        return str(self._nodes[-1].output[0])

    def embed(self, model: onnx.ModelProto, source: str) -> str:
        """Feed `source` to a model of one input, and name its first output."""
        names = {model.graph.input[0].name: source, "": ""}
        makers = {name: node for node in model.graph.node for name in node.output}
        tensors = {tensor.name: tensor for tensor in model.graph.initializer}

        def add(name: str) -> str:
            if name in tensors:
                return self._constant(numpy_helper.to_array(tensors[name]))
            if name not in names:
                node, inputs = makers[name], [add(each) for each in makers[name].input]
                outputs = [next(self._names) for _ in node.output]
                names.update(zip(node.output, outputs, strict=True))
                copy = helper.make_node(node.op_type, inputs, outputs, domain=node.domain)
                # Hit rates are only a hint, and an eighth of a tree's size.
                kept = (each for each in node.attribute if each.name != "nodes_hitrates")
                copy.attribute.extend(sorted(kept, key=lambda each: each.name))
                self._nodes.append(copy)
            return names[name]

        return add(model.graph.output[0].name)

    def finish(self, width: int, output: str) -> bytes:
        ends = [
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, columns])]
            for name, columns in ((INPUT, width), (output, None))
        ]
        graph = helper.make_graph(self._nodes, "brishti", ends[0], ends[1], self._tensors)
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        onnx.checker.check_model(model)
        content: bytes = model.SerializeToString()
        return content

    def _constant(self, values: np.ndarray) -> str:
        self._tensors.append(numpy_helper.from_array(values, next(self._names)))
        return str(self._tensors[-1].name)
