"""A furnished room as sensors meet it: what rays hit, how that looks, and what it truly is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry import Bytes, Cloud, Floats, Ints, LabelledScan, Scene, SceneObject
from spatial_context.geometry.algorithms.vectors import lengths
from spatial_context.simulation.raycasting.rays import SolidTable, cast
from spatial_context.simulation.raycasting.solids import Material, Point, Thing

# An object with fewer returns need not be found. For the laser, this is 25 cm square at 4 m.
FEWEST_RETURNS = 200

AMBIENT_LIGHT, SKY_LIGHT, LAMP_LIGHT, VIEWER_LIGHT = 0.42, 0.1, 0.36, 0.2
# Rays toward the lamp start this far off the surface, so that it does not shade itself.
SHADOW_CLEARANCE = 0.001
VOID = Material((0, 0, 0), reflectance=0.0, emissive=True)


@dataclass(frozen=True, eq=False)
class Hits:
    """What each of N rays met. One that met nothing has infinite distance and no reflectance.

    ``facing`` is the cosine of the angle of incidence.
    """

    distances: Floats
    normals: Floats
    solids: Ints
    instances: Ints
    reflectance: Floats
    facing: Floats

    @property
    def returned_light(self) -> Floats:
        """From 0 to 1. It is least from dark and glossy surfaces, and at grazing angles."""
        return self.reflectance**2 * self.facing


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
        lamp: Point = (0.0, 0.0, 2.3),
    ) -> None:
        self.name, self.lamp = name, lamp
        self.objects = dict(enumerate([*sought, *clutter], start=1))
        self._sought_count = len(sought)
        things = [*self.objects.values(), *building]
        self._table = SolidTable.of(things)
        # Each of these has a row for each solid, and a last one for rays that meet nothing.
        instances = np.repeat([*self.objects, *[0] * len(building)], np.diff(self._table.starts))
        materials = [solid.material for thing in things for solid in thing.solids] + [VOID]
        self._instances = np.append(instances, 0).astype(np.int32)
        self._reflectance = np.array([material.reflectance for material in materials])
        self._colors = np.array([material.color for material in materials], float)
        self._emissive = np.array([material.emissive for material in materials])

    def cast(self, origins: Floats, directions: Floats, reach: Floats | float = math.inf) -> Hits:
        """Follow (N, 3) unit ``directions`` from one origin, or from one each."""
        origins = np.array(origins, float, order="C", ndmin=2)
        directions = np.require(directions, float, ["C", "W"])
        distances = np.full(len(directions), reach, float)
        normals, solids = cast(self._table, origins, directions, distances)
        distances[solids < 0] = math.inf
        facing = -np.einsum("ij,ij->i", normals, directions)
        instances, reflectance = self._instances[solids], self._reflectance[solids]
        return Hits(distances, normals, solids, instances, reflectance, facing)

    def colors(self, hits: Hits, points: Floats) -> Bytes:
        """(N, 3) RGB of the ``points`` that were hit, with shading and the lamp's shadows."""
        points = np.nan_to_num(points, posinf=0, neginf=0) + SHADOW_CLEARANCE * hits.normals
        to_lamp = np.subtract(self.lamp, points)
        distances = lengths(to_lamp)
        to_lamp /= distances[:, None]
        lit = self.cast(points, to_lamp, distances).solids < 0
        light = (
            AMBIENT_LIGHT
            + SKY_LIGHT * hits.normals[:, 2]
            + VIEWER_LIGHT * hits.facing
            + LAMP_LIGHT * lit * np.einsum("ij,ij->i", hits.normals, to_lamp).clip(min=0) ** 0.5
        )
        light[self._emissive[hits.solids]] = 1.0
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
