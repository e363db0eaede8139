"""The ray caster, held to a plain test of whether a point is inside a solid."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_context.geometry.rigid import rotation_from_quaternion
from spatial_context.simulation.furnishing.materials import WHITE
from spatial_context.simulation.raycasting.solids import (
    BALL,
    BLOCK,
    CONE,
    Solid,
    Thing,
    ball,
    block,
    rod,
    tube,
)
from spatial_context.simulation.raycasting.world import World


def world_of(*solids):
    return World("test", [Thing.of("Thing", [solid]) for solid in solids])


def inside(solid, points):
    local = (points - solid.center) @ solid.rotation
    if solid.shape == BLOCK:
        beyond_core = np.maximum(np.abs(local) - solid.half + solid.detail, 0)
        return np.linalg.norm(beyond_core, axis=-1) <= solid.detail
    x, y, z = np.moveaxis(local / solid.half, -1, 0)
    if solid.shape == BALL:
        return x * x + y * y + z * z <= 1
    return (np.abs(z) <= 1) & (np.hypot(x, y) <= 1 + (solid.detail - 1) * (z + 1) / 2)


@pytest.mark.parametrize(
    ("shape", "detail"),
    [(BLOCK, 0.0), (BLOCK, 0.08), (BALL, 0.0), (CONE, 1.0), (CONE, 0.4), (CONE, 1.3)],
)
@given(seed=st.integers(0, 10_000))
def test_rays_stop_where_they_enter_a_solid(shape, detail, seed):
    random = np.random.default_rng(seed)
    rotation = rotation_from_quaternion(random.normal(size=4))
    solid = Solid(
        shape, random.normal(size=3), random.uniform(0.1, 0.5, 3), rotation, detail, WHITE
    )
    origin = solid.center + 2 * rotation_from_quaternion(random.normal(size=4))[0]
    directions = solid.center + random.normal(0, 0.2, (40, 3)) - origin
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)

    hits = world_of(solid).cast(origin, directions)

    steps = np.arange(1, 3, 0.002)
    along = origin + steps[:, None, None] * directions
    within = inside(solid, along)
    low, high = solid.bounds()
    assert ((along[within] >= low) & (along[within] <= high)).all()
    # Rays that only graze it can pass between two steps.
    deep = within.sum(axis=0) > 40
    assert hits.distances[deep] == pytest.approx(steps[within.argmax(axis=0)][deep], abs=0.003)
    met = np.isfinite(hits.distances)
    surface = origin + hits.distances[met, None] * directions[met]
    assert not inside(solid, surface + 1e-3 * hits.normals[met]).any()
    assert inside(solid, surface + 1e-3 * (solid.center - surface) / solid.half.min()).all()


def test_the_nearer_thing_hides_the_farther_and_a_miss_is_nothing():
    world = world_of(block((5, 0, -1), (1, 4, 2), WHITE), ball((2, 0, -0.5), (1, 1, 1), WHITE))
    hits = world.cast(np.array([[0, 0, 0], [0, 1, 0], [0, 3, 0]]), np.tile([1.0, 0, 0], (3, 1)))
    assert hits.distances.tolist() == [1.5, 4.5, np.inf]
    assert hits.instances.tolist() == [2, 1, 0]


def test_a_tube_is_open_at_the_top():
    hits = world_of(tube((0, 0, 0), 0.2, 0.5, WHITE)).cast([0, 0.1, 1], np.array([[0, 0, -1.0]]))
    assert hits.distances == pytest.approx([1.0])


def test_a_rod_reaches_from_end_to_end():
    hits = world_of(rod((1, 1, 0), (2, 2, 0), 0.1, WHITE)).cast(
        [0, 0, 0], np.array([[1, 1, 0]]) / 2**0.5
    )
    assert hits.distances == pytest.approx([2**0.5])
