"""The simple solids that every simulated thing is built from."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from spatial_context.geometry import Box, Floats, Vector3
from spatial_context.geometry.algorithms.vectors import as_tuple
from spatial_context.geometry.rigid import rotation_about_z, rotation_to_upright

BLOCK, BALL, CONE, TUBE = range(4)

Point = Sequence[float] | Floats


@dataclass(frozen=True)
class Material:
    """How a surface looks.

    Attributes:
        color: Red, green and blue, from 0 to 255.
        reflectance: How well it returns a sensor's light: 1 for matt paint, 0 for glass.
        emissive: It is as bright in shadow as in light.
    """

    color: Vector3
    reflectance: float = 1.0
    emissive: bool = False


@dataclass(frozen=True, eq=False)
class Solid:
    """A shape that fills ``center`` ± ``half`` along the columns of ``rotation``.

    Attributes:
        detail: The radius of a block's edges, or a cone's or tube's top radius over its
            bottom radius. A tube is a thin cone that is open at the top.
    """

    shape: int
    center: Floats
    half: Floats
    rotation: Floats
    detail: float
    material: Material

    def bounds(self) -> Floats:
        """(2, 3): the lowest and highest corner of the smallest box along the frame's axes."""
        axes = self.rotation * self.half
        if self.shape in (CONE, TUBE):
            rim = np.hypot(axes[:, 0], axes[:, 1])
            ends = np.array([-axes[:, 2], axes[:, 2]])
            rims = np.array([rim, rim * self.detail])
            return self.center + np.array([(ends - rims).min(axis=0), (ends + rims).max(axis=0)])
        reach = np.linalg.norm(axes, ord=1 if self.shape == BLOCK else 2, axis=1)
        return self.center + np.array([-reach, reach])


@dataclass(frozen=True, eq=False)
class Thing:
    """Solids that belong together, and their true box. A ``label`` of None marks the building."""

    label: str | None
    solids: tuple[Solid, ...]
    box: Box

    @classmethod
    def of(cls, label: str | None, solids: Iterable[Solid]) -> "Thing":
        """Things are modelled standing on z = 0, around the z axis, and facing -y."""
        solids = tuple(solids)
        low, high = bounds_of(solids)
        return cls(label, solids, Box(as_tuple((low + high) / 2), as_tuple(high - low)))

    def placed(self, x: float, y: float, z: float = 0.0, yaw: float = 0.0) -> "Thing":
        """Turned about the z axis, then moved."""
        solids = moved(self.solids, (x, y, z), rotation_about_z(yaw))
        return Thing(self.label, tuple(solids), self.box_at(x, y, z, yaw))

    def box_at(self, x: float, y: float, z: float, yaw: float) -> Box:
        """The box that it would have if it were so placed."""
        center = as_tuple(rotation_about_z(yaw) @ self.box.center + (x, y, z))
        return Box(center, self.box.size, math.remainder(self.box.yaw + yaw, math.tau))


def block(base: Point, size: Point, material: Material, rounding: float = 0.0) -> Solid:
    """``base`` is the middle of the bottom face, here and for balls and cones."""
    return _standing(BLOCK, base, size, min(rounding, min(size) / 2), material)


def ball(base: Point, size: Point, material: Material) -> Solid:
    return _standing(BALL, base, size, 0.0, material)


def cone(
    base: Point, radius: float, height: float, material: Material, taper: float = 1.0
) -> Solid:
    """A cylinder, unless ``taper`` makes its top narrower or wider."""
    return _standing(CONE, base, (2 * radius, 2 * radius, height), taper, material)


def tube(
    base: Point, radius: float, height: float, material: Material, taper: float = 1.0
) -> Solid:
    return _standing(TUBE, base, (2 * radius, 2 * radius, height), taper, material)


def rod(start: Point, end: Point, radius: float, material: Material) -> Solid:
    along = np.subtract(end, start)
    half = np.array([radius, radius, np.linalg.norm(along) / 2])
    return Solid(CONE, start + along / 2, half, rotation_to_upright(along).T, 1.0, material)


def bent_rod(corners: Sequence[Point], radius: float, material: Material) -> list[Solid]:
    rods = [rod(a, b, radius, material) for a, b in pairwise(corners)]
    joints = [ball((x, y, z - radius), (2 * radius,) * 3, material) for x, y, z in corners[1:-1]]
    return rods + joints


def leaned(solids: Iterable[Solid], hinge: Point, angle: float) -> list[Solid]:
    """Solids modelled around the origin, tipped backward (toward +y) and moved to ``hinge``."""
    cos, sin = math.cos(angle), math.sin(angle)
    return moved(solids, hinge, np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]]))


def moved(solids: Iterable[Solid], offset: Point, rotation: Floats) -> list[Solid]:
    return [
        replace(solid, center=rotation @ solid.center + offset, rotation=rotation @ solid.rotation)
        for solid in solids
    ]


def bounds_of(solids: Iterable[Solid]) -> Floats:
    corners = np.concatenate([solid.bounds() for solid in solids])
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def _standing(shape: int, base: Point, size: Point, detail: float, material: Material) -> Solid:
    half = np.divide(size, 2)
    return Solid(shape, np.add(base, (0, 0, half[2])), half, np.eye(3), detail, material)
