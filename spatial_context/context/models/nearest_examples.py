"""The lazy learner: remembered boxes of a like size vote, the more so in like company.

A desk changes little from day to day. An example whose neighbours stand where this box's
neighbours stand, and are as large, is very likely the same object.
"""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.context.arrangement import LENGTH, WIDTH, YAW, X, Y, clearance
from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.kernels import kernel

VOTERS = 48
# Kernel widths: between a box and an example in log size, in metres of place on the surface,
# in direction and in metres of clearance; then between their neighbours, in log size and in
# metres of offset.
_SIZE_WIDTH = np.array([0.13, 0.2, 0.2])
_PLACE_WIDTH = 0.2
_DIRECTION_WIDTH = 0.3
_CLEARANCE_WIDTH = 0.04
_NEIGHBOUR_SIZE_WIDTH = np.array([0.25, 0.33, 0.33])
_OFFSET_WIDTH = 0.08
# The offset's width grows by this share of the distance, as frames are a little askew.
_OFFSET_SLACK = 0.1
# What is left of a vote when the box has been turned.
_TURNED_VOTE = 0.2
# Company that agrees fully multiplies a vote by e to this power.
_COMPANY_GAIN = 28.0
# A lone box and a lone example agree this well if they are just alike.
_LONE_AGREEMENT = 0.5
# A class with few examples is counted as having this many more, none of which match; else
# one chance resemblance would decide.
_UNSEEN_EXAMPLES = 10
# The width of a class's own density kernel, as a share of its spread.
_DENSITY_WIDTH = 0.45


@dataclass(frozen=True, eq=False)
class Votes:
    """What the examples say of N boxes.

    Attributes:
        density: (N, K) kernel estimate of each class's density at the box's size.
        voters: (N, V) rows of the examples that are most like each box.
        likeness: (N, V) how near in size, direction and clearance each is, from 0 to 1.2.
        strength: (N, V) likeness, times the example's share of its class, times the gain
            from company.
    """

    density: Floats
    voters: Ints
    likeness: Floats
    strength: Floats


class NearestExamples:
    """Examples, arranged for voting.

    Args:
        layout: Aligned, of all examples.
        sizes: Their log sizes.
        spans: For each, the rows that are its company.
        rows: The labelled ones, sorted by class.
        class_starts: (K + 1,) into ``rows``.
        share: Each one's part of its class's weight.
        spread: (K, 3) of each class's log size.
    """

    def __init__(
        self,
        layout: Floats,
        sizes: Floats,
        spans: tuple[Ints, Ints],
        rows: Ints,
        class_starts: Ints,
        share: Floats,
        spread: Floats,
    ) -> None:
        self._company = _company(layout, sizes)
        self._spans, self._rows, self._class_starts = spans, rows, class_starts
        self._traits = _traits(layout[rows], sizes[rows]).T.astype(np.float32, order="C")
        self._share = share.astype(np.float32)
        self._spread = spread
        counts = np.diff(class_starts)
        self._vote_share = share * np.repeat(counts / (counts + _UNSEEN_EXAMPLES), counts)

    def vote(self, layout: Floats, sizes: Floats, blur: Floats, partners: Ints) -> Votes:
        """``blur`` is each box's `Style.blur`; ``partners`` are its neighbours, -1 for none."""
        count, voters = len(layout), min(VOTERS, len(self._rows))
        traits = _traits(layout, sizes).astype(np.float32)
        widths = np.sqrt((_DENSITY_WIDTH * self._spread) ** 2 + blur[:, None] ** 2)
        density, chosen = np.empty((count, len(self._spread))), np.empty((count, voters), np.int64)
        likeness, agreement = np.empty((count, voters)), np.empty((count, voters))
        _survey(
            traits,
            (1 / widths).astype(np.float32),
            (1 / np.hypot(_SIZE_WIDTH, blur / 2)).astype(np.float32),
            self._traits,
            self._share,
            self._class_starts,
            np.empty((3, len(self._rows)), np.float32),
            np.empty(voters, np.float32),
            density,
            chosen,
            likeness,
        )
        rows = self._rows[chosen]
        _compare(_company(layout, sizes), partners, self._company, *self._spans, rows, agreement)
        if count == 1:
            alone = self._spans[1][rows] - self._spans[0][rows] == 1
            agreement = _LONE_AGREEMENT * alone * (likeness / (1 + _TURNED_VOTE)) ** 4
        strength = likeness * self._vote_share[chosen] * np.exp(_COMPANY_GAIN * agreement)
        return Votes(density / widths.prod(axis=2), rows, likeness, strength)


def _traits(layout: Floats, sizes: Floats) -> Floats:
    """(N, 8): log size, place, the long side's direction (fading if square), and clearance."""
    length, width, angle = layout[:, LENGTH], layout[:, WIDTH], 2 * layout[:, YAW]
    elongation = (length - width) / (length + width) / _DIRECTION_WIDTH
    traits = np.empty((len(layout), 8))
    traits[:, :3], traits[:, 3:5] = sizes, layout[:, X : Y + 1] / _PLACE_WIDTH
    traits[:, 5], traits[:, 6] = elongation * np.cos(angle), elongation * np.sin(angle)
    traits[:, 7] = clearance(layout) / _CLEARANCE_WIDTH
    return traits


def _company(layout: Floats, sizes: Floats) -> Floats:
    """(N, 6): place, and then what makes a neighbour the same one: size and clearance."""
    raised = clearance(layout)[:, None] / _CLEARANCE_WIDTH
    return np.concatenate([layout[:, X : Y + 1], sizes / _NEIGHBOUR_SIZE_WIDTH, raised], axis=1)


@kernel
def _survey(
    boxes: Floats,
    class_scales: Floats,
    scales: Floats,
    examples: Floats,
    share: Floats,
    class_starts: Ints,
    scratch: Floats,
    ranks: Floats,
    density: Floats,
    chosen: Ints,
    likeness: Floats,
) -> None:
    """One pass over the examples for each box: class densities, and the best voters."""
    near, alike, rank = scratch[0], scratch[1], scratch[2]
    for box in range(len(boxes)):
        for label in range(len(class_starts) - 1):
            first, last = class_starts[label], class_starts[label + 1]
            _size_kernel(boxes[box], class_scales[box, label], examples, first, last, near)
            total = 0.0
            for row in range(first, last):
                total += near[row] * share[row]
            density[box, label] = total
        _size_kernel(boxes[box], scales[box], examples, class_starts[0], class_starts[-1], near)
        _rank(boxes[box], examples, near, alike, rank)
        _keep_best(rank, ranks, chosen[box])
        for voter in range(chosen.shape[1]):
            likeness[box, voter] = alike[chosen[box, voter]]


@kernel
def _size_kernel(
    box: Floats, scale: Floats, examples: Floats, first: int, last: int, out: Floats
) -> None:
    """(1 + d^2 / 8)^-4: a bell with heavy tails, and no exponential to slow the loop."""
    one, eighth = np.float32(1), np.float32(0.125)
    long, short, tall = examples[0, first:last], examples[1, first:last], examples[2, first:last]
    own = out[first:last]
    x, y, z, per_x, per_y, per_z = box[0], box[1], box[2], scale[0], scale[1], scale[2]
    for row in range(len(own)):
        a, b, c = (long[row] - x) * per_x, (short[row] - y) * per_y, (tall[row] - z) * per_z
        bell = one / (one + eighth * (a * a + b * b + c * c))
        own[row] = (bell * bell) * (bell * bell)


@kernel
def _rank(box: Floats, examples: Floats, near: Floats, alike: Floats, rank: Floats) -> None:
    one, half, quarter = np.float32(1), np.float32(0.5), np.float32(0.25)
    x, y, u, v, z = box[3], box[4], box[5], box[6], box[7]
    for row in range(len(near)):
        du, dv, dz = examples[5, row] - u, examples[6, row] - v, examples[7, row] - z
        bell = one / (one + quarter * (du * du + dv * dv))
        alike[row] = near[row] * (np.float32(_TURNED_VOTE) + bell * bell) / (one + dz * dz)
    for row in range(len(near)):
        dx, dy = examples[3, row] - x, examples[4, row] - y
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
    boxes: Floats,
    partners: Ints,
    examples: Floats,
    starts: Ints,
    ends: Ints,
    voters: Ints,
    agreement: Floats,
) -> None:
    """The share of each box's neighbours that have a counterpart beside each voter."""
    for box in range(len(boxes)):
        for slot in range(voters.shape[1]):
            voter, found, sought = voters[box, slot], 0.0, 0
            for partner in partners[box]:
                if partner < 0:
                    break
                dx, dy = boxes[partner, 0] - boxes[box, 0], boxes[partner, 1] - boxes[box, 1]
                scale = 1 / (_OFFSET_WIDTH**2 + _OFFSET_SLACK**2 * (dx * dx + dy * dy))
                x, y, least = examples[voter, 0] + dx, examples[voter, 1] + dy, math.inf
                for other in range(starts[voter], ends[voter]):
                    if other == voter:
                        continue
                    miss = ((examples[other, 0] - x) ** 2 + (examples[other, 1] - y) ** 2) * scale
                    for axis in range(2, 6):
                        miss += (examples[other, axis] - boxes[partner, axis]) ** 2
                    least = min(least, miss)
                found += 1 / (1 + least / 4) ** 2
                sought += 1
            # The box itself is in both counts, so one chance neighbour proves little.
            agreement[box, slot] = found / math.sqrt((sought + 1) * (ends[voter] - starts[voter]))
