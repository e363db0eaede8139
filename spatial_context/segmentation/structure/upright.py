"""Which way is up, and the frame in which that is z."""

import math

import numpy as np

from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.transforms import rigid, rotation_to_upright
from spatial_context.geometry.vectors import lengths
from spatial_context.segmentation.sampling.patches import Patches
from spatial_context.segmentation.sampling.samples import Samples

LARGEST = 24  # Patches that have a say.
PARALLEL = math.cos(math.radians(8))
PERPENDICULAR = math.sin(math.radians(8))
PLAUSIBLE_TILT = math.cos(math.radians(55))  # Between a support's normal and the likely up.
STEEPEST_TILT = math.cos(math.radians(78))  # Believed only of a plane that things stand on.
STANDING = (0.05, 0.4)  # m in front of a plane.
BEARING = 0.004  # Of the samples, that must stand on a steep plane.
CEILING = math.cos(math.radians(25))  # A plane that faces down less squarely is a wall.
WALL_WEIGHT = 0.3  # A wall leaves up free to turn about its normal, so it says less.


def upright_frame(cloud: Cloud, up: Floats | None) -> Floats:
    """The 4x4 from the input's frame to the upright one. ``up`` serves if the cloud has none."""
    pose = np.eye(4) if cloud.pose is None else np.asarray(cloud.pose, np.float64)
    if cloud.up is not None:
        return rigid(rotation_to_upright(cloud.up)) @ pose
    return pose if up is None else rigid(rotation_to_upright(pose[:3, :3] @ up)) @ pose


def find_up(samples: Samples, patches: Patches) -> Floats:
    """The direction that most planes are level or plumb to, of those near the likely up.

    A wall faces a level camera at right angles to the likely up, and so never qualifies.
    """
    largest = np.argsort(-patches.sizes[: patches.flat], kind="stable")[:LARGEST]
    if not len(largest):
        return samples.likely_up
    normals, sizes = patches.normals[largest], patches.sizes[largest].astype(np.float64)
    likely_up = samples.likely_up
    if samples.viewpoint is None:
        likely_up = _likely_up_of_fused(patches, largest, likely_up)
        normals = normals * np.copysign(1, normals @ likely_up)[:, None]

    tilts = normals @ likely_up
    along_walls = _along_walls(normals[(tilts < PLAUSIBLE_TILT) & (tilts > -CEILING)], likely_up)
    candidates = np.vstack([normals * np.copysign(1, tilts)[:, None], along_walls])
    plausible = (tilts > PLAUSIBLE_TILT) | (tilts < -CEILING)
    likeliness = np.append(np.abs(tilts) * plausible, along_walls @ likely_up)
    if (
        STEEPEST_TILT < tilts[0] < PLAUSIBLE_TILT
        and _share_standing(patches, largest[0], normals[0]) > BEARING
    ):
        likeliness[0] = PLAUSIBLE_TILT

    cosines = candidates @ normals.T
    level, plumb = np.abs(cosines) > PARALLEL, np.abs(cosines) < PERPENDICULAR
    best = ((level + WALL_WEIGHT * plumb) @ sizes * likeliness**2).argmax()
    # Large planes are known far better than small ones.
    up = (level[best] * np.sign(cosines[best]) * sizes**2) @ normals
    return up / math.hypot(*up) if up.any() else candidates[best]


def _along_walls(walls: Floats, likely_up: Floats) -> Floats:
    """Up where no level plane is in view: along the two largest walls, or the only one."""
    up = likely_up
    if len(walls):
        up = up - (up @ walls[0]) * walls[0]
        for other in walls[np.abs(walls @ walls[0]) < 0.5][:1]:
            other = other - (other @ walls[0]) * walls[0]
            up = up - (up @ other) / (other @ other) * other
    return up / math.hypot(*up) if up.any() else likely_up


def _likely_up_of_fused(patches: Patches, largest: Ints, conventional: Floats) -> Floats:
    """The convention, if the planes are square to it; else the side that things stand on."""
    rises, sizes = np.abs(patches.normals[largest] @ conventional), patches.sizes[largest]
    if sizes[(rises > PARALLEL) | (rises < PERPENDICULAR)].sum() > sizes.sum() / 2:
        return conventional
    planes = largest[sizes > sizes[0] / 8]
    sides = [(plane, sign * patches.normals[plane]) for plane in planes for sign in (1, -1)]
    # A monitor stands before a wall much as on a table. Most such frames are a camera's, y down.
    scores = [_share_standing(patches, plane, up) * (1.2 - up[1]) ** 3 for plane, up in sides]
    return sides[int(np.argmax(scores))][1]


def _share_standing(patches: Patches, plane: int, normal: Floats) -> float:
    """The share of the samples in small patches just in front of a plane, and not far aside."""
    offsets = patches.centers - patches.centers[plane]
    heights, width = offsets @ normal, math.sqrt(patches.sizes[plane]) * patches.spacing[plane]
    standing = (heights > STANDING[0]) & (heights < STANDING[1]) & (lengths(offsets) < 1.5 * width)
    standing &= patches.sizes < patches.sizes[plane] / 4
    return float(
        (patches.sizes[standing] * (1 - heights[standing] / STANDING[1])).sum()
        / patches.sizes.sum()
    )
