"""Making one file of an ONNX model, with the inputs and outputs that an artifact's has."""

import math
from collections.abc import Collection, Mapping
from pathlib import Path

import onnx
from onnx import helper


def rewrite(
    source: Path, path: Path, renames: Mapping[str, str], stacked: Collection[str], outputs: Collection[str]
) -> None:
    """`stacked` are inputs with a row for each sample, which become flat. Only `outputs` are kept."""
    model = onnx.load(source)
    graph, first = model.graph, []
    for port in list(graph.output):
        if port.name not in outputs:
            graph.output.remove(port)
        elif port.name in renames:
            graph.node.append(helper.make_node("Identity", [port.name], [renames[port.name]]))
            port.name = renames[port.name]
    for port in graph.input:
        if port.name in renames:
            first.append(helper.make_node("Identity", [renames[port.name]], [port.name]))
            port.name = renames[port.name]
        elif port.name in stacked:
            name, tensor = port.name, port.type.tensor_type
            shape = [dimension.dim_value or 1 for dimension in tensor.shape.dim]
            for node in graph.node:
                node.input[:] = [f"{name}_rows" if one == name else one for one in node.input]
            graph.initializer.append(
                helper.make_tensor(f"{name}_shape", onnx.TensorProto.INT64, [len(shape)], shape)
            )
            first.append(helper.make_node("Reshape", [name, f"{name}_shape"], [f"{name}_rows"]))
            port.CopyFrom(helper.make_tensor_value_info(name, tensor.elem_type, [1, math.prod(shape)]))
    for node in first:
        graph.node.insert(0, node)
    onnx.save(model, path)
