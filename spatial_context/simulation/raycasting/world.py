"""A furnished room as sensors meet it: what rays hit, how that looks, and what it truly is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry import (
    Bytes,
    Cloud,
    Floats,
    Ints,
    LabelledScan,
    Scene,
    SceneObject,
    Vector3,
)
from spatial_context.geometry.algorithms.vectors import lengths
from spatial_context.simulation.raycasting.rays import cast
from spatial_context.simulation.raycasting.solids import Thing, bounds_of

# An object with fewer returns need not be found. For the laser, this is 25 cm square at 4 m.
FEWEST_RETURNS = 200

AMBIENT_LIGHT, SKY_LIGHT, LAMP_LIGHT, VIEWER_LIGHT = 0.42, 0.1, 0.36, 0.2
# Rays toward the lamp start this far off the surface, so that it does not shade itself.
SHADOW_CLEARANCE = 0.001


@dataclass(frozen=True, eq=False)
class Hits:
    """What each of N rays met. One that met nothing has infinite distance and no echo.

    ``facing`` is the cosine of the angle of incidence.
    """

    distances: Floats
    normals: Floats
    solids: Ints
    instances: Ints
    echo: Floats
    facing: Floats

    @property
    def returned_light(self) -> Floats:
        """From 0 to 1. It is least from dark and glossy surfaces, and at grazing angles."""
        return self.echo**2 * self.facing


class World:
    """Things, and a lamp that lights them.

    Args:
        sought: What a detector should find.
        clutter: Real objects that it need not find.
        building: All that is no object. Instances count from 1, and these have 0.
    """

    def __init__(
        self,
        name: str,
        sought: Sequence[Thing],
        clutter: Sequence[Thing] = (),
        building: Sequence[Thing] = (),
        lamp: Vector3 = (0.0, 0.0, 2.3),
    ) -> None:
        self.name, self.lamp = name, lamp
        self.objects = dict(enumerate([*sought, *clutter], start=1))
        self._sought_count = len(sought)
        things = [*self.objects.values(), *building]
        solids = [solid for thing in things for solid in thing.solids]
        counts = [len(thing.solids) for thing in things]
        self._geometry = (
            np.array([bounds_of(thing.solids) for thing in things]),
            np.cumsum([0, *counts]),
            np.array([solid.bounds() for solid in solids]),
            np.array([solid.shape for solid in solids]),
            np.array([[*solid.rotation.T, solid.center, solid.half] for solid in solids], float),
            np.array([solid.detail for solid in solids], float),
        )
        # Each table ends with a row for rays that meet nothing, whose solid is -1.
        instances = np.repeat([*self.objects, *[0] * len(building)], counts)
        self._instances = np.append(instances, 0).astype(np.int32)
        self._echo = np.array([solid.material.echo for solid in solids] + [0.0])
        self._colors = np.array([solid.material.color for solid in solids] + [(0, 0, 0)], float)
        self._glows = np.array([solid.material.glows for solid in solids] + [True])

    def cast(self, origins: Floats, directions: Floats, reach: Floats | float = math.inf) -> Hits:
        """Follow (N, 3) unit ``directions`` from one origin, or from one each."""
        origins = np.array(origins, float, order="C", ndmin=2)
        directions = np.require(directions, float, ["C", "W"])
        distances = np.full(len(directions), reach, float)
        normals, solids = np.zeros_like(directions), np.full(len(directions), -1)
        cast(origins, directions, *self._geometry, distances, normals, solids)
        distances[solids < 0] = math.inf
        facing = -np.einsum("ij,ij->i", normals, directions)
        return Hits(distances, normals, solids, self._instances[solids], self._echo[solids], facing)

    def colors(self, hits: Hits, points: Floats) -> Bytes:
        """(N, 3) RGB of the ``points`` that were hit, with shading and the lamp's shadows."""
        points = np.nan_to_num(points, posinf=0, neginf=0) + SHADOW_CLEARANCE * hits.normals
        to_lamp = self.lamp - points
        distances = lengths(to_lamp)
        to_lamp /= distances[:, None]
        lit = self.cast(points, to_lamp, distances).solids < 0
        light = (
            AMBIENT_LIGHT
            + SKY_LIGHT * hits.normals[:, 2]
            + VIEWER_LIGHT * hits.facing
            + LAMP_LIGHT * lit * np.einsum("ij,ij->i", hits.normals, to_lamp).clip(min=0) ** 0.5
        )
        light[self._glows[hits.solids]] = 1.0
        return (self._colors[hits.solids] * light[:, None]).clip(0, 255).astype(np.uint8)

    def labelled(self, name: str, cloud: Cloud, truth: Ints, sensor_pose: Floats) -> LabelledScan:
        """A cloud of this world, with all that is true of the objects in it."""
        returns = np.bincount(truth.ravel(), minlength=len(self.objects) + 1)
        seen = {id_: thing for id_, thing in self.objects.items() if returns[id_]}
        objects = tuple(
            SceneObject(thing.box, id_, label=thing.label) for id_, thing in seen.items()
        )
        return LabelledScan(
            name,
            cloud,
            truth,
            classes={id_: str(thing.label) for id_, thing in seen.items()},
            optional=frozenset(
                id_ for id_ in seen if id_ > self._sought_count or returns[id_] < FEWEST_RETURNS
            ),
            scene=Scene(objects, name=name, group=self.name, sensor_pose=sensor_pose),
        )
