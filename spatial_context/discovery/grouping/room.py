"""The `room` preset: convex pieces, assembled into furniture.

Nearness cannot do this: a seat is nearer to the table above it than to its own back. So two
small networks, fitted to simulated offices, judge from sizes, heights and gaps whether two
clumps belong together, and whether a clump is most of a piece of furniture.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from spatial_context.discovery.grouping.clumps import Clumps, Pairs
from spatial_context.geometry.arrays import Bools, Floats, Ints
from spatial_context.geometry.parts import Parts

NETWORKS_FILE = Path(__file__).with_name("furniture.json")
FARTHEST_PIECE = 0.7  # m. Other furniture can hide this much between two pieces of one.
BROADEST = 1.3  # m
AISLE, CHAIR_BACK, COUNTER = 0.25, 0.1, 1.0  # m, m^2, m^2. Pieces so large and far apart are two.
STOREYS = np.array([0.1, 0.3, 0.45, 0.6, 0.75, 0.9, 1.1])  # m: feet to seats, tops and backs.
STOREY_HEIGHT = 0.17
LEVEL, PLUMB = 0.8, 0.4  # The z of a normal.
TOGETHER = 0.4  # Probability above which two clumps are joined.
WHOLE = 0.5  # Probability above which a clump is an object.
FEWEST_SAMPLES = 30  # Of an object. Fewer have no shape to judge.
LEAST_AREA = 0.03  # m^2
WORKTOP, RAGGED = 0.8, 0.3  # What is seen only above this height must be mostly one plane.
LOWEST = 0.2  # m from the floor to the top of an object.
ROUND_STEP = 0.1  # Surer joins come first, since each tells more about the next.
MOST_ROUNDS = 30
MINOR = 0.3  # Share of a clump's area. It may take several pieces so small in one round.

Judge = Callable[[Clumps, Pairs, Floats], Floats]


@dataclass(frozen=True, eq=False)
class Network:
    """Rectified linear layers, as weights and biases, that end in one probability."""

    layers: tuple[tuple[Floats, Floats], ...]

    def __call__(self, features: Floats) -> Floats:
        for weights, biases in self.layers[:-1]:
            features = np.maximum(features @ weights + biases, 0)
        weights, biases = self.layers[-1]
        return 0.5 + 0.5 * np.tanh((features @ weights + biases)[:, 0] / 2)


def furniture(parts: Parts) -> tuple[Clumps, Bools]:
    """The clumps, and which of them are furniture."""
    networks = _networks()
    clumps, features = assemble(parts, lambda _, __, pairs: networks["together"](pairs))
    bottoms, tops = features[:, :2].T
    clutter = (bottoms > WORKTOP) & (clumps.mean(parts.areas) < RAGGED * clumps.areas)
    plausible = (clumps.sizes >= FEWEST_SAMPLES) & (clumps.areas > LEAST_AREA)
    plausible &= (tops > LOWEST) & ~clutter
    return clumps, plausible & (networks["whole"](features) > WHOLE)


def assemble(parts: Parts, judge: Judge) -> tuple[Clumps, Floats]:
    """Join pieces round by round, and return the clumps with their features.

    Args:
        judge: From the clumps, their pairs and those pairs' features, how likely each pair is
            one piece of furniture.
    """
    floor = next((s.height for s in parts.supports if s.floor), parts.points[:, 2].min())
    profiles, clumps = _profiles(parts, floor), Clumps.convex(parts)
    for done in range(MOST_ROUNDS):
        means, pairs = clumps.means(profiles), clumps.pairs(FARTHEST_PIECE)
        if not len(pairs):
            break
        features = _pair_features(clumps, pairs, _clump_features(clumps, means, floor), means)
        chances = judge(clumps, pairs, features) * _are_conceivable(clumps, pairs)
        sure = max(TOGETHER, min(chances.max(), 1.05 - ROUND_STEP * done) - ROUND_STEP)
        chosen = _independent(clumps, pairs, np.argsort(-chances)[: (chances > sure).sum()])
        if not chosen:
            break
        clumps = clumps.joined(pairs.small[chosen], pairs.large[chosen])
    return clumps, _clump_features(clumps, clumps.means(profiles), floor)


def _are_conceivable(clumps: Clumps, pairs: Pairs) -> Bools:
    """Bounds on the network, for scenes unlike any that it was fitted to."""
    breadths = clumps.joint_widths(pairs.small, pairs.large).min(axis=1)
    too_broad = breadths > np.maximum(BROADEST, clumps.breadths[pairs.large] + AISLE / 2)
    both_large = (clumps.areas[pairs.small] > CHAIR_BACK) & (clumps.areas[pairs.large] > COUNTER)
    return ~too_broad & ~(both_large & (pairs.aside > AISLE))


def _independent(clumps: Clumps, pairs: Pairs, candidates: Ints) -> list[int]:
    """The first of the candidates that do not change what the others were judged on."""
    chosen: list[int] = []
    moved: set[int] = set()
    grown: set[int] = set()
    for pair in candidates.tolist():
        small, large = pairs.small[pair], pairs.large[pair]
        minor = clumps.areas[small] < MINOR * clumps.areas[large]
        if (
            moved.isdisjoint((small, large))
            and small not in grown
            and (minor or large not in grown)
        ):
            chosen.append(pair)
            moved.add(small)
            grown.add(large)
    return chosen


def _profiles(parts: Parts, floor: float) -> Floats:
    """Each part's middle and normal, and how much of it is level, plumb and in each storey."""
    heights, rise = parts.points[:, 2] - floor, parts.normals[:, 2]
    storeys = np.maximum(1 - np.abs(heights[:, None] - STOREYS) / STOREY_HEIGHT, 0)
    level, plumb = rise > LEVEL, np.abs(rise) < PLUMB
    columns = [parts.points[:, :2], heights, parts.normals, level, plumb, storeys]
    return parts.means(np.column_stack(columns))


def _clump_features(clumps: Clumps, means: Floats, floor: float) -> Floats:
    """Nothing here depends on where a clump is, or on how densely it was sampled."""
    return np.column_stack(
        [
            clumps.extents.bottoms - floor,
            clumps.extents.tops - floor,
            _signed_root(clumps.lengths),
            _signed_root(clumps.breadths),
            np.log(clumps.areas),
            clumps.truncated,
            np.hypot(means[:, 3], means[:, 4]),
            means[:, 2],
            means[:, 5:],
        ]
    )


def _pair_features(clumps: Clumps, pairs: Pairs, features: Floats, means: Floats) -> Floats:
    small, large, extents = pairs.small, pairs.large, clumps.extents
    joint = clumps.joint_widths(small, large)
    length, breadth = joint.max(axis=1), joint.min(axis=1)
    beyond = extents.reaches[small] - extents.reaches[large]
    offset, normals = means[small, :3] - means[large, :3], means[:, 3:6]
    distances = [
        pairs.aside,
        pairs.apart,
        length,
        breadth,
        length - clumps.lengths[large],
        breadth - clumps.breadths[large],
        beyond.max(axis=1),
        beyond.min(axis=1),
        extents.tops[small] - extents.tops[large],
        extents.bottoms[small] - extents.bottoms[large],
        np.hypot(offset[:, 0], offset[:, 1]),
        (offset * normals[large]).sum(axis=1),
        (offset * normals[small]).sum(axis=1),
    ]
    return np.column_stack(
        [
            features[small],
            features[large],
            _signed_root(np.column_stack(distances)),
            (normals[small] * normals[large]).sum(axis=1),
            np.arcsinh(pairs.affinity),
            pairs.affinity != 0,
        ]
    )


def _signed_root(metres: Floats) -> Floats:
    """A signed square root, since a centimetre matters most near zero."""
    return np.sign(metres) * np.sqrt(np.abs(metres))


@cache
def _networks() -> dict[str, Network]:
    stored = json.loads(NETWORKS_FILE.read_text(encoding="utf-8"))
    return {
        name: Network(tuple((np.array(weights), np.array(biases)) for weights, biases in layers))
        for name, layers in stored.items()
    }
