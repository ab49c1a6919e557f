"""Calibrated, symmetric int8: Q/DQ pairs before the graph's matrix products.

ONNX Runtime's own quantiser writes patterns that its CPU provider then fails to fuse, and that run
slower than float32.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from pointuq_edge.runtime.model.backends.onnx_runtime import cpu_session

# Layers that read coordinates need more than 8 bits, and so does the whitening. They are a sliver of the work.
_EXACT = ("/patches.0/", "/position/", "/centre/", "/descriptor/")
# Real scans reach beyond the few that calibrate.
_HEADROOM = 1.25


def quantise(graph: Path, batches: Iterable[dict[str, np.ndarray]], device: str, only: str = "") -> None:
    """Products whose names lack `only` stay as they are."""
    model = onnx.load(graph)
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    products = {
        node.name: node
        for node in model.graph.node
        if node.op_type in ("Gemm", "MatMul") and node.input[1] in weights
        if only in node.name and not any(e in node.name for e in _EXACT)
    }
    if not products:
        return
    ranges = _ranges(model, sorted({node.input[0] for node in products.values()}), batches)
    # ONNX Runtime leaves a Gemm in float if a ReLU follows it, and no quantising follows that.
    to_floats = {node.input[0] for node in model.graph.node if node.op_type == "Relu" and node.output[0] not in ranges}
    nodes = []
    for node in model.graph.node:
        if node.name not in products:
            nodes.append(node)
            continue
        matrix = numpy_helper.to_array(weights.pop(node.input[1]))
        if any(attribute.name == "transB" and attribute.i for attribute in node.attribute):
            matrix = matrix.T
        constants = _constants(matrix, *ranges[node.input[0]], device)
        if device == "cpu" and node.input[2:] and node.input[2] in weights and node.output[0] not in to_floats:
            constants |= _whole_bias(numpy_helper.to_array(weights.pop(node.input[2])), constants)
        weights |= {f"{node.name}/{k}": numpy_helper.from_array(v, f"{node.name}/{k}") for k, v in constants.items()}
        nodes += _quantised_product(node, "bias" in constants)
    result = helper.make_graph(nodes, model.graph.name, model.graph.input, model.graph.output, list(weights.values()))
    model = helper.make_model(result, ir_version=model.ir_version, opset_imports=model.opset_import)
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, graph)


def _ranges(
    model: onnx.ModelProto, tensors: list[str], batches: Iterable[dict[str, np.ndarray]]
) -> dict[str, tuple[float, float]]:
    probed = onnx.ModelProto.FromString(model.SerializeToString())
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in tensors)
    session = cpu_session(probed.SerializeToString())
    ends = np.array([[(value.min(), value.max()) for value in session.run(tensors, batch)] for batch in batches])
    return {name: (ends[:, at, 0].min(), ends[:, at, 1].max()) for at, name in enumerate(tensors)}


def _constants(matrix: np.ndarray, low: float, high: float, device: str) -> dict[str, np.ndarray]:
    """One scale for the input, and one for each column of the (inputs, outputs) matrix. Every zero point is 0."""
    # TensorRT takes only signed values. x86 multiplies unsigned by signed, and on AVX2 saturates with 8-bit weights.
    input_type = np.uint8 if device == "cpu" and low >= 0 else np.int8
    scales = np.abs(matrix).max(axis=0) / (63 if device == "cpu" else 127) + 1e-12
    return {
        "input_scale": np.array(_HEADROOM * max(-low, high, 1e-6) / np.iinfo(input_type).max, np.float32),
        "input_zero": np.zeros((), input_type),
        "weights": np.rint(matrix / scales).astype(np.int8),
        "weight_scales": scales.astype(np.float32),
        "weight_zeros": np.zeros(len(scales), np.int8),
    }


def _whole_bias(bias: np.ndarray, constants: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """In the units of the integer product."""
    scales = constants["input_scale"] * constants["weight_scales"]
    return {"bias": np.rint(bias / scales).astype(np.int32), "bias_scales": scales}


def _quantised_product(node: onnx.NodeProto, whole_bias: bool) -> list[onnx.NodeProto]:
    def named(*parts: str) -> list[str]:
        return [f"{node.name}/{part}" for part in parts]

    scaling, bias = named("input_scale", "input_zero"), node.input[2:]
    operands = [
        helper.make_node("QuantizeLinear", [node.input[0], *scaling], named("quantised")),
        helper.make_node("DequantizeLinear", [*named("quantised"), *scaling], named("input")),
        helper.make_node(
            "DequantizeLinear", named("weights", "weight_scales", "weight_zeros"), named("matrix"), axis=1
        ),
    ]
    if whole_bias:  # ONNX Runtime makes one step of all this, with any ReLU and quantising that follow
        return [
            *operands,
            helper.make_node("DequantizeLinear", named("bias", "bias_scales"), named("offsets"), axis=0),
            helper.make_node("Gemm", named("input", "matrix", "offsets"), node.output, node.name),
        ]
    return [
        *operands,
        helper.make_node("MatMul", named("input", "matrix"), named("product") if bias else node.output, node.name),
        # With Add, ONNX Runtime would make a float Gemm of the two, and dequantise its weights on every run.
        *([helper.make_node("Sum", [*named("product"), *bias], node.output)] if bias else []),
    ]
