"""IFRC and kNN voting written the obvious way, with Shapely and scikit-learn.

Tests hold the fast code to this, and benchmarks time it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import permutations

import numpy as np
from shapely import affinity
from shapely.geometry import Polygon
from shapely.geometry import box as rectangle
from shapely.ops import nearest_points
from sklearn.neighbors import NearestNeighbors

from spatial_context.geometry import Box, Scene, Vector2
from spatial_context.geometry.scene import DEFAULT_FRONT

_FAR = 1000.0


def plain_ifrc(landmark: Box, trajector: Box, front: Vector2 = DEFAULT_FRONT) -> list[float]:
    """[B, F, L, R, N_P, N_D, O]"""
    # The principal face is the one whose outward normal is nearest to ``front``.
    normals = [landmark.yaw + quarter * math.pi / 2 for quarter in range(4)]
    quarter = int(np.argmax([np.dot(front, (math.cos(a), math.sin(a))) for a in normals]))
    length, width = landmark.size[1 - quarter % 2], landmark.size[quarter % 2]
    shape = affinity.translate(Polygon(trajector.footprint()), *np.negative(landmark.center[:2]))
    shape = affinity.rotate(shape, -normals[quarter] - math.pi / 2, (0, 0), use_radians=True)

    inside = rectangle(-length / 2, -width / 2, length / 2, width / 2)
    behind = rectangle(-1.5 * length, width / 2, 1.5 * length, _FAR)
    before = rectangle(-1.5 * length, -_FAR, 1.5 * length, -width / 2)
    taken = inside.union(behind).union(before)
    left = rectangle(-_FAR, -_FAR, 0, _FAR).difference(taken)
    right = rectangle(0, -_FAR, _FAR, _FAR).difference(taken)
    *fields, overlap = (
        shape.intersection(field).area / shape.area
        for field in (behind, before, left, right, inside)
    )

    gap = inside.distance(shape)
    if gap < 1e-12:
        return [*fields, 1.0, 1.0, overlap]
    start, end = (np.array(point.coords[0]) for point in nearest_points(inside, shape))
    direction = (end - start) / gap
    projected = sum(np.ptp(np.array(each.exterior.coords) @ direction) for each in (inside, shape))
    diagonals = math.hypot(length, width) + math.hypot(*trajector.size[:2])
    return [*fields, math.exp(-gap / projected), math.exp(-gap / diagonals), overlap]


class PlainLabeller:
    """Approximate inference exactly as Eq. 10 and 11 have it, for scenes of one surface."""

    def __init__(self, scenes: Sequence[Scene], k: int = 30) -> None:
        pairs = [(scene, *pair) for scene in scenes for pair in permutations(scene.objects, 2)]
        self._labels = [str(trajector.label) for _, _, trajector in pairs]
        self._frequency = Counter(self._labels)
        self._index = NearestNeighbors(n_neighbors=k).fit(
            [plain_ifrc(a.box, b.box, scene.front or DEFAULT_FRONT) for scene, a, b in pairs]
        )

    def label(self, scene: Scene) -> list[str]:
        """The scene must have two boxes or more."""
        boxes, front = [found.box for found in scene.objects], scene.front or DEFAULT_FRONT
        pairs = list(permutations(range(len(boxes)), 2))
        vectors = [plain_ifrc(boxes[i], boxes[j], front) for i, j in pairs]
        tallies: list[dict[str, float]] = [defaultdict(float) for _ in boxes]
        for (_, j), distances, voters in zip(pairs, *self._index.kneighbors(vectors), strict=True):
            votes: dict[str, float] = defaultdict(float)
            for distance, voter in zip(distances, voters, strict=True):
                label = self._labels[voter]
                votes[label] += math.exp(-distance) / self._frequency[label]
            winner = max(votes, key=votes.__getitem__)
            tallies[j][winner] += votes[winner] / sum(votes.values())
        return [max(tally, key=tally.__getitem__) for tally in tallies]
