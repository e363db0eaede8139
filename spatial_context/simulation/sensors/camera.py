"""A structured-light RGB-D camera, like the Kinect and Xtion."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter, uniform_filter

from spatial_context.errors import InputError
from spatial_context.formats.rgbd.pinhole import MILLIMETRES, Intrinsics, back_project
from spatial_context.geometry import Bools, Bytes, Floats, Ints, LabelledScan
from spatial_context.geometry.algorithms.vectors import lengths
from spatial_context.geometry.rigid import rigid
from spatial_context.simulation.raycasting.world import Hits
from spatial_context.simulation.sensors.setups import ScanSetup, pitched

OPTICAL_TO_BODY = rigid(np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]))
SIDE_LIMITS = (16, 4096)
FOCAL_PER_WIDTH = 525 / 640
NEAREST, FARTHEST = 0.4, 8.0
PROJECTOR_BASELINE = 0.075
# The camera measures inverse depth, in 1/m. So these three come to millimetres at 1 m,
# and grow with the square of the range.
INVERSE_DEPTH_STEP, SPECKLE, WARP = 0.00287, 0.0012, 0.0012
# Edges wander by this many pixels, and steps lower than this many metres are rounded off.
EDGE_JITTER, ROUNDED_STEP = 0.6, 0.012
MIXED_SHARE = 0.15
# Below this much returned light, give or take as much again, a pixel has no reading.
FAINTEST_RETURN = 0.07


@dataclass(frozen=True, eq=False)
class Exposure:
    """One frame, as images. ``depth`` is uint16 millimetres, 0 for no reading."""

    depth: Ints
    colors: Bytes
    truth: Ints
    pose: Floats
    seconds: float


@dataclass(frozen=True)
class Camera:
    """Sees 63° across at any resolution, and takes ``rate`` frames a second."""

    width: int = 640
    height: int = 480
    rate: float = 10.0

    def __post_init__(self) -> None:
        low, high = SIDE_LIMITS
        if not (low <= self.width <= high and low <= self.height <= high):
            raise InputError(
                f"a camera's sides must be {low} to {high} pixels, not {self.width}x{self.height}"
            )
        if not 0.01 <= self.rate <= 1000:
            raise InputError(f"a camera takes 0.01 to 1000 frames a second, not {self.rate}")

    @property
    def intrinsics(self) -> Intrinsics:
        focal = FOCAL_PER_WIDTH * self.width
        return Intrinsics(focal, focal, (self.width - 1) / 2, (self.height - 1) / 2)

    def scan(self, setup: ScanSetup) -> LabelledScan:
        return self.labelled(setup, self.read(setup))

    def labelled(self, setup: ScanSetup, frame: Exposure) -> LabelledScan:
        points = back_project(frame.depth, self.intrinsics)
        return setup.labelled(points, frame.colors, frame.truth, frame.pose, frame.seconds)

    def read(self, setup: ScanSetup) -> Exposure:
        seconds, random, shape = setup.index / self.rate, setup.noise(), (self.height, self.width)
        pose = setup.motion.poses(seconds) @ setup.head @ pitched(setup.pitch) @ OPTICAL_TO_BODY
        rays = back_project(np.ones(shape), self.intrinsics, 1.0).reshape(-1, 3).astype(float)
        range_per_depth = lengths(rays)
        directions = rays @ pose[:3, :3].T / range_per_depth[:, None]
        hits = setup.world.cast(pose[:3, 3], directions)
        colors = setup.world.colors(hits, pose[:3, 3] + hits.distances[:, None] * directions)

        inverse_depth = (range_per_depth / hits.distances).reshape(shape)
        readable = self._lit_by_projector(inverse_depth) & _bright_enough(random, hits, shape)
        source = _jittered_pixels(random, shape)
        depth = 1 / _measured(random, inverse_depth.take(source)).clip(min=1e-3)
        valid = readable.take(source) & (depth >= NEAREST) & (depth <= FARTHEST)
        millimetres = np.rint(MILLIMETRES * depth * valid).astype(np.uint16)
        truth = hits.instances.take(source) * valid
        return Exposure(millimetres, colors.reshape(*shape, 3), truth, pose, seconds)

    def _lit_by_projector(self, inverse_depth: Floats) -> Bools:
        """Seen from the projector, a shaded pixel lies behind one further along its row."""
        column = np.arange(self.width) + self.intrinsics.fx * PROJECTOR_BASELINE * inverse_depth
        return column >= np.maximum.accumulate(column, axis=1) - 0.5


def _bright_enough(random: Generator, hits: Hits, shape: tuple[int, int]) -> Bools:
    needed = FAINTEST_RETURN * np.exp(0.6 * _blotches(random, shape, shape[1] / 200))
    return hits.returned_light.reshape(shape) > needed


def _jittered_pixels(random: Generator, shape: tuple[int, int]) -> Ints:
    """For each pixel, the flat index of the nearby one whose surface it measures."""
    shifts = [np.rint(EDGE_JITTER * _blotches(random, shape, 1.5)).astype(int) for _ in shape]
    return np.ravel_multi_index(tuple(np.indices(shape) + shifts), shape, mode="clip")


def _measured(random: Generator, inverse_depth: Floats) -> Floats:
    shape = inverse_depth.shape
    blurred = uniform_filter(inverse_depth, 3)
    is_low_step = np.abs(blurred - inverse_depth) < ROUNDED_STEP * inverse_depth**2
    mixed = np.where(is_low_step | (random.random(shape) < MIXED_SHARE), blurred, inverse_depth)
    noisy = mixed + SPECKLE * _blotches(random, shape, 1.2) + WARP * _waves(random, shape)
    return np.rint(noisy / INVERSE_DEPTH_STEP) * INVERSE_DEPTH_STEP


def _blotches(random: Generator, shape: tuple[int, ...], pixels: float) -> Floats:
    """Noise of unit spread, alike over about so many pixels."""
    noise = gaussian_filter(random.standard_normal(shape, np.float32), pixels, truncate=2.5)
    return noise / noise.std()


def _waves(random: Generator, shape: tuple[int, ...]) -> Floats:
    """Noise of about unit spread, with a few swells across the image."""
    sines = []
    for side in shape:
        frequencies, phases = random.uniform(2, 14, 4), random.uniform(0, 7, 4)
        sines.append(np.sin(np.outer(np.linspace(0, 1, side), frequencies) + phases))
    down, across = sines
    return down @ across.T
