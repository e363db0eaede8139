"""What the built-in networks see of a box: itself, its place in the room, and its neighbours.

A pair of boxes is described by its IFRC vector and by their heights. From those come the
degrees of a few relations, and under each relation a box is told what its neighbours may be.
"""

import math

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.context.layout import ifrc
from spatial_context.context.layout.arrangement import (
    ELEVATION,
    FLOOR,
    HEIGHT,
    LENGTH,
    TABLE,
    WIDTH,
    YAW,
    Arrangement,
    starts_of,
)
from spatial_context.context.layout.neighbours import nearest_in_scene, neighbour_pairs
from spatial_context.geometry import Floats, Ints

RELATIONS = 11
# How a box stands to a neighbour. It is AT one that it shares its space with, as a chair
# does with a table, and it HOLDS one that is on or at it.
ON, AT, OVER, HOLDS, UNDER, BEHIND, BEFORE, LEFT, RIGHT, NEAR, ALIKE = range(RELATIONS)
# Under these, the boxes of the strongest neighbour are described too, whatever it may be.
_DESCRIBED = np.array([ON, AT, OVER, HOLDS, UNDER, NEAR])
# Metres: how far a bottom may be from the top that it rests on, and the gap that is still near.
_CONTACT, _NEAR = 0.1, 0.4
# Degrees and beliefs up to these are left out of the context.
_FAINT_DEGREE, _FAINT_BELIEF = 0.02, 0.001
# The difference in log size at which two boxes are still alike.
_ALIKE = 0.17
# Metres. Keeps a millimetre's difference between two thin things from counting as a ratio.
_RESOLUTION = 0.02
# A small network draws fine distinctions more easily from ramps between such knots.
_SIZE_KNOTS = np.log([0.05, 0.08, 0.12, 0.17, 0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 3.0])
_HEIGHT_KNOTS = np.array([0.0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0, 1.2, 1.5, 1.9, 2.5])


class RoomFeatures:
    """The features of the N boxes of an arrangement.

    Attributes:
        own: (N, F) all that needs no label.
        neighbours: (N, P) its `nearest_neighbours`.
        degrees: (N, P, RELATIONS) how far each relation holds to each of those.
    """

    def __init__(self, boxes: Arrangement) -> None:
        rows, self._starts = boxes.rows, starts_of(boxes.scene)
        sides = np.sort(rows[:, 3:5], axis=1)[:, ::-1]
        sizes = np.log(np.column_stack([sides, rows[:, 5]]) + _RESOLUTION)
        self.neighbours = nearest_in_scene(rows, self._starts)

        # A layout in the scene's frame, so that IFRC reaches from one surface to another.
        layout = boxes.layout.copy()
        layout[:, :2], layout[:, ELEVATION] = rows[:, :2], boxes.altitude
        layout[:, YAW] += boxes.turn
        vectors = ifrc.pair_relations(layout, *neighbour_pairs(self.neighbours))
        self.degrees = _relation_degrees(layout, sizes, self.neighbours, vectors)
        features = [
            _box_features(boxes, sizes),
            _room_features(layout, sizes, self._starts),
            _neighbour_features(layout, sizes, self.neighbours, self.degrees),
            np.log1p(self.degrees.sum(axis=1)),
        ]
        self.own = np.concatenate(features, axis=1, dtype=np.float32)

    def context(self, beliefs: Floats) -> Floats:
        """For each relation and for the whole room, how far each class is there.

        That is a maximum over boxes, so a crowd counts no more than one.
        """
        beliefs = beliefs.astype(np.float32)
        context = np.zeros((len(beliefs), RELATIONS + 1, beliefs.shape[1]), np.float32)
        _classes_by_relation(beliefs, self.neighbours, self.degrees, context)
        _classes_in_room(beliefs, self._starts, context)
        return context.reshape(len(beliefs), -1)


def _box_features(boxes: Arrangement, sizes: Floats) -> Floats:
    layout, measured = boxes.layout, boxes.measured
    heights = np.column_stack([boxes.altitude, boxes.altitude + layout[:, HEIGHT]]).clip(-0.5, 3)
    elongation = (layout[:, LENGTH] - layout[:, WIDTH]) / (layout[:, LENGTH] + layout[:, WIDTH])
    return np.column_stack(
        [
            sizes + 1,
            sizes[:, 0] - sizes[:, 1],
            sizes[:, 0] - sizes[:, 2],
            heights,
            _ramps(sizes, _SIZE_KNOTS),
            _ramps(heights, _HEIGHT_KNOTS),
            elongation * np.cos(2 * layout[:, YAW]),
            measured,
            boxes.truncated,
            # Only a sensor's supports are known to be real.
            measured & boxes.floor_seen,
            measured & (boxes.ground == FLOOR),
            measured & (boxes.ground == TABLE),
            measured * np.tanh(layout[:, ELEVATION] / _CONTACT),
        ]
    )


def _ramps(values: Floats, knots: Floats) -> Floats:
    """For each column, how far its value has risen from each knot to the next."""
    risen = (values[..., None] - knots[:-1]) / (knots[1:] - knots[:-1])
    return np.minimum(np.maximum(risen, 0), 1).reshape(len(values), -1)


@kernel
def _relation_degrees(boxes: Floats, sizes: Floats, neighbours: Ints, vectors: Floats) -> Floats:
    """`RoomFeatures.degrees`, from the IFRC vectors of the `neighbour_pairs`."""
    out = np.zeros((*neighbours.shape, RELATIONS), np.float32)
    pair = 0
    for box in range(len(boxes)):
        bottom, top = boxes[box, ELEVATION], boxes[box, ELEVATION] + boxes[box, HEIGHT]
        area = boxes[box, LENGTH] * boxes[box, WIDTH]
        for slot in range(neighbours.shape[1]):
            other = neighbours[box, slot]
            if other < 0:
                break
            vector, degrees = vectors[pair], out[box, slot]
            pair += 1
            low, high = boxes[other, ELEVATION], boxes[other, ELEVATION] + boxes[other, HEIGHT]
            shared = min(top, high) - max(bottom, low)  # Of their heights; negative for a gap.
            # The shares of the box and of the other that overlap: from above, then in height.
            covered = vector[ifrc.OVERLAP]
            covering = min(covered * area / (boxes[other, LENGTH] * boxes[other, WIDTH]), 1.0)
            inside, around = max(shared, 0.0) / (top - bottom), max(shared, 0.0) / (high - low)
            degrees[ON] = covered * _bell((bottom - high) / _CONTACT) * (1 - around)
            degrees[AT] = math.sqrt(covered) * inside
            resting = _bell((low - top) / _CONTACT) * (1 - inside)
            degrees[HOLDS] = covering * max(resting, around)
            above = math.sqrt(max(covered, covering)) * (1 - max(inside, around))
            degrees[OVER if bottom > low else UNDER] = above * _bell(min(shared, 0.0))

            beside = vector[ifrc.NEAR_PROJECTED] ** 2 * _bell(min(shared, 0.0) / _NEAR)
            for field in range(4):
                degrees[BEHIND + field] = vector[field] * beside
            diagonals = _diagonal(boxes[box]) + _diagonal(boxes[other])
            gap = -math.log(vector[ifrc.NEAR_DIAGONAL] + 1e-30) * diagonals
            degrees[NEAR] = _bell(math.hypot(gap, min(shared, 0.0)) / _NEAR)
            degrees[ALIKE] = _likeness(sizes[box], sizes[other], top - high)
    return out


@kernel
def _bell(distance: float) -> float:
    return 1 / (1 + distance * distance)


@kernel
def _diagonal(box: Floats) -> float:
    return math.sqrt(box[LENGTH] ** 2 + box[WIDTH] ** 2)


@kernel
def _likeness(first: Floats, second: Floats, step: float) -> float:
    """From 0 to 1, by two boxes' log sizes and the step between their tops."""
    squares = (step / _CONTACT) ** 2
    for axis in range(3):
        squares += ((first[axis] - second[axis]) / _ALIKE) ** 2
    return 1 / (1 + squares / 8) ** 3


@kernel
def _room_features(boxes: Floats, sizes: Floats, starts: Ints) -> Floats:
    """(N, 12) a box's place in its scene.

    How far the scene reaches beyond each of its sides shows where the walls are. The rest tell
    how much lower other boxes are, how many are like it, and how many and how large all are.
    """
    out = np.empty((len(boxes), 12))
    for scene in range(len(starts) - 1):
        first, last = starts[scene], starts[scene + 1]
        for box in range(first, last):
            angle = boxes[box, YAW] + math.pi / 2 * (boxes[box, WIDTH] > boxes[box, LENGTH])
            cos, sin = math.cos(angle), math.sin(angle)
            long, short = math.exp(sizes[box, 0]), math.exp(sizes[box, 1])
            ahead = behind = left = right = drop = local_drop = alike = total = 0.0
            largest = -4.0
            for other in range(first, last):
                dx, dy = boxes[other, 0] - boxes[box, 0], boxes[other, 1] - boxes[box, 1]
                along, across = cos * dx + sin * dy, cos * dy - sin * dx
                radius = min(boxes[other, LENGTH], boxes[other, WIDTH]) / 2
                ahead, behind = max(ahead, radius + along), max(behind, radius - along)
                left, right = max(left, radius + across), max(right, radius - across)
                lower = boxes[box, ELEVATION] - boxes[other, ELEVATION]
                drop = max(drop, lower)
                local_drop = max(local_drop, lower * (dx * dx + dy * dy < 2))
                step = lower + boxes[box, HEIGHT] - boxes[other, HEIGHT]
                alike += _likeness(sizes[box], sizes[other], step)
                bulk = (sizes[other, 0] + sizes[other, 1] + sizes[other, 2]) / 3
                total, largest = total + bulk, max(largest, bulk)
            row = out[box]
            row[0] = math.tanh(2 * min(ahead, behind) - long)
            row[1] = math.tanh(2 * min(left, right) - short)
            row[2] = math.tanh((max(ahead, behind) - long / 2) / 4)
            row[3] = math.tanh((max(left, right) - short / 2) / 4)
            row[4], row[5] = math.tanh(drop), math.tanh(drop / _CONTACT)
            row[6], row[7] = math.tanh(local_drop), math.tanh(local_drop / _CONTACT)
            row[8], row[9] = min(math.log(alike), 2.5), min(math.log(last - first), 4.0) / 2
            row[10], row[11] = total / (last - first) + 1, largest
    return out


@kernel
def _neighbour_features(boxes: Floats, sizes: Floats, neighbours: Ints, degrees: Floats) -> Floats:
    """Under each of `_DESCRIBED`, the strongest neighbour's degree, bottom, top and size."""
    out = np.empty((len(boxes), 6 * len(_DESCRIBED)))
    for box in range(len(boxes)):
        for place, relation in enumerate(_DESCRIBED):
            slot = np.argmax(degrees[box, :, relation])
            other, degree = neighbours[box, slot], degrees[box, slot, relation]
            row = out[box, 6 * place :]
            step = boxes[other, ELEVATION] - boxes[box, ELEVATION]
            row[0], row[1] = degree, degree * math.tanh(2 * step)
            row[2] = degree * math.tanh(2 * (step + boxes[other, HEIGHT] - boxes[box, HEIGHT]))
            for axis in range(3):
                row[3 + axis] = degree * (sizes[other, axis] + 0.5)
    return out


@kernel
def _classes_in_room(beliefs: Floats, starts: Ints, out: Floats) -> None:
    """For each box and class, the strongest belief among the other boxes of its scene."""
    for scene in range(len(starts) - 1):
        for label in range(beliefs.shape[1]):
            best = second = np.float32(0)
            for box in range(starts[scene], starts[scene + 1]):
                belief = beliefs[box, label]
                best, second = max(best, belief), max(second, min(best, belief))
            for box in range(starts[scene], starts[scene + 1]):
                out[box, RELATIONS, label] = second if beliefs[box, label] == best else best


@kernel
def _classes_by_relation(beliefs: Floats, neighbours: Ints, degrees: Floats, out: Floats) -> None:
    """For each box, relation and class, the greatest product of a neighbour's degree and belief."""
    # A neighbour has few likely classes, and passing on only those is three times as fast.
    likely, counts = np.empty(beliefs.shape, np.uint8), np.zeros(len(beliefs), np.int64)
    for box in range(len(beliefs)):
        for label in range(beliefs.shape[1]):
            likely[box, counts[box]] = label
            counts[box] += beliefs[box, label] > _FAINT_BELIEF
    for box in range(len(beliefs)):
        for slot in range(neighbours.shape[1]):
            other = neighbours[box, slot]
            for relation in range(RELATIONS):
                degree = degrees[box, slot, relation]
                if degree > _FAINT_DEGREE:
                    for place in range(counts[other]):
                        column = likely[other, place]
                        message = degree * beliefs[other, column]
                        out[box, relation, column] = max(out[box, relation, column], message)
