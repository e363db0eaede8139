"""The lazy learner: taught boxes of a like size vote, the more so among like neighbours.

A place changes little from day to day. An example whose neighbours stand where this box's
neighbours stand, and are as large, is very likely the same object.
"""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.context.examples import Examples
from spatial_context.context.layout import ifrc
from spatial_context.context.layout.arrangement import (
    HEIGHT,
    LENGTH,
    WIDTH,
    YAW,
    Arrangement,
    X,
    Y,
    clearance,
    level_points,
    nearest_partners,
    starts_of,
)
from spatial_context.context.taught.alignment import aligned
from spatial_context.context.taught.sizes import drawn_sizes, size_blur
from spatial_context.geometry import Floats, Ints
from spatial_context.kernels import kernel

VOTERS = 48
# How many neighbours on its surface a box is compared by.
COMPARED = 12
# Voters are sought among this many examples, the nearest in volume, however large the bank.
_SURVEYED = 2560
# Kernel widths: between a box and an example in log size, in metres of place on the surface,
# in direction, and in metres above the surface and the floor; then between their neighbours, in
# log size and in metres of offset.
_SIZE_WIDTH = np.array([0.13, 0.2, 0.2])
_PLACE_WIDTH = 0.2
_DIRECTION_WIDTH = 0.3
_CLEARANCE_WIDTH = 0.04
_ALTITUDE_WIDTH = 0.25
_NEIGHBOUR_SIZE_WIDTH = np.array([0.25, 0.33, 0.33])
_OFFSET_WIDTH = 0.08
# The offset's width grows by this share of the distance, as frames are a little askew.
_OFFSET_SLACK = 0.1
# What is left of a vote when the box has been turned.
_TURNED_VOTE = 0.2
# A lone box and a lone example agree this well if they are just alike.
_LONE_AGREEMENT = 0.5
# Metres. An example this much higher or lower is at another place, whatever its neighbours.
_OTHER_LEVEL = 0.6
# Metres added to each side of two boxes whose overlap is measured, since thin ones seldom meet.
_PADDING = 0.05


@dataclass(frozen=True, eq=False)
class Votes:
    """What the examples say of N boxes.

    Attributes:
        density: (N, K) kernel estimate of each class's density at the box's size and altitude.
        voters: (N, V) rows of the examples that are most like each box.
        likeness: (N, V) how near in size, direction and height each is, from 0 to 1.
        agreement: (N, V) the share of neighbours that the two have in common.
        overlap: (N, V) their intersection over union, where both are in a fixed frame.
    """

    density: Floats
    voters: Ints
    likeness: Floats
    agreement: Floats
    overlap: Floats


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """Boxes, with what the taught model has worked out of them.

    Attributes:
        layout: `aligned`.
        sizes: `drawn_sizes`.
        partners: The `nearest_partners` on each box's surface.
    """

    boxes: Arrangement
    layout: Floats
    sizes: Floats
    partners: Ints

    @classmethod
    def of(cls, boxes: Arrangement) -> "Neighbourhoods":
        starts = starts_of(boxes.surface)
        layout = aligned(boxes.layout, starts)
        partners = nearest_partners(level_points(layout), starts, COMPARED)
        return cls(boxes, layout, drawn_sizes(boxes), partners)

    def traits(self) -> Floats:
        """(N, 9): log size, place, the long side's direction (fading if square), and heights."""
        layout = self.layout
        length, width, angle = layout[:, LENGTH], layout[:, WIDTH], 2 * layout[:, YAW]
        elongation = (length - width) / (length + width) / _DIRECTION_WIDTH
        traits = np.empty((len(layout), 9), np.float32)
        traits[:, :3], traits[:, 3:5] = self.sizes, layout[:, X : Y + 1] / _PLACE_WIDTH
        traits[:, 5], traits[:, 6] = elongation * np.cos(angle), elongation * np.sin(angle)
        traits[:, 7] = clearance(layout) / _CLEARANCE_WIDTH
        traits[:, 8] = self.boxes.altitude / _ALTITUDE_WIDTH
        return traits

    def neighbours(self, rows: Ints | slice) -> tuple[Floats, Ints]:
        """(R, 6, COMPARED) each one's offset, size and clearance; and (R,) how many there are."""
        partners, raised = self.partners[rows, :COMPARED], clearance(self.layout) / _CLEARANCE_WIDTH
        own = np.column_stack([self.layout[:, : Y + 1], self.sizes / _NEIGHBOUR_SIZE_WIDTH, raised])
        own = own.astype(np.float32)
        table = own[partners]
        table[..., :2] -= own[rows, None, :2]
        return np.ascontiguousarray(table.transpose(0, 2, 1)), (partners >= 0).sum(axis=1)


class NearestExamples:
    """Labelled examples, in order of volume."""

    def __init__(self, examples: Examples, around: Neighbourhoods) -> None:
        labelled, volumes = np.flatnonzero(examples.label >= 0), around.sizes.sum(axis=1)
        self._rows = rows = labelled[np.argsort(volumes[labelled], kind="stable")]
        self._examples, self._volumes = examples, volumes[rows]
        self._traits = np.ascontiguousarray(around.traits()[rows].T)
        self._label, weight = examples.label[rows], examples.weight[rows]
        self._share = weight / np.bincount(self._label, weight)[self._label]
        self._neighbours = around.neighbours(rows)

    def vote(self, around: Neighbourhoods) -> Votes:
        count, surveyed = len(around.boxes), min(_SURVEYED, len(self._rows))
        middles = np.searchsorted(self._volumes, around.sizes.sum(axis=1))
        scales = 1 / np.hypot(_SIZE_WIDTH, size_blur(around.boxes) / 2)
        density = np.zeros((count, len(self._examples.classes)))
        chosen = np.zeros((count, min(VOTERS, surveyed)), np.int64)
        likeness, agreement = np.empty(chosen.shape), np.empty(chosen.shape)
        _survey(
            around.traits(),
            scales.astype(np.float32),
            (middles - surveyed // 2).clip(0, len(self._rows) - surveyed),
            self._traits,
            self._label,
            self._share,
            np.empty((3, surveyed), np.float32),
            density,
            chosen,
            likeness,
        )
        _compare(*around.neighbours(slice(None)), *self._neighbours, chosen, likeness, agreement)
        voters = self._rows[chosen]
        rise = self._examples.altitude[voters] - around.boxes.altitude[:, None]
        agreement *= np.abs(rise) < _OTHER_LEVEL
        overlap = self._overlaps(around.boxes, voters)
        return Votes(density * scales.prod(axis=1)[:, None], voters, likeness, agreement, overlap)

    def _overlaps(self, boxes: Arrangement, voters: Ints) -> Floats:
        overlap = np.zeros(voters.shape)
        box, slot = np.nonzero(boxes.anchored[:, None] & self._examples.anchored[voters])
        if len(box):
            rows = np.concatenate([boxes.rows[box], self._examples.rows[voters[box, slot]]])
            rows[:, 3:6] += _PADDING
            layout, pairs = rows[:, [0, 1, 3, 4, 6, 5]], np.arange(len(box))
            covered = ifrc.pair_relations(layout, pairs + len(box), pairs)[:, ifrc.OVERLAP]
            heights, levels = layout[:, HEIGHT].reshape(2, -1), rows[:, 2].reshape(2, -1)
            common = (heights.mean(axis=0) - np.abs(levels[0] - levels[1])).clip(0, heights.min(0))
            volumes = rows[:, 3:6].prod(axis=1).reshape(2, -1)
            shared = covered * volumes[0] * common / heights[0]
            overlap[box, slot] = shared / (volumes.sum(axis=0) - shared)
        return overlap


@kernel
def _survey(
    boxes: Floats,
    scales: Floats,
    firsts: Ints,
    examples: Floats,
    label: Ints,
    share: Floats,
    scratch: Floats,
    density: Floats,
    chosen: Ints,
    likeness: Floats,
) -> None:
    """One pass over the surveyed examples for each box: class densities, and the best voters."""
    near, alike, rank = scratch[0], scratch[1], scratch[2]
    best = np.empty(chosen.shape[1], np.float32)
    for box in range(len(boxes)):
        first = firsts[box]
        _size_kernel(boxes[box], scales[box], examples, first, near)
        labels, shares, own = label[first:], share[first:], density[box]
        for row in range(len(near)):
            own[np.uint64(labels[row])] += near[row] * shares[row]
        _rank(boxes[box], examples, first, near, alike, rank)
        _keep_best(rank, best, chosen[box])
        for voter in range(chosen.shape[1]):
            likeness[box, voter] = alike[chosen[box, voter]]
            chosen[box, voter] += first


@kernel
def _size_kernel(box: Floats, scale: Floats, examples: Floats, first: int, out: Floats) -> None:
    """(1 + d^2 / 8)^-4: a bell with heavy tails, and no exponential to slow the loop."""
    one, eighth = np.float32(1), np.float32(0.125)
    long, short, tall = examples[0, first:], examples[1, first:], examples[2, first:]
    altitude = examples[8, first:]
    x, y, z, up, per_x, per_y, per_z = box[0], box[1], box[2], box[8], scale[0], scale[1], scale[2]
    for row in range(len(out)):
        a, b, c = (long[row] - x) * per_x, (short[row] - y) * per_y, (tall[row] - z) * per_z
        d = altitude[row] - up
        bell = one / (one + eighth * (a * a + b * b + c * c + d * d))
        out[row] = (bell * bell) * (bell * bell)


@kernel
def _rank(
    box: Floats, examples: Floats, first: int, near: Floats, alike: Floats, rank: Floats
) -> None:
    one, half, quarter = np.float32(1), np.float32(0.5), np.float32(0.25)
    turned = np.float32(_TURNED_VOTE)
    xs, ys, us = examples[3, first:], examples[4, first:], examples[5, first:]
    vs, zs = examples[6, first:], examples[7, first:]
    x, y, u, v, z = box[3], box[4], box[5], box[6], box[7]
    for row in range(len(near)):
        du, dv, dz = us[row] - u, vs[row] - v, zs[row] - z
        bell = one / (one + quarter * (du * du + dv * dv))
        alike[row] = near[row] * (turned + (one - turned) * bell * bell) / (one + dz * dz)
    for row in range(len(near)):
        dx, dy = xs[row] - x, ys[row] - y
        rank[row] = alike[row] / (one + half * (dx * dx + dy * dy))


@kernel
def _keep_best(values: Floats, best: Floats, chosen: Ints) -> None:
    """The indices of the largest values, by way of a heap whose root is the least kept."""
    for slot in range(len(best)):
        best[slot] = -1
    for index in range(len(values)):
        value = values[index]
        if value <= best[0]:
            continue
        slot, child = 0, 1
        while child < len(best):
            if child + 1 < len(best) and best[child + 1] < best[child]:
                child += 1
            if best[child] >= value:
                break
            best[slot], chosen[slot] = best[child], chosen[child]
            slot, child = child, 2 * child + 1
        best[slot], chosen[slot] = value, index


@kernel
def _compare(
    own: Floats,
    own_counts: Ints,
    theirs: Floats,
    their_counts: Ints,
    voters: Ints,
    likeness: Floats,
    agreement: Floats,
) -> None:
    """The share of each box's neighbours that have a counterpart beside each voter."""
    scales, least = np.empty(COMPARED, np.float32), np.empty(COMPARED, np.float32)
    for box in range(len(own)):
        mine, sought = own[box], own_counts[box]
        for one in range(COMPARED):
            reach = mine[0, one] ** 2 + mine[1, one] ** 2
            scales[one] = 1 / (_OFFSET_WIDTH**2 + _OFFSET_SLACK**2 * reach)
        for slot in range(voters.shape[1]):
            others, offered = theirs[voters[box, slot]], their_counts[voters[box, slot]]
            least[:] = np.inf
            for other in range(offered):
                x, y, a = others[0, other], others[1, other], others[2, other]
                b, c, z = others[3, other], others[4, other], others[5, other]
                for one in range(COMPARED):
                    miss = ((mine[0, one] - x) ** 2 + (mine[1, one] - y) ** 2) * scales[one]
                    miss += (mine[2, one] - a) ** 2 + (mine[3, one] - b) ** 2
                    miss += (mine[4, one] - c) ** 2 + (mine[5, one] - z) ** 2
                    least[one] = min(least[one], miss)
            found = _LONE_AGREEMENT * likeness[box, slot] ** 4 * (sought == offered == 0)
            for one in range(sought):
                found += 1 / (1 + least[one] / 4) ** 2
            # The box itself is in both counts, so one chance neighbour proves little.
            agreement[box, slot] = found / math.sqrt((sought + 1) * (offered + 1))
