"""SigLIP (Zhai et al., 2023): how well words describe a picture."""

import math
import re
import string
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from PIL import Image

from spatial_context.appearance.models.checkpoints import SIGLIP, open_checkpoint
from spatial_context.appearance.models.transformer import Block, Graph, Linear, layer, layers
from spatial_context.common.networks import unit_rows
from spatial_context.geometry import Bytes, Floats

PROMPT = "a photo of a {}"
_PIECES = "spiece.model"
_ATTENTION = "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj"
_BLOCK = "layer_norm1", *_ATTENTION, "layer_norm2", "mlp.fc1", "mlp.fc2"
_DEFAULTS = {"num_attention_heads": 12, "num_hidden_layers": 12, "image_size": 224}


class Siglip:
    """Pictures and words become unit vectors, which `logits` compares."""

    def __init__(self, source: str = SIGLIP) -> None:
        self._weights = weights = open_checkpoint(source, "siglip", _PIECES)
        self.signature = weights.signature("text_model.head.bias")
        self._scale, self._bias = math.exp(weights["logit_scale"][0]), weights["logit_bias"][0]

    def of_pictures(self, crops: Sequence[Bytes]) -> Floats:
        """(N, D) for one or more RGB images. Each is stretched to a square, as in training."""
        side, rows = self._setting("vision", "image_size"), []
        for crop in crops:
            picture = Image.fromarray(np.ascontiguousarray(crop))
            square = np.asarray(picture.resize((side, side), Image.Resampling.BICUBIC))
            rows.append(self._vision((square / 127.5 - 1).transpose(2, 0, 1)[None])[0, 0])
        return unit_rows(np.array(rows))

    def of_names(self, names: Sequence[str]) -> Floats:
        """(N, D) for one or more names. Ask for all at once: this half is loaded for each call."""
        from sentencepiece import SentencePieceProcessor

        weights = self._weights
        tokenizer = SentencePieceProcessor(model_file=str(weights.folder / _PIECES))
        places = weights["text_model.embeddings.position_embedding.weight"]
        ids = np.full((len(names), len(places)), tokenizer.eos_id())
        for row, name in zip(ids, names, strict=True):
            tokens = tokenizer.encode(PROMPT.format(_spoken(name)))[: len(row) - 1]
            row[: len(tokens)] = tokens
        texts = weights["text_model.embeddings.token_embedding.weight"][ids] + places
        graph = self._graph("text")
        x = self._encoded(graph, graph.INPUT, "text", "final_layer_norm")
        x = graph.linear(x, layer(weights, "text_model.head"), exact=True)
        run = graph.compiled(x, input_axes=3)
        return unit_rows(np.array([run(text[None])[0, -1] for text in texts]))

    def logits(self, pictures: Floats, names: Floats) -> Floats:
        """(pictures, names) log odds that the one is a caption of the other."""
        return self._scale * pictures @ names.T + self._bias

    @cached_property
    def _vision(self) -> Callable[[Floats], Floats]:
        weights, graph, head = self._weights, self._graph("vision"), "vision_model.head"
        embedding = layer(weights, "vision_model.embeddings.patch_embedding")
        x = graph.tokens(graph.patches(graph.INPUT, embedding))
        x = graph.op("Add", x, weights["vision_model.embeddings.position_embedding.weight"])
        x = self._encoded(graph, x, "vision", "post_layernorm")
        # A learned probe pools the patches by attention.
        stacked = (weights[f"{head}.attention.in_proj_{it}"] for it in Linear._fields)
        query, key, value = map(Linear, *(np.split(it, 3) for it in stacked))
        probe = weights[f"{head}.probe"] @ query.weight.T + query.bias
        x = graph.attention(probe, *(graph.linear(x, it, exact=True) for it in (key, value)))
        x = graph.linear(x, layer(weights, f"{head}.attention.out_proj"))
        rest = layers(weights, head, "layernorm", "mlp.fc1", "mlp.fc2")
        return graph.compiled(graph.perceptron(x, *rest))

    def _encoded(self, graph: Graph, x: str, half: str, last_norm: str) -> str:
        for number in range(self._setting(half, "num_hidden_layers")):
            prefix = f"{half}_model.encoder.layers.{number}"
            x = graph.block(x, Block(*layers(self._weights, prefix, *_BLOCK)))
        return graph.norm(x, layer(self._weights, f"{half}_model.{last_norm}"))

    def _graph(self, half: str) -> Graph:
        return Graph(self._setting(half, "num_attention_heads"), "FastGelu")

    def _setting(self, half: str, name: str) -> int:
        return self._weights.config.get(f"{half}_config", {}).get(name, _DEFAULTS[name])


def _spoken(name: str) -> str:
    """``PenStand`` and ``pen_stand`` as ``pen stand``: the model knows no case or punctuation."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("'", "")
    return " ".join(re.sub(f"[{re.escape(string.punctuation)}]", " ", name).lower().split())
