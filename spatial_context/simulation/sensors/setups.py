"""Where the robot is, and where its sensor looks, for one scan."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry import Bytes, Cloud, Floats, Ints, LabelledScan, Vector3
from spatial_context.geometry.rigid import rigid, rotation_about_z
from spatial_context.simulation.raycasting.world import World

# Simulated clocks start here, since ROS takes a stamp of 0 to mean "the latest".
EPOCH_SECONDS = 1_000


@dataclass(frozen=True)
class Motion:
    """A base that is at ``x``, ``y`` at time 0, and keeps its speed and rate of turn."""

    x: float
    y: float
    heading: float
    speed: float = 0.0
    turn_rate: float = 0.0

    def poses(self, seconds: Floats | float) -> Floats:
        """(..., 4, 4) from the base to the map."""
        turn = self.turn_rate * np.asarray(seconds)
        chord = self.speed * np.asarray(seconds) * np.sinc(turn / math.tau)
        poses = turned(self.heading + turn, 0, 1)
        poses[..., 0, 3] = self.x + chord * np.cos(self.heading + turn / 2)
        poses[..., 1, 3] = self.y + chord * np.sin(self.heading + turn / 2)
        return poses


@dataclass(frozen=True, eq=False)
class ScanSetup:
    """All that settles one scan but the sensor. ``index`` is its place in its sequence.

    Attributes:
        height, pan: Of the head, which is level, on the base.
        pitch: How far the sensor looks down from the head; the middle of a laser's nod.
        localised: The robot knows its pose, and so the cloud carries it.
    """

    world: World
    motion: Motion
    height: float
    pan: float
    pitch: float
    seed: int
    index: int
    localised: bool = False

    @classmethod
    def aimed(
        cls, world: World, eye: Vector3, target: Vector3, seed: int, index: int
    ) -> "ScanSetup":
        """From a robot that stands still."""
        x, y, z = np.subtract(target, eye)
        motion = Motion(eye[0], eye[1], math.atan2(y, x))
        return cls(world, motion, eye[2], 0.0, math.atan2(-z, math.hypot(x, y)), seed, index)

    @property
    def name(self) -> str:
        return f"{self.index + 1:04d}_{self.world.name}"

    @property
    def head(self) -> Floats:
        """From the head to the base."""
        return rigid(rotation_about_z(self.pan), (0, 0, self.height))

    def noise(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.index, 1])

    def labelled(
        self, points: Floats, colors: Bytes | None, truth: Ints, pose: Floats, seconds: float
    ) -> LabelledScan:
        """The scan of ``points``, which are in the frame that ``pose`` takes to the map."""
        cloud = Cloud(points, colors)
        if self.localised:
            cloud = Cloud(points, colors, pose, (0.0, 0.0, 1.0), stamp_at(seconds))
        return self.world.labelled(self.name, cloud, truth, pose)


def stamp_at(seconds: float) -> int:
    return round(1e9 * (EPOCH_SECONDS + seconds))


def pitched(angles: Floats | float) -> Floats:
    """(..., 4, 4) turns about y, which take x downward."""
    return turned(angles, 2, 0)


def turned(angles: Floats | float, axis: int, toward: int) -> Floats:
    """(..., 4, 4) turns that take one axis toward another."""
    poses = np.tile(np.eye(4), (*np.shape(angles), 1, 1))
    poses[..., axis, axis] = poses[..., toward, toward] = np.cos(angles)
    poses[..., toward, axis], poses[..., axis, toward] = np.sin(angles), -np.sin(angles)
    return poses
