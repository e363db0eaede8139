"""Transformer encoders as ONNX graphs.

The publishers give only weights. Laying them out here takes a second, and spares a robot PyTorch.
"""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from spatial_context.appearance.models.checkpoints import Checkpoint
from spatial_context.geometry import Floats

Tensor = str | np.ndarray  # A node's output, or a constant.
_RUNTIME = "com.microsoft"  # The domain of ONNX Runtime's fused operators.
_GPU, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
# Seven bits and a sign would overflow the 16-bit sums of processors without VNNI.
_LARGEST_WEIGHT = 63
_MOST_THREADS = 4  # Unless more are asked for.


class Linear(NamedTuple):
    """``weight`` is (outputs, inputs)."""

    weight: Floats
    bias: Floats

    def scaled(self, factors: Floats) -> "Linear":
        return Linear(self.weight * factors[:, None], self.bias * factors)

    def after(self, norm: "Linear") -> "Linear":
        """With a norm's gains folded in. Without them, its outputs round better to 8 bits."""
        return Linear(self.weight * norm.weight, self.bias + self.weight @ norm.bias)


class Block(NamedTuple):
    """The weights of one pre-norm encoder layer."""

    first_norm: Linear
    query: Linear
    key: Linear
    value: Linear
    attended: Linear
    second_norm: Linear
    widen: Linear
    narrow: Linear


def layers(checkpoint: Checkpoint, prefix: str, *names: str) -> list[Linear]:
    return [layer(checkpoint, f"{prefix}.{name}") for name in names]


def layer(checkpoint: Checkpoint, name: str) -> Linear:
    return Linear(checkpoint[f"{name}.weight"], checkpoint[f"{name}.bias"])


class Graph:
    """Collects operators on one float32 tensor, `INPUT`. On a CPU, weights take 8 bits."""

    INPUT = "input"

    def __init__(self, heads: int, activation: str, *, exact: bool = False) -> None:
        import onnxruntime

        self._heads, self._activation = heads, activation
        self._gpu = _GPU in onnxruntime.get_available_providers()
        self._exact = exact or self._gpu
        self._nodes: list[Any] = []
        self._constants: dict[str, np.ndarray] = {}

    def op(self, kind: str, *inputs: Tensor, **attributes: Any) -> str:
        from onnx.helper import make_node

        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(make_node(kind, [*map(self._named, inputs)], [output], **attributes))
        return output

    def linear(self, x: Tensor, weights: Linear, *, exact: bool = False) -> str:
        weight, bias = weights.weight.T, weights.bias
        if exact or self._exact:
            return self.op("Add", self.op("MatMul", x, weight), bias)
        steps = np.abs(weight).max(axis=0).clip(min=1e-12) / np.float32(_LARGEST_WEIGHT)
        levels = np.rint(weight / steps).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, levels, steps, "", bias, domain=_RUNTIME)

    def patches(self, images: str, weights: Linear) -> str:
        """(N, width, rows, columns) embeddings of the square patches of (N, 3, H, W) images."""
        return self.op("Conv", images, *weights, strides=weights.weight.shape[2:])

    def tokens(self, patches: str) -> str:
        in_a_row = self.op("Reshape", patches, np.array([0, 0, -1]))
        return self.op("Transpose", in_a_row, perm=(0, 2, 1))

    def norm(self, x: Tensor, weights: Linear) -> str:
        return self.op("LayerNormalization", x, *weights, epsilon=1e-6)

    def attention(self, query: Tensor, key: Tensor, value: Tensor) -> str:
        return self.op(
            "MultiHeadAttention", query, key, value, num_heads=self._heads, domain=_RUNTIME
        )

    def perceptron(self, x: str, norm: Linear, widen: Linear, narrow: Linear) -> str:
        wide = self.linear(self._standardised(x, norm), widen.after(norm))
        active = self.op(self._activation, wide, domain=_RUNTIME)
        return self.op("Add", x, self.linear(active, narrow))

    def block(self, x: str, block: Block) -> str:
        normed = self._standardised(x, block.first_norm)
        projections = block.query, block.key, block.value
        heads = (self.linear(normed, it.after(block.first_norm)) for it in projections)
        x = self.op("Add", x, self.linear(self.attention(*heads), block.attended))
        return self.perceptron(x, block.second_norm, block.widen, block.narrow)

    def compiled(
        self, output: str, threads: int = 0, input_axes: int = 4
    ) -> Callable[[Floats], Floats]:
        import onnxruntime
        from onnx import TensorProto, helper, numpy_helper

        inputs = [helper.make_tensor_value_info(self.INPUT, TensorProto.FLOAT, [None] * input_axes)]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        model = helper.make_model(
            helper.make_graph(self._nodes, "encoder", inputs, outputs),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)],
            ir_version=8,
        )
        while self._constants:  # One by one, so that the weights are never held twice.
            name, constant = self._constants.popitem()
            model.graph.initializer.append(numpy_helper.from_array(constant, name))
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or min(_cores(), _MOST_THREADS)
        options.log_severity_level = 3  # Errors only.
        # Idle threads would spin on the cores that the other stages need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=[_GPU, _CPU] if self._gpu else [_CPU]
        )
        return lambda x: session.run(None, {self.INPUT: np.ascontiguousarray(x, np.float32)})[0]

    def _standardised(self, x: str, norm: Linear) -> str:
        return self.norm(x, Linear(np.ones_like(norm.weight), np.zeros_like(norm.bias)))

    def _named(self, tensor: Tensor) -> str:
        if isinstance(tensor, str):
            return tensor
        name = f"constant_{len(self._constants)}"
        self._constants[name] = tensor
        return name


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
