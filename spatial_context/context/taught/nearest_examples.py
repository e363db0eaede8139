"""The lazy learner: taught boxes of a like size vote, the more so among like neighbours.

A place changes little from day to day. An example whose neighbours stand where this box's
neighbours stand, and are as large, is very likely the same object.
"""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.context.examples import Examples
from spatial_context.context.layout import ifrc
from spatial_context.context.layout.arrangement import LENGTH, WIDTH, YAW
from spatial_context.context.taught.sizes import size_blur
from spatial_context.context.taught.taught_features import COMPARED, TaughtFeatures
from spatial_context.geometry import Floats, Ints

VOTERS = 48
# Voters are sought among this many examples, the nearest in volume, however large the bank.
_CANDIDATES = 2560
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

# The columns of `_descriptors`. The direction of the long side is given by its doubled angle.
_LONG, _SHORT, _TALL, _X, _Y, _COS, _SIN, _CLEARANCE, _ALTITUDE = range(9)
# For R boxes: (R, 6, COMPARED) each neighbour's offset, size and clearance; and (R,) their number.
_Neighbourhoods = tuple[Floats, Ints]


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


class NearestExamples:
    """The labelled examples, in order of volume."""

    def __init__(self, examples: Examples, features: TaughtFeatures) -> None:
        labelled, volumes = np.flatnonzero(examples.label >= 0), features.sizes.sum(axis=1)
        self._rows = rows = labelled[np.argsort(volumes[labelled], kind="stable")]
        self._examples, self._volumes = examples, volumes[rows]
        self._descriptors = np.ascontiguousarray(_descriptors(features)[rows].T)
        self._neighbourhoods = _neighbourhoods(features, rows)
        self._label, weight = examples.label[rows], examples.weight[rows]
        self._class_share = weight / np.bincount(self._label, weight)[self._label]

    def vote(self, features: TaughtFeatures) -> Votes:
        boxes, examples = features.boxes, self._examples
        count = min(_CANDIDATES, len(self._rows))
        middles = np.searchsorted(self._volumes, features.sizes.sum(axis=1))
        firsts = (middles - count // 2).clip(0, len(self._rows) - count)
        scales = 1 / np.hypot(_SIZE_WIDTH, size_blur(boxes) / 2)
        density = np.zeros((len(boxes), len(examples.classes)))
        chosen, likeness = _choose_voters(
            _descriptors(features),
            scales.astype(np.float32),
            firsts,
            count,
            self._descriptors,
            self._label,
            self._class_share,
            density,
        )
        voters = self._rows[chosen]

        own = _neighbourhoods(features, slice(None))
        agreement = _agreement(own, self._neighbourhoods, chosen, likeness)
        agreement *= np.abs(examples.altitude[voters] - boxes.altitude[:, None]) < _OTHER_LEVEL
        overlap = np.zeros(voters.shape)
        box, slot = np.nonzero(boxes.anchored[:, None] & examples.anchored[voters])
        if len(box):
            overlap[box, slot] = _padded_iou(boxes.rows[box], examples.rows[voters[box, slot]])
        return Votes(density * scales.prod(axis=1)[:, None], voters, likeness, agreement, overlap)


def _descriptors(features: TaughtFeatures) -> Floats:
    """(N, 9) float32: log sizes, and the rest in kernel widths. A square has no direction."""
    layout = features.layout
    length, width, angle = layout[:, LENGTH], layout[:, WIDTH], 2 * layout[:, YAW]
    elongation = (length - width) / (length + width) / _DIRECTION_WIDTH
    table = np.empty((len(layout), 9), np.float32)
    table[:, _LONG : _TALL + 1] = features.sizes
    table[:, _X : _Y + 1] = layout[:, :2] / _PLACE_WIDTH
    table[:, _COS], table[:, _SIN] = elongation * np.cos(angle), elongation * np.sin(angle)
    table[:, _CLEARANCE] = features.clearance / _CLEARANCE_WIDTH
    table[:, _ALTITUDE] = features.boxes.altitude / _ALTITUDE_WIDTH
    return table


def _neighbourhoods(features: TaughtFeatures, rows: Ints | slice) -> _Neighbourhoods:
    sizes, clearance = features.sizes / _NEIGHBOUR_SIZE_WIDTH, features.clearance / _CLEARANCE_WIDTH
    boxes = np.column_stack([features.layout[:, :2], sizes, clearance]).astype(np.float32)
    neighbours = features.neighbours[rows]
    table = boxes[neighbours]
    table[..., :2] -= boxes[rows, None, :2]
    return np.ascontiguousarray(table.transpose(0, 2, 1)), (neighbours >= 0).sum(axis=1)


def _padded_iou(first: Floats, second: Floats) -> Floats:
    """(P,) intersection over union of pairs of `box_rows`."""
    rows, pairs = np.concatenate([first, second]), np.arange(len(first))
    rows[:, 3:6] += _PADDING
    footprints = rows[:, [0, 1, 3, 4, 6]]
    covered = ifrc.pair_relations(footprints, pairs + len(first), pairs)[:, ifrc.OVERLAP]
    heights, volumes = rows[:, 5].reshape(2, -1), rows[:, 3:6].prod(axis=1).reshape(2, -1)
    common_height = heights.mean(axis=0) - np.abs(first[:, 2] - second[:, 2])
    shared = covered * volumes[0] * common_height.clip(0, heights.min(axis=0)) / heights[0]
    return np.asarray(shared / (volumes.sum(axis=0) - shared))


@kernel
def _choose_voters(
    boxes: Floats,
    scales: Floats,
    firsts: Ints,
    count: int,
    examples: Floats,
    label: Ints,
    class_share: Floats,
    density: Floats,
) -> tuple[Ints, Floats]:
    """(N, V) voters and their likeness, among ``count`` examples from each box's first.

    The same pass adds up the ``density``. Its inner loops are short and in float32, so that
    they compile to vector instructions.
    """
    voters = min(VOTERS, count)
    chosen, likeness = np.zeros((len(boxes), voters), np.int64), np.empty((len(boxes), voters))
    scratch = np.empty((4, count), np.float32)
    near, alike, rank, best = scratch[0], scratch[1], scratch[2], scratch[3, :voters]
    for box, first in enumerate(firsts):
        _size_kernel(boxes[box], scales[box], examples, first, near)
        labels, shares, own = label[first:], class_share[first:], density[box]
        for row in range(count):
            own[np.uint64(labels[row])] += near[row] * shares[row]
        _pose_kernels(boxes[box], examples, first, near, alike, rank)
        _keep_best(rank, best, chosen[box])
        for voter in range(voters):
            likeness[box, voter] = alike[chosen[box, voter]]
            chosen[box, voter] += first
    return chosen, likeness


@kernel
def _size_kernel(box: Floats, scale: Floats, examples: Floats, first: int, out: Floats) -> None:
    """(1 + d^2 / 8)^-4 in size and altitude: a bell with heavy tails, and no slow exponential."""
    one, eighth = np.float32(1), np.float32(0.125)
    long, short, tall = examples[_LONG, first:], examples[_SHORT, first:], examples[_TALL, first:]
    altitude = examples[_ALTITUDE, first:]
    x, y, z, up = box[_LONG], box[_SHORT], box[_TALL], box[_ALTITUDE]
    per_x, per_y, per_z = scale
    for row in range(len(out)):
        a, b, c = (long[row] - x) * per_x, (short[row] - y) * per_y, (tall[row] - z) * per_z
        d = altitude[row] - up
        bell = one / (one + eighth * (a * a + b * b + c * c + d * d))
        out[row] = (bell * bell) * (bell * bell)


@kernel
def _pose_kernels(
    box: Floats, examples: Floats, first: int, near: Floats, alike: Floats, rank: Floats
) -> None:
    """``alike`` is ``near`` with direction and clearance. Place counts only in the ``rank``."""
    one, half, quarter = np.float32(1), np.float32(0.5), np.float32(0.25)
    turned = np.float32(_TURNED_VOTE)
    xs, ys, zs = examples[_X, first:], examples[_Y, first:], examples[_CLEARANCE, first:]
    us, vs = examples[_COS, first:], examples[_SIN, first:]
    x, y, z, u, v = box[_X], box[_Y], box[_CLEARANCE], box[_COS], box[_SIN]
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
    best[:] = -1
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
def _agreement(
    boxes: _Neighbourhoods, examples: _Neighbourhoods, voters: Ints, likeness: Floats
) -> Floats:
    """(N, V) the share of each box's neighbours that have a counterpart beside each voter."""
    (own, own_counts), (theirs, their_counts) = boxes, examples
    agreement = np.empty(voters.shape)
    scales, least = np.empty(COMPARED, np.float32), np.empty(COMPARED, np.float32)
    for box in range(len(own)):
        mine, count = own[box], own_counts[box]
        for one in range(COMPARED):
            reach = mine[0, one] ** 2 + mine[1, one] ** 2
            scales[one] = 1 / (_OFFSET_WIDTH**2 + _OFFSET_SLACK**2 * reach)
        for slot in range(voters.shape[1]):
            others, their_count = theirs[voters[box, slot]], their_counts[voters[box, slot]]
            least[:] = np.inf
            for other in range(their_count):
                # Its offset, its three sizes and its clearance.
                x, y, a = others[0, other], others[1, other], others[2, other]
                b, c, z = others[3, other], others[4, other], others[5, other]
                for one in range(COMPARED):
                    miss = ((mine[0, one] - x) ** 2 + (mine[1, one] - y) ** 2) * scales[one]
                    miss += (mine[2, one] - a) ** 2 + (mine[3, one] - b) ** 2
                    miss += (mine[4, one] - c) ** 2 + (mine[5, one] - z) ** 2
                    least[one] = min(least[one], miss)
            found = _LONE_AGREEMENT * likeness[box, slot] ** 4 * (count == their_count == 0)
            for one in range(count):
                found += 1 / (1 + least[one] / 4) ** 2
            # The box itself is in both counts, so one chance neighbour proves little.
            agreement[box, slot] = found / math.sqrt((count + 1) * (their_count + 1))
    return agreement
