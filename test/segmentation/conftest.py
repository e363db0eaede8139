"""Scenes of plain boxes, seen by a pinhole camera or sampled all over."""

from dataclasses import dataclass

import numpy as np
import pytest

from spatial_context.discovery.grouping import GroupingParameters, group_by_scorers
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.rigid import rigid, rotation_about_z, transformed
from spatial_context.segmentation import SegmentationParameters, segment


@dataclass
class Found:
    parts: object
    objects: tuple
    ids: np.ndarray
    supports: tuple

    def of(self, truth, *blocks):
        """The object that has most of the points of some blocks, and few others."""
        wanted = np.isin(truth, blocks)
        id_ = np.bincount(self.ids[wanted]).argmax()
        assert id_ > 0, "left out"
        assert (wanted & (self.ids == id_)).sum() > 0.7 * (wanted | (self.ids == id_)).sum()
        return self.objects[id_ - 1]


class Blocks:
    """Each block is (x, y, bottom), (length, width, height) and a yaw. Numbers start at 1."""

    def __init__(self):
        self.blocks = []

    def add(self, foot, size, yaw=0.0):
        middle = np.add(foot, (0, 0, size[2] / 2))
        self.blocks.append((rigid(rotation_about_z(yaw), middle), np.divide(size, 2)))
        return len(self.blocks)

    def floor(self):
        return self.add((0, 0, -0.1), (6, 6, 0.1))

    def wall(self, y):
        return self.add((0, y + 0.05, 0), (6, 0.1, 2.6))

    def legs(self, x, y, length, width, height):
        corners = [(x + i * length / 2, y + j * width / 2, 0) for i in (-1, 1) for j in (-1, 1)]
        return [self.add(corner, (0.04, 0.04, height)) for corner in corners]

    def table(self, x=0.0, y=0.0):
        return [self.add((x, y, 0.72), (1.5, 0.8, 0.03)), *self.legs(x, y, 1.4, 0.7, 0.72)]

    def chair(self, x, y):
        seat = self.add((x, y, 0.42), (0.44, 0.44, 0.04))
        back = self.add((x, y - 0.2, 0.46), (0.44, 0.04, 0.45))
        return [seat, back, *self.legs(x, y, 0.4, 0.4, 0.42)]

    def view(self, eye=(0, -1.1, 1.4), pitch=0.55, columns=640, noise=0.001):
        """Points in the optical frame, the block of each, and the camera's pose."""
        cos, sin = np.cos(pitch), np.sin(pitch)
        pose = rigid(np.array([[1, 0, 0], [0, -sin, cos], [0, -cos, -sin]]), eye)
        down, across = np.mgrid[: columns * 3 // 4, :columns] + 0.5
        slopes = [
            (across - columns / 2) / (0.82 * columns),
            (down - 3 * columns / 8) / (0.82 * columns),
        ]
        rays = np.stack([*slopes, np.ones_like(down)]).astype(np.float32)
        depth, truth = np.full(down.shape, np.inf), np.zeros(down.shape, int)
        for number, (place, half) in enumerate(self.blocks, 1):
            local = np.linalg.inv(place) @ pose
            steps = np.tensordot(local[:3, :3].astype(np.float32), rays, 1) + np.float32(1e-9)
            low, high = (
                (side * half - local[:3, 3]).astype(np.float32)[:, None, None] / steps
                for side in (-1, 1)
            )
            enter, leave = np.minimum(low, high).max(axis=0), np.maximum(low, high).min(axis=0)
            hit = (enter > 0) & (enter < leave) & (enter < depth)
            depth[hit], truth[hit] = enter[hit], number
        depth[truth == 0] = np.nan
        depth += np.random.default_rng(0).normal(0, noise, depth.shape) * depth**2
        return np.ascontiguousarray(np.moveaxis(rays * depth, 0, -1), np.float32), truth, pose

    def all_over(self, per_square_metre):
        """Points on the tops and sides of all blocks, z up, and the block of each."""
        random, points, truth = np.random.default_rng(0), [], []
        for number, (place, half) in enumerate(self.blocks, 1):
            for axis, side in ((2, 1), (0, 1), (0, -1), (1, 1), (1, -1)):
                count = int(per_square_metre * 4 * half.prod() / half[axis])
                face = random.uniform(-1, 1, (count, 3)) * half
                face[:, axis] = side * half[axis] + random.normal(0, 0.001, count)
                points.append(transformed(place, face))
                truth.append(np.full(count, number))
        points, truth = np.concatenate(points), np.concatenate(truth)
        return points[points[:, 2] > -0.01], truth[points[:, 2] > -0.01]


@pytest.fixture
def blocks():
    return Blocks()


@pytest.fixture(scope="session")
def desk():
    """A view of a desk against a wall: its points, their blocks, the pose, and blocks by name."""
    scene = Blocks()
    scene.floor(), scene.wall(0.4), scene.table()
    things = {
        "monitor": [
            scene.add((0, 0.3, 0.85), (0.5, 0.04, 0.3)),
            scene.add((0, 0.33, 0.75), (0.06, 0.03, 0.1)),
        ],
        "keyboard": [scene.add((0, -0.15, 0.75), (0.44, 0.15, 0.02), 0.1)],
        "book": [scene.add((-0.45, 0, 0.75), (0.2, 0.26, 0.05), 0.4)],
        "carton": [scene.add((-0.45, 0.02, 0.8), (0.09, 0.07, 0.13), -0.3)],
        "tin": [scene.add((0.42, -0.05, 0.75), (0.12, 0.08, 0.1), 0.6)],
    }
    return *scene.view(), things


@pytest.fixture(scope="session")
def find():
    def find(points, parameters=None, **known):
        parameters = {"preset": "desk"} | (parameters or {})
        segmentation = segment(Cloud(points, **known), SegmentationParameters(**parameters))
        grouping = group_by_scorers(segmentation.parts, GroupingParameters())
        ids = segmentation.spread(grouping.object_of_part)
        return Found(segmentation.parts, grouping.objects, ids, grouping.supports)

    return find
