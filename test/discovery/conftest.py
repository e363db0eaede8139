"""Scans of simple solids whose objects are known, so that no test depends on segmentation."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest

from spatial_context.discovery import Grouping
from spatial_context.geometry.algorithms.extents import COMPASS
from spatial_context.geometry.box import Box
from spatial_context.geometry.parts import PART_CUES, Parts
from spatial_context.geometry.rigid import rigid, rotation_about_z
from spatial_context.geometry.scene import SceneObject, Support

SIZES = {
    "mug": (0.09, 0.09, 0.1),
    "can": (0.07, 0.07, 0.12),
    "book": (0.26, 0.19, 0.04),
    "carton": (0.2, 0.07, 0.29),
    "screen": (0.55, 0.08, 0.42),
}


@dataclass(frozen=True)
class Thing:
    kind: str
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    scale: float = 1.0
    color: tuple = (120, 120, 120)
    truncated: bool = False

    def faces(self, samples):
        """Points and normals of each face, within the unit cube that stands on the origin."""
        u, v = np.random.default_rng(0).random((2, samples))
        zeros, up = np.zeros(samples), np.tile([0.0, 0, 1], (samples, 1))
        if self.kind in ("mug", "can"):
            out = np.column_stack([np.cos(math.tau * u), np.sin(math.tau * u), zeros])
            wall = out / 2 + up * v[:, None]
            lid = out / 2 * np.sqrt(v)[:, None] + up
            return [(wall, out), (wall, -out) if self.kind == "mug" else (lid, up)]
        return [
            (np.column_stack([u - 0.5, zeros - 0.5, v]), up[:, [0, 2, 1]] * -1),
            (np.column_stack([zeros + 0.5, u - 0.5, v]), up[:, ::-1]),
            (np.column_stack([u - 0.5, v - 0.5, zeros + 1]), up),
        ]


def make_scan(things, *, eye=(0, -1), heading=0.0, posed=False, colored=True, samples=150, **more):
    """Parts and grouping, seen from above ``eye``; unless ``posed``, in the sensor's frame."""
    sensor = np.array([*eye, 0.5])
    turn, origin = (0.0, np.zeros(3)) if posed else (-heading, sensor)
    points, normals, colors, owners, objects = [], [], [], [], []
    for number, thing in enumerate(things, 1):
        size = np.multiply(SIZES[thing.kind], thing.scale)
        base = rotation_about_z(turn) @ ((thing.x, thing.y, 0) - origin)
        rotation = rotation_about_z(thing.yaw + turn)
        for face, facing in thing.faces(samples):
            points.append(face * size @ rotation.T + base)
            normals.append(facing @ rotation.T)
            colors.append(np.tile(thing.color, (samples, 1)))
            owners.append(number)
        box = Box((*base[:2], base[2] + size[2] / 2), tuple(size), thing.yaw + turn)
        objects.append(SceneObject(box, number, 1, thing.truncated))
    parts = Parts.empty("desk", rigid(None, sensor - origin), posed, None)
    if things:
        parts = replace(
            parts,
            points=np.concatenate(points),
            normals=np.concatenate(normals).astype(np.float32),
            colors=np.concatenate(colors).astype(np.uint8) if colored else parts.colors,
            starts=samples * np.arange(len(owners) + 1, dtype=np.int32),
            areas=np.full(len(owners), 0.01, np.float32),
            saliency=np.ones(len(owners), np.float32),
            piece_of=np.zeros(len(owners), np.int32),
            truncated=np.zeros(len(owners), bool),
            outlines=np.array(
                [[face[(face[:, :2] @ way).argmax(), :2] for way in COMPASS] for face in points]
            ),
            spans=np.array([(face[:, 2].min(), face[:, 2].max()) for face in points]),
            cues=np.zeros((len(owners), len(PART_CUES)), np.float32),
            supports=(Support(1, -origin[2], outline=9 * COMPASS),),
        )
    features = np.empty((len(objects), 0))
    grouping = Grouping(np.array(owners, np.int32), tuple(objects), parts.supports, features)
    return replace(parts, **more), grouping


@pytest.fixture(scope="session")
def thing():
    return Thing


@pytest.fixture(scope="session")
def scan():
    return make_scan


@pytest.fixture(scope="session")
def desk():
    """Two mugs, a can, a book and a carton."""
    return [
        Thing("mug", -0.3, 0.0, color=(230, 230, 230)),
        Thing("mug", 0.25, 0.1, scale=1.05, color=(200, 30, 30)),
        Thing("can", 0.0, -0.2),
        Thing("book", -0.1, 0.3, 0.4),
        Thing("carton", 0.45, 0.4, -0.3),
    ]


@pytest.fixture(scope="session")
def pairs():
    """Two mugs, two books and two cartons, which earn the categories 1, 2 and 3 at once."""
    kinds = ["mug", "mug", "book", "book", "carton", "carton"]
    return [Thing(kind, 0.4 * index - 1, 0.1 * index**2 % 0.5) for index, kind in enumerate(kinds)]
