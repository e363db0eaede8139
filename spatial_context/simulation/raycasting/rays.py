"""Where rays first meet solids.

A ray is intersected with each solid in that solid's own frame.

No library's ray caster is quicker. On one thread, a 640x480 view of 217 solids takes Open3D 40 ms,
after 14 ms to mesh them, against 28 ms here. It would also facet the curved solids, and add 900 MB
to the demo's install. trimesh's, which needs rtree, takes 69 µs for a ray at a desk, against 0.2.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Ints, Vector3
from spatial_context.geometry.algorithms.vectors import at, dot, minus, plus, put, times, unit
from spatial_context.simulation.raycasting.solids import BALL, BLOCK, TUBE, Thing, bounds_of

# The distance along the ray, and a normal of any length.
Intersection = tuple[float, Vector3]

MISS: Intersection = (math.inf, (0.0, 0.0, 1.0))
NEWTON_STEPS = 16
NEWTON_TOLERANCE = 1e-5


class SolidTable(NamedTuple):
    """T things of S solids in all, as a hierarchy of bounding boxes with two levels.

    Attributes:
        thing_bounds, solid_bounds: (T, 2, 3) and (S, 2, 3) lowest and highest corners.
        starts: (T + 1,) where each thing's solids begin.
        frames: (S, 5, 3) each solid's three axes, its centre and its half sizes.
    """

    thing_bounds: Floats
    solid_bounds: Floats
    starts: Ints
    shapes: Ints
    frames: Floats
    details: Floats

    @classmethod
    def of(cls, things: Sequence[Thing]) -> "SolidTable":
        solids = [solid for thing in things for solid in thing.solids]
        return cls(
            np.array([bounds_of(thing.solids) for thing in things]),
            np.array([solid.bounds() for solid in solids]),
            np.cumsum([0] + [len(thing.solids) for thing in things]),
            np.array([solid.shape for solid in solids]),
            np.array([[*solid.rotation.T, solid.center, solid.half] for solid in solids], float),
            np.array([solid.detail for solid in solids], float),
        )


@kernel
def cast(
    table: SolidTable, origins: Floats, directions: Floats, distances: Floats
) -> tuple[Floats, Ints]:
    """Lower ``distances`` to the nearest intersections, and give their normals and solids or -1.

    ``origins`` has one row for each ray, or one for all.
    """
    thing_bounds, solid_bounds, starts, shapes, frames, details = table
    normals, solids = np.zeros_like(directions), np.full(len(directions), -1)
    for ray in range(len(directions)):
        origin, direction = at(origins, min(ray, len(origins) - 1)), at(directions, ray)
        slowness = _over((1.0, 1.0, 1.0), direction)
        nearest = distances[ray]
        for thing in range(len(thing_bounds)):
            if not _reaches(origin, slowness, thing_bounds, thing, nearest):
                continue
            for solid in range(starts[thing], starts[thing + 1]):
                if not _reaches(origin, slowness, solid_bounds, solid, nearest):
                    continue
                distance, normal = _meet(
                    origin, direction, shapes[solid], frames[solid], details[solid]
                )
                if distance < nearest:
                    nearest, solids[ray] = distance, solid
                    toward_ray = -math.copysign(1.0, dot(normal, direction))
                    put(normals, ray, times(unit(normal), toward_ray))
        distances[ray] = nearest
    return normals, solids


@kernel
def _reaches(origin: Vector3, slowness: Vector3, bounds: Floats, index: int, limit: float) -> bool:
    """The slab test of a bounding box. ``slowness`` is 1 over the ray's direction."""
    enter, leave = 0.0, limit
    for axis in range(3):
        low = (bounds[index, 0, axis] - origin[axis]) * slowness[axis]
        high = (bounds[index, 1, axis] - origin[axis]) * slowness[axis]
        enter, leave = max(enter, min(low, high)), min(leave, max(low, high))
    return enter <= leave


@kernel
def _meet(
    origin: Vector3, direction: Vector3, shape: int, frame: Floats, detail: float
) -> Intersection:
    x, y, z, half = at(frame, 0), at(frame, 1), at(frame, 2), at(frame, 4)
    offset = minus(origin, at(frame, 3))
    start = dot(x, offset), dot(y, offset), dot(z, offset)
    heading = dot(x, direction), dot(y, direction), dot(z, direction)
    if shape == BLOCK:
        distance, normal = _meet_block(start, heading, half, detail)
    else:
        start, heading = _over(start, half), _over(heading, half)
        if shape == BALL:
            distance, normal = _meet_unit_ball(start, heading)
        else:
            distance, normal = _meet_unit_cone(start, heading, detail, shape == TUBE)
        normal = _over(normal, half)
    in_plane = _along(times(x, normal[0]), y, normal[1])
    return distance, _along(in_plane, z, normal[2])


@kernel
def _meet_block(start: Vector3, heading: Vector3, half: Vector3, rounding: float) -> Intersection:
    enter, leave, face = -math.inf, math.inf, 0
    for axis in range(3):
        side = math.copysign(half[axis], heading[axis])
        near = (-side - start[axis]) / heading[axis]
        if near > enter:
            enter, face = near, axis
        leave = min(leave, (side - start[axis]) / heading[axis])
    if not 0 < enter <= leave:
        return MISS
    if rounding == 0:
        return enter, (1.0 * (face == 0), 1.0 * (face == 1), 1.0 * (face == 2))
    # A rounded block is all that lies within `rounding` of a smaller one. It is convex,
    # so Newton's method never steps into it.
    core = minus(half, (rounding, rounding, rounding))
    for _ in range(NEWTON_STEPS):
        x, y, z = _along(start, heading, enter)
        outward = _beyond(x, core[0]), _beyond(y, core[1]), _beyond(z, core[2])
        gap = math.sqrt(dot(outward, outward)) - rounding
        if gap < NEWTON_TOLERANCE:
            return enter, outward
        approach = -dot(unit(outward), heading)
        if approach <= 0:
            break
        enter += gap / approach
    return MISS


@kernel
def _meet_unit_ball(start: Vector3, heading: Vector3) -> Intersection:
    a, b, c = dot(heading, heading), dot(start, heading), dot(start, start) - 1
    distance = (-b - math.sqrt(b * b - a * c)) / a
    return (distance, _along(start, heading, distance)) if distance > 0 else MISS


@kernel
def _meet_unit_cone(start: Vector3, heading: Vector3, taper: float, is_open: bool) -> Intersection:
    """The radius runs from 1 at z = -1 to ``taper`` at z = 1."""
    slope = (taper - 1) / 2
    radius, growth = 1 + slope * (start[2] + 1), slope * heading[2]
    a = heading[0] ** 2 + heading[1] ** 2 - growth**2
    b = start[0] * heading[0] + start[1] * heading[1] - radius * growth
    root = math.sqrt(b * b - a * (start[0] ** 2 + start[1] ** 2 - radius**2))
    nearest, normal = MISS
    for sign in (-1.0, 1.0):
        to_wall = (sign * root - b) / a
        x, y, z = _along(start, heading, to_wall)
        if 0 < to_wall < nearest and abs(z) <= 1:
            nearest, normal = to_wall, (x, y, -slope * (radius + growth * to_wall))
        to_end = (sign - start[2]) / heading[2]
        x, y, z = _along(start, heading, to_end)
        end_radius = 1.0 if sign < 0 else 0.0 if is_open else taper
        if 0 < to_end < nearest and x * x + y * y < end_radius**2:
            nearest, normal = to_end, (0.0, 0.0, 1.0)
    return nearest, normal


@kernel
def _beyond(value: float, limit: float) -> float:
    return value - max(-limit, min(limit, value))


@kernel
def _over(a: Vector3, b: Vector3) -> Vector3:
    return a[0] / b[0], a[1] / b[1], a[2] / b[2]


@kernel
def _along(start: Vector3, step: Vector3, steps: float) -> Vector3:
    return plus(start, times(step, steps))
