"""Fit the network that says how upright a scene looks along an axis.

    python -m spatial_context.training.up_direction FOLDER... --intrinsics FX FY CX CY --out FILE

The folders hold labelled scans that were taken roughly upright. Simulated views add what those
lack: steep ones, and ones of bare walls and ceilings.
"""

import argparse
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag

from spatial_context.common.networks import Network
from spatial_context.evaluation.datasets import LabelledFile, labelled_files
from spatial_context.evaluation.true_up import floor_normal
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.geometry import Box, Cloud, Floats
from spatial_context.geometry.algorithms.vectors import as_tuple
from spatial_context.segmentation.patches.local_shape import estimate_local_shape
from spatial_context.segmentation.patches.region_growing import find_patches
from spatial_context.segmentation.sampling.returns import read_returns
from spatial_context.segmentation.sampling.sampler import sample_cloud
from spatial_context.segmentation.structure.up_features import SampleSubset
from spatial_context.segmentation.structure.vertical_axes import candidate_axes, weighted_normals
from spatial_context.simulation import Camera, fused_room
from spatial_context.simulation.furnishing.materials import WHITE
from spatial_context.simulation.furnishing.rooms import LevelArea
from spatial_context.simulation.mesh_tables import mesh_tables
from spatial_context.simulation.raycasting.solids import Thing, block
from spatial_context.simulation.raycasting.world import World
from spatial_context.simulation.scenarios import desk_setups, office_setups
from spatial_context.simulation.sensors.setups import ScanSetup
from spatial_context.training.perceptron import fit_network

SEED, SIMULATED = 500, 240  # Of the simulated scenes, and how many of each kind there are.
CROPS = 7  # Of each real image.
MEMBERS = 4  # Networks in the ensemble.
RIGHT = 35  # Degrees from the true up, within which the nearest axis is a positive example.
WRONG = 15  # Degrees past which any other axis is a negative one.
Z = np.array([0.0, 0.0, 1.0])
CAMERA = Camera(160, 120)


@dataclass(frozen=True, eq=False)
class UpExample:
    """The candidate axes of one view, and its true up.

    It is used ``copies`` times, and ``unoriented`` more times as if it had no viewpoint.
    """

    subset: SampleSubset
    axes: Floats
    up: Floats
    copies: int
    unoriented: int


def fit_up(examples: Sequence[UpExample]) -> Network:
    """Several networks side by side, as one. Each alone is overconfident of some strange view."""
    members = [_fit_one(examples, np.random.default_rng(seed)) for seed in range(MEMBERS)]
    first, second, last = zip(*(member.weights for member in members), strict=True)
    *hidden, output = zip(*(member.biases for member in members), strict=True)
    weights = np.hstack(first), block_diag(*second), np.vstack(last) / MEMBERS
    return Network(members[0].bounds, weights, (*map(np.hstack, hidden), np.mean(output, axis=0)))


def _fit_one(examples: Sequence[UpExample], random: Generator) -> Network:
    """Each copy of a view has other samples and another scale."""
    features, targets = [], []
    for example in examples:
        subset, cosines = example.subset, example.axes @ example.up
        right = (cosines == cosines.max()) & (cosines > math.cos(math.radians(RIGHT)))
        clear = right | (cosines < math.cos(math.radians(WRONG)))
        for copy in range(example.copies + example.unoriented):
            picked = random.integers(len(subset.points), size=len(subset.points))
            points = subset.points[picked] * random.lognormal(0, 0.2)
            oriented = subset.oriented and copy < example.copies
            varied = SampleSubset(points, subset.normals[picked], oriented)
            features.append(varied.features(example.axes[clear]).astype(np.float32))
            targets.append(right[clear])
    classes = np.hstack(targets).astype(int)
    return fit_network(np.vstack(features), classes, (40, 20), 20, decay=0.04)


def real_examples(
    files: Iterable[LabelledFile], intrinsics: Intrinsics | None
) -> Iterator[UpExample]:
    """Each scan, and some crops of it, which often miss the floor."""
    random = np.random.default_rng(0)
    for file in files:
        scan = file.read(intrinsics)
        points, unoriented = scan.cloud.points, 4 if scan.cloud.organised else 30
        for whole in _example(points, floor_normal(scan), copies=7, unoriented=unoriented):
            yield whole
            yield from _cropped(points, whole.up, random)


def _cropped(points: Floats, up: Floats, random: Generator) -> Iterator[UpExample]:
    """A part of an image; or of a fused scan, a corner or one wall with what is before it."""
    for _ in range(CROPS * (1 if points.ndim == 3 else 5)):
        if points.ndim == 3:
            size = (random.uniform(0.35, 0.85, 2) * points.shape[:2]).astype(int)
            corner = random.integers(points.shape[:2] - size)
            crop = np.ascontiguousarray(points[tuple(map(slice, corner, corner + size))])
        else:
            offsets = np.abs(points - random.choice(points))[:, :2]
            crop = points[(offsets < random.uniform(0.7, 2.5, 2)).all(axis=1)]
        yield from _example(crop, up, copies=3 if points.ndim == 3 else 6)


def simulated_examples(count: int = SIMULATED) -> Iterator[UpExample]:
    random = np.random.default_rng(0)
    for setup in _table_setups(random, count):
        yield from _simulated(setup, copies=5, unoriented=3)
    for setup in _wall_setups(random, count):
        yield from _simulated(setup, copies=4)
    meshes = (scan.cloud.points for scan in mesh_tables(SEED, count // 2))
    for points in (*_spinning_scans(random, count), *meshes):
        yield from _example(points, Z, copies=4, unoriented=4)
    for seed in range(SEED, SEED + count // 12):
        for setup in office_setups(seed, 40):
            height, pitch, pan = random.uniform((0.2, -1.4, -1.5), (2.3, math.pi / 2, 1.5))
            for view in ((height, pitch), (1.5, pitch / 4)):
                varied = replace(setup, height=view[0], pitch=view[1], pan=pan)
                yield from _simulated(varied, copies=3)
        room = fused_room(seed, 30_000).cloud.points
        for ceiling in (np.inf, random.uniform(1.5, 2.5)):
            yield from _example(room[room[:, 2] < ceiling], Z, copies=10)


def _table_setups(random: Generator, count: int) -> Iterator[ScanSetup]:
    """Of desks, and of a few boxes on a bare board, from any height up to straight above."""
    for setup in desk_setups(SEED, count):
        board = LevelArea(Box((0, 0, 0), (1, 1, 0)))
        sizes = random.uniform((0.05, 0.05, 0.03), (0.3, 0.2, 0.25), (random.integers(1, 8), 3))
        for size in sizes:
            box = Thing.of("", [block((0, 0, 0), size, WHITE)])
            board.put(box, partial(board.anywhere, random))
        slab = Thing.of(None, [block((0, 0, -0.1), (*random.uniform(1, 4, 2), 0.1), WHITE)])
        desk = [*setup.world.objects.values()][-1].box
        views = [(setup.world, (*desk.center[:2], desk.top))] * 2
        for world, middle in (*views, (World("boxes", board.things, (), [slab]), (0, 0, 0))):
            elevation, bearing = min(random.uniform(0.2, 1.85), 1.57), random.uniform(-1.2, 1.2)
            way = np.array([math.sin(bearing), -math.cos(bearing), math.tan(elevation)])
            target = middle + random.uniform(-0.25, 0.25, 3) * (1, 1, 0)
            eye = target + random.uniform(0.65, 1.5) * math.cos(elevation) * way
            yield ScanSetup.aimed(world, as_tuple(eye), as_tuple(target), SEED, setup.index)


def _wall_setups(random: Generator, count: int) -> Iterator[ScanSetup]:
    """Of a wall with a few pictures or screens, which must not pass for a table with books."""
    for index in range(count):
        solids = [block((0, 0.05, -5), (20, 0.1, 10), WHITE)]
        for _ in range(random.integers(1, 4)):
            x, z, *size = random.uniform((-0.7, -0.8, 0.25, 0.02, 0.2), (0.7, 0.4, 1.0, 0.12, 0.7))
            solids.append(block((x, 0, z), size, WHITE))
        eye = random.uniform((-0.8, -2.2, -0.5), (0.8, -0.8, 1.0))
        world = World("wall", [Thing.of("", solids)])
        yield ScanSetup.aimed(world, as_tuple(eye), (0, 0, 0), SEED, index)


def _spinning_scans(random: Generator, count: int) -> Iterator[Floats]:
    """Of a level laser with 16 to 64 beams, which may see little of the floor."""
    for setup in office_setups(SEED, count):
        widest = random.uniform(0.25, 1.2)
        bearings, rises = np.mgrid[0 : math.tau : 400j, -widest : widest : (16 + 40 * widest) * 1j]
        across = np.cos(rises)
        rays = np.dstack([across * np.cos(bearings), across * np.sin(bearings), np.sin(rises)])
        eye = np.array([setup.motion.x, setup.motion.y, random.uniform(0.2, 1.7)])
        ranges = setup.world.cast(eye, rays.reshape(-1, 3)).distances.reshape(*rises.shape, 1)
        yield rays * random.normal(ranges, 0.01)


def _simulated(setup: ScanSetup, copies: int, unoriented: int = 0) -> Iterator[UpExample]:
    frame = CAMERA.read(setup)
    return _example(
        CAMERA.labelled(setup, frame).cloud.points, frame.pose[2, :3], copies, unoriented
    )


def _example(
    points: Floats, up: Floats | None, copies: int, unoriented: int = 0
) -> Iterator[UpExample]:
    """One example, or none if there are no surfaces.

    If up is not known, it is the best aligned of the axes near the conventional one.
    """
    samples = sample_cloud(Cloud(points), read_returns(points))
    if samples is None:
        return
    patches = find_patches(samples, estimate_local_shape(samples))
    if not len(patches.sizes):
        return
    normals, weights = weighted_normals(patches)
    axes = candidate_axes(normals, weights, as_tuple(samples.likely_up))
    if up is None:
        rises = (axes @ normals.T) ** 2
        aligned = (np.minimum(rises, 1 - rises) < 0.005) @ weights
        up = axes[(aligned * (axes @ samples.likely_up > math.cos(math.radians(45)))).argmax()]
    yield UpExample(SampleSubset.of(samples, patches), axes, up, copies, unoriented)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--intrinsics", nargs=4, type=float)
    parser.add_argument("--leave-out", nargs="+", type=int, default=(), metavar="FOLD")
    parser.add_argument("--out", required=True, type=Path)
    arguments = parser.parse_args()
    kept = [it for it in labelled_files(arguments.folders) if it.fold not in arguments.leave_out]
    real = real_examples(kept, arguments.intrinsics and Intrinsics(*arguments.intrinsics))
    arrays: dict = fit_up([*real, *simulated_examples()]).arrays("up")
    np.savez_compressed(arguments.out, **arrays)
