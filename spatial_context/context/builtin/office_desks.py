"""Built-in examples of office desks, for the questions and the published method.

They are generated from a table. For each class it holds how many stand on a desk with and
without a keyboard, and Gaussian modes of its size and of its place relative to the keyboard.
"""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from spatial_context.context.examples import Examples
from spatial_context.context.layout.surfaces import arranged
from spatial_context.geometry import Floats, Support

TABLE_PATH = Path(__file__).with_name("office_desks.json")
GENERATED_SCENES = 300
# Places tried for each box; it takes the one that is clearest of those already there.
_TRIES = 4
# Boxes are clear of each other past this many mean half widths. Drawn ones do overlap a little.
_CLEAR = 1.2

Figures = dict[str, Any]


@cache
def desk_examples() -> Examples:
    """The same desks on every call. The keyboard, their anchor, comes first in the table."""
    table, count = json.loads(TABLE_PATH.read_bytes()), GENERATED_SCENES
    random = np.random.default_rng(0)
    anchored = random.random(count) < table["anchor_share"]
    placed = np.empty((count, 0, 7))  # `box_rows`; NaN where a desk lacks that box
    labels = []
    for label, figures in enumerate(table["classes"].values()):
        shares = np.where(anchored[:, None], figures["count"], figures["count_without_anchor"])
        counts = (random.random((count, 1)) > np.cumsum(shares, axis=1)[:, :-1]).sum(axis=1)
        for instance in range(counts.max()):
            rows = _place(figures, placed, random)
            if label == instance == 0:
                rows[:, :2] = 0
            rows[counts <= instance] = np.nan
            placed = np.concatenate([placed, rows[:, None]], axis=1)
            labels.append(label)
    present = ~np.isnan(placed[..., 0])
    scene, slot = np.nonzero(present)
    object_index = np.cumsum(present, axis=1)[present] - 1
    desks, truncated = [Support(1, 0.0)] * count, np.zeros(len(scene), bool)
    boxes = arranged(
        placed[present], desks, scene, object_index, truncated, measured=False, anchored=False
    )
    return replace(
        Examples.unlabelled(boxes),
        scene=scene,
        label=np.array(labels)[slot],
        builtin=np.ones(len(scene), bool),
        scene_names=tuple(f"built-in desk {number + 1}" for number in range(count)),
        groups=(None,) * count,
    ).renamed(list(table["classes"]))


def _place(figures: Figures, placed: Floats, random: np.random.Generator) -> Floats:
    """(desks, 7) `box_rows` of one more box of a class on every desk."""
    count = len(placed)
    size = np.exp(_draw(figures["log_size"], count, random))
    poses = _draw(figures["pose"], count * _TRIES, random).reshape(count, _TRIES, 3)
    offsets = poses[:, :, None, :2] - placed[:, None, :, :2]
    distance = np.hypot(offsets[..., 0], offsets[..., 1])
    clearance = distance / ((size[:, None, None, 1] + placed[:, None, :, 4]) / 2)
    clearance = np.fmin.reduce(clearance, axis=2, initial=_CLEAR)
    pose = poses[np.arange(count), np.argmax(clearance, axis=1)]
    mean, spread = figures["elevation"]
    bottom = random.normal(mean, spread, count)
    return np.column_stack([pose[:, :2], bottom + size[:, 2] / 2, size, pose[:, 2]])


def _draw(modes: list[Figures], count: int, random: np.random.Generator) -> Floats:
    """(count, 3) samples of a mixture of Gaussians."""
    shares = np.array([mode["share"] for mode in modes])
    chosen = random.choice(len(modes), count, p=shares / shares.sum())
    means = np.array([mode["mean"] for mode in modes])
    spreads = np.array([mode["spread"] for mode in modes])
    return means[chosen] + spreads[chosen] * random.standard_normal((count, 3))
