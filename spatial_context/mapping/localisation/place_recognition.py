"""Recognising a place by its objects, in a frame that has nothing to do with the map's."""

from collections.abc import Iterable, Sequence

import numpy as np

from spatial_context.geometry import Bools, Box, Floats, Ints, Scene
from spatial_context.geometry.box import box_rows
from spatial_context.geometry.rigid import rigid, rotation_about_z, transformed
from spatial_context.mapping.fusion.data_association import EMPTY, PRESENT
from spatial_context.mapping.fusion.surfels import SPACINGS, colors_of
from spatial_context.mapping.keyframe import Keyframe
from spatial_context.mapping.localisation.scan_matching import FAR, icp
from spatial_context.mapping.submap import Submap

_PAIRINGS, _PROPOSALS = 150, 10
_TOLERANCE = 0.35  # m between the centres of two boxes of one thing.
_POINTS = 1200
_COLUMN = 0.4  # m. Two scans overlap in the columns of this width where both have something.
# What must agree: the share of the walls and of the things, and the number of things.
_AGREEMENT, _FEWEST_THINGS = 0.55, 3
_LEAST_OVERLAP = 0.25
_LEVEL = 0.9  # Of a normal's z.


def as_fused_scan(submap: Submap) -> Keyframe:
    """The submap as one scan, whose objects are its records in their order."""
    surfels, records = submap.surfels.table[submap.surfels.rows()], submap.records
    labels = np.zeros(submap.next_owner, np.int32)
    labels[list(records)] = np.arange(1, len(records) + 1)
    return Keyframe(
        surfels["point"].copy(),
        surfels["normal"].copy(),
        colors_of(surfels),
        labels[surfels["owner"]],
        surfels["level"].copy(),
        SPACINGS[surfels["level"]] * 0.7,
        Scene(tuple(it.scene_object() for it in records.values())),
        fused=True,
        exhaustive=False,
    )


class PlaceMatcher:
    """A scan of a place, against what a submap has. Poses lead from the scan to the submap."""

    def __init__(self, scan: Keyframe, known: Keyframe) -> None:
        self._scan, self._known = scan, known
        self._columns = np.unique(_columns_of(known.points))
        # By area, or the finely sampled things would outvote the room.
        areas = scan.gaps.astype(float) ** 2 * np.where(scan.labels > 0, 3, 1)
        chosen = np.unique(areas.cumsum().searchsorted(np.linspace(0, areas.sum(), _POINTS)[:-1]))
        self._points, self._normals = scan.points[chosen], scan.normals[chosen]
        self._labels = scan.labels[chosen]

    def overlaps(self, pose: Floats) -> bool:
        ours = np.unique(_columns_of(transformed(pose, self._points)))
        shared = np.isin(ours, self._columns).sum()
        return bool(shared > _LEAST_OVERLAP * min(len(ours), len(self._columns)))

    def best_pose(self, guesses: Iterable[Floats]) -> Floats | None:
        """The first guess that holds once refined; else the best pose that the objects suggest."""
        for guess in guesses:
            agreement, pose = self._verified(guess, things=1)
            if agreement > _AGREEMENT:
                return pose
        boxes = ([it.box for it in scan.scene.objects] for scan in (self._scan, self._known))
        verified = [self._verified(it, _FEWEST_THINGS) for it in _proposals(*boxes)]
        agreement, pose = max(verified, key=lambda it: it[0], default=(0.0, np.eye(4)))
        return pose if agreement > _AGREEMENT else None

    def _verified(self, pose: Floats, things: int) -> tuple[float, Floats]:
        """The agreement, 0 unless so many ``things`` are found again; and the refined pose."""
        if not self.overlaps(pose):
            return 0.0, pose
        some = np.flatnonzero(self._shared(pose))[::2]
        pose = icp(self._known, self._points[some], self._normals[some], pose, FAR)
        _, states = self._known.association.match(self._points, self._normals, pose)
        shared = self._shared(pose)
        # Floors and table tops fit one another however they are turned.
        walls = shared & (np.abs(self._normals[:, 2]) < _LEVEL)
        of_things = shared & (self._labels > 0)
        found = np.bincount(self._labels, of_things & (states != EMPTY), 1)
        sizes = np.bincount(self._labels, minlength=1)
        if (found > np.maximum(0.6 * sizes, 2)).sum() < things or not walls.any():
            return 0.0, pose
        return min(np.mean(states[walls] == PRESENT) + 0.1, found.sum() / of_things.sum()), pose

    def _shared(self, pose: Floats) -> Bools:
        return np.isin(_columns_of(transformed(pose, self._points)), self._columns)


def _columns_of(points: Floats) -> Ints:
    x, y = (points[:, :2] // _COLUMN).astype(np.int64).T
    return (x << 32) + y


def _proposals(seen: Sequence[Box], known: Sequence[Box]) -> list[Floats]:
    """RANSAC: any two pairs of like boxes that keep their distance propose a pose.

    Places in the plane are complex numbers, so a pose is ``turn * place + shift``, and a rise.
    """
    if min(len(seen), len(known)) < _FEWEST_THINGS:
        return []
    ours, theirs = box_rows(seen), box_rows(known)
    shapes = [np.log(it[:, 3:6] + 0.1) * (1, 0.7, 2) for it in (ours, theirs)]
    unlike = np.abs(shapes[0][:, None] - shapes[1]).sum(axis=2)
    # A large thing is rarer than a small one, and found more surely.
    unlike -= 0.3 * shapes[0][:, :1]
    first, second = np.unravel_index(unlike.argsort(axis=None)[:_PAIRINGS], unlike.shape)
    source, target = (it[:, 0] + 1j * it[:, 1] for it in (ours[first], theirs[second]))
    rise = (theirs[second, 2] + theirs[second, 5] / 2) - (ours[first, 2] + ours[first, 5] / 2)

    a, b = np.triu_indices(len(first), 1)
    old, new = source[b] - source[a], target[b] - target[a]
    kept = (np.abs(abs(old) - abs(new)) < _TOLERANCE) & (abs(old) > 2 * _TOLERANCE)
    kept &= np.abs(rise[a] - rise[b]) < _TOLERANCE / 2
    a, b, turns = a[kept], b[kept], np.exp(1j * np.angle(new[kept] / old[kept]))
    shifts = (target[a] + target[b] - turns * (source[a] + source[b])) / 2
    misses = np.hypot(
        abs(turns[:, None] * source + shifts[:, None] - target), 2 * (rise - rise[a, None])
    )
    fits, scores = (1 - (misses / _TOLERANCE) ** 2).clip(min=0), np.zeros(len(a))
    for index in set(first.tolist()):
        scores += fits[:, first == index].max(axis=1)

    # The best first, each suppressing those that are much the same.
    poses: list[Floats] = []
    middles = turns * source.mean() + shifts
    while len(poses) < _PROPOSALS and scores.max(initial=0) > 1.5:
        best = scores.argmax()
        shift = (shifts[best].real, shifts[best].imag, np.average(rise, weights=fits[best] + 1e-9))
        poses.append(rigid(rotation_about_z(float(np.angle(turns[best]))), shift))
        scores[(abs(turns - turns[best]) < 0.25) & (abs(middles - middles[best]) < 0.5)] = 0
    return poses
