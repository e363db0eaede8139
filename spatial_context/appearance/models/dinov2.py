"""DINOv2 (Oquab et al., 2023): one pass over a frame gives a feature for each 14-pixel square."""

import math

import numpy as np
from PIL import Image

from spatial_context.appearance.models.checkpoints import Checkpoint, open_checkpoint
from spatial_context.appearance.models.transformer import Block, Graph, layer, layers
from spatial_context.geometry import Bytes, Floats

TOKENS = 768  # An image is scaled to about so many squares: 448 by 336 pixels.
_MEAN, _SPREAD = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


class Dinov2:
    """Features are comparable only between models that have the same ``signature``."""

    def __init__(self, source: str, threads: int = 0, *, exact: bool = False) -> None:
        checkpoint = open_checkpoint(source, "dinov2")
        self.signature = checkpoint.signature("layernorm.weight")
        self._patch: int = checkpoint.config["patch_size"]
        graph = Graph(checkpoint.config["num_attention_heads"], "Gelu", exact=exact)
        x = _embedded(graph, checkpoint)
        for number in range(checkpoint.config["num_hidden_layers"]):
            x = graph.block(x, _block(checkpoint, f"encoder.layer.{number}"))
        self._run = graph.compiled(graph.norm(x, layer(checkpoint, "layernorm")), threads)

    def __call__(self, image: Bytes, tokens: int = TOKENS) -> Floats:
        """(rows, columns, D) features of an upright RGB image, on a grid that covers it."""
        height, width = image.shape[:2]
        rows = min(max(round(math.sqrt(tokens * height / width)), 1), tokens)
        columns = round(tokens / rows)
        size = columns * self._patch, rows * self._patch
        scaled = np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))
        features = self._run(((scaled - _MEAN) / _SPREAD).transpose(2, 0, 1)[None])
        return features[0, 1:].reshape(rows, columns, -1)


def _embedded(graph: Graph, checkpoint: Checkpoint) -> str:
    """The class token, then the patches, with positions stretched to the image's shape."""
    positions = checkpoint["embeddings.position_embeddings"][0]
    side = math.isqrt(len(positions) - 1)
    square = positions[1:].T.reshape(1, -1, side, side)
    projection = layer(checkpoint, "embeddings.patch_embeddings.projection")
    patches = graph.patches(graph.INPUT, projection)
    stretched = graph.op("Resize", square, "", "", graph.op("Shape", patches), mode="cubic")
    tokens = graph.tokens(graph.op("Add", patches, stretched))
    return graph.op("Concat", checkpoint["embeddings.cls_token"] + positions[0], tokens, axis=1)


def _block(checkpoint: Checkpoint, name: str) -> Block:
    heads = (f"attention.attention.{it}" for it in ("query", "key", "value"))
    attention = layers(checkpoint, name, "norm1", *heads, "attention.output.dense")
    block = Block(*attention, *layers(checkpoint, name, "norm2", "mlp.fc1", "mlp.fc2"))
    return block._replace(
        attended=block.attended.scaled(checkpoint[f"{name}.layer_scale1.lambda1"]),
        narrow=block.narrow.scaled(checkpoint[f"{name}.layer_scale2.lambda1"]),
    )
