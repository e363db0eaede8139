"""Finding up: with no prior, with a right one and with a wrong one; its steadiness and its cost."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.tables import print_table, run_sections
from benchmarks.timing import median_ms
from spatial_context.evaluation.datasets import labelled_files
from spatial_context.evaluation.true_up import floor_normal, plane_normal
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.geometry import LabelledScan
from spatial_context.geometry.cloud import Cloud
from spatial_context.segmentation.patches.local_shape import estimate_local_shape
from spatial_context.segmentation.patches.region_growing import find_patches
from spatial_context.segmentation.sampling.returns import read_returns
from spatial_context.segmentation.sampling.sampler import sample_cloud
from spatial_context.segmentation.structure.upright import find_upright

NYU = Intrinsics(518.86, 519.47, 324.58, 252.74)
LEFT_OUT = 1  # The fold that the shipped network was not fitted to.


def rooms(data: Path) -> None:
    errors, times, random = defaultdict(list), [], np.random.default_rng(0)
    for file in labelled_files([data / "nyu"]):
        if file.fold != LEFT_OUT:
            continue
        scan = file.read(NYU)
        find = _finder(scan.cloud)
        up = find()
        times.append(median_ms(find))
        if walls := wall_normals(scan):
            errors["No prior, against the walls"].append(
                min(abs(90 - _angle(up, n)) for n in walls)
            )
        kept = random.random((*scan.truth.shape, 1)) > 0.01
        fewer = replace(scan.cloud, points=np.where(kept, scan.cloud.points, np.nan))
        errors["1% of the points dropped, against all"].append(_angle(up, _finder(fewer)()))
        if (floor := floor_normal(scan)) is not None:
            for name, error in _against_floor(scan.cloud, find, floor, random):
                errors[name].append(error)
    print_table(
        f"NYU, fold {LEFT_OUT}: degrees of error, in a median of {np.median(times):.2f} ms",
        ["Case", "Frames", "Median", "90th percentile", "Share over 4°", "Share over 10°"],
        [
            [
                name,
                len(it),
                *np.quantile(it, [0.5, 0.9]),
                *(np.mean(np.greater(it, d)) for d in (4, 10)),
            ]
            for name, it in sorted(errors.items())
        ],
    )


def _against_floor(cloud, find, floor, random) -> Iterator[tuple[str, float]]:
    yield "No prior, against the floor", _angle(find(), floor)
    for quarters, name in ((1, "on its side"), (2, "upside down")):
        turn = Rotation.from_euler("z", -90 * quarters, degrees=True).as_matrix()
        rolled = Cloud(np.rot90(cloud.points, quarters) @ turn.T)
        yield f"No prior, camera {name}", _angle(_finder(rolled)(), turn @ floor)
    for degrees in (0, 6, 12, 90):
        axis = np.cross(floor, random.normal(size=3))
        turn = Rotation.from_rotvec(math.radians(degrees) * axis / np.linalg.norm(axis))
        yield f"Prior {degrees:2}° off", _angle(find(tuple(turn.apply(floor))), floor)


def _finder(cloud: Cloud):
    """From a given up, or none, to the up that is used."""
    samples = sample_cloud(Cloud(cloud.points), read_returns(cloud.points))
    patches = find_patches(samples, estimate_local_shape(samples))
    return lambda up=None: find_upright(replace(cloud, up=up), samples, patches).up


def _angle(first, second) -> float:
    return math.degrees(math.acos(np.clip(first @ second, -1, 1)))


def wall_normals(scan: LabelledScan) -> list[np.ndarray]:
    """Of the labelled walls that are one plane each."""
    normals = (plane_normal(scan, [id_]) for id_, name in scan.classes.items() if name == "wall")
    return [normal for normal in normals if normal is not None]


if __name__ == "__main__":
    run_sections(__doc__, {"rooms": rooms})
