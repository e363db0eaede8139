"""What a robotics lab would use instead: PCL and Open3D, each on one thread.

A peer is timed from its own cloud type to clusters of voxels. Converting the cloud, and
carrying ids back to every point, are left out of its time, though they are part of ours.
"""

import ctypes
import functools
import hashlib
import os
import subprocess
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from benchmarks.timing import timed
from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.geometry.cloud import Cloud, has_return

DRIVER_SOURCE = Path(__file__).with_name("pcl_driver.cpp")
BUILD_FOLDER = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "spatial_context"


@dataclass(frozen=True)
class Recipe:
    """The settings of a plane-and-cluster pipeline, in metres.

    Attributes:
        further_plane_share: After the largest plane, others are removed while they hold
            this share of the voxels.
        tolerance: The largest gap within a cluster, or LCCP's seed spacing.
        min_samples: Smaller clusters are dropped.
    """

    voxel: float
    plane_distance: float
    plane_iterations: int
    further_plane_share: float
    tolerance: float
    min_samples: int


TABLE_TOP = Recipe(0.005, 0.01, 100, 1.0, 0.008, 50)
TABLE_TOP_LCCP = Recipe(0.005, 0.01, 100, 1.0, 0.02, 50)
# Of the settings tried, the best by overlap F on simulated offices with tuning seeds.
ROOM = Recipe(0.03, 0.04, 200, 0.11, 0.06, 120)
# The planes of PCL's organised demo, of 10,000 pixels; its clusters, widened for a room's range.
ORGANISED = Recipe(0.0, 0.02, 0, 0.0325, 0.03, 1000)


@dataclass(frozen=True, eq=False)
class Clustering:
    """A peer's (N, 3) voxel centroids, and the object of each."""

    samples: Floats
    ids: Ints
    milliseconds: float

    def point_ids(self, cloud: Cloud) -> Ints:
        valid = has_return(cloud.points)
        point_ids = np.zeros(valid.shape, np.int32)
        seen = has_return(self.samples)
        nearest = cKDTree(self.samples[seen]).query(cloud.points[valid])[1]
        point_ids[valid] = self.ids[seen][nearest]
        return point_ids


def pcl_euclidean(cloud: Cloud, recipe: Recipe = TABLE_TOP) -> Clustering:
    return _run_pcl(_driver().euclidean, cloud, recipe)


def pcl_lccp(cloud: Cloud, recipe: Recipe = TABLE_TOP_LCCP) -> Clustering:
    return _run_pcl(_driver().lccp, cloud, recipe)


def pcl_organised(cloud: Cloud, recipe: Recipe = ORGANISED) -> Clustering:
    return _run_pcl(_driver().organized, cloud, recipe)


def open3d_dbscan(cloud: Cloud, recipe: Recipe = TABLE_TOP) -> Clustering:
    """Voxels, one RANSAC plane, DBSCAN."""
    import open3d

    open3d.utility.set_max_threads(1)
    open3d.utility.random.seed(0)
    points = cloud.points[has_return(cloud.points)].astype(np.float64)
    converted = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))

    def cluster() -> tuple[Floats, list[int], Ints]:
        samples = converted.voxel_down_sample(recipe.voxel)
        _, inliers = samples.segment_plane(recipe.plane_distance, 3, recipe.plane_iterations)
        rest = samples.select_by_index(inliers, invert=True)
        return samples.points, inliers, rest.cluster_dbscan(recipe.tolerance, min_points=1)

    (samples, inliers, clusters), milliseconds = timed(cluster)
    clusters = np.asarray(clusters)
    large = np.bincount(clusters)[clusters] >= recipe.min_samples
    ids = np.zeros(len(samples), np.int32)
    ids[np.delete(np.arange(len(samples)), inliers)] = (clusters + 1) * large
    return Clustering(np.array(samples), ids, milliseconds)


def _run_pcl(method: Callable[..., int], cloud: Cloud, recipe: Recipe) -> Clustering:
    points = np.ascontiguousarray(cloud.points, np.float32).reshape(-1, 3)
    points = np.where(has_return(points)[:, None], points, np.float32("nan"))
    settings = np.array(astuple(recipe), np.float64)
    rows = len(cloud.points) if cloud.organised else 1
    _driver().load(points.ctypes, ctypes.c_long(rows), ctypes.c_long(len(points) // rows))
    count, milliseconds = timed(lambda: method(settings.ctypes))
    samples, ids = np.empty((count, 3), np.float32), np.empty(count, np.int32)
    _driver().fetch(samples.ctypes, ids.ctypes)
    return Clustering(samples, ids, milliseconds)


@functools.cache
def _driver() -> ctypes.CDLL:
    digest = hashlib.sha256(DRIVER_SOURCE.read_bytes()).hexdigest()[:12]
    library = BUILD_FOLDER / f"pcl_driver_{digest}.so"
    if not library.exists():
        _build(library)
    driver = ctypes.CDLL(str(library))
    driver.euclidean.restype = driver.lccp.restype = driver.organized.restype = ctypes.c_long
    return driver


def _build(library: Path) -> None:
    try:
        query = ["pkg-config", "--cflags", "--libs", "pcl_segmentation", "pcl_features"]
        flags = subprocess.check_output(query, text=True).split()
    except (OSError, subprocess.CalledProcessError):
        raise SystemExit("The PCL peer needs: sudo apt install g++ pkg-config libpcl-dev") from None
    library.parent.mkdir(parents=True, exist_ok=True)
    unfinished = library.with_suffix(f".{os.getpid()}.tmp")
    options = ["-std=c++17", "-O3", "-DNDEBUG", "-shared", "-fPIC"]
    subprocess.run(["g++", *options, DRIVER_SOURCE, "-o", unfinished, *flags], check=True)
    unfinished.rename(library)
