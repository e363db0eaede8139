"""Which way is up, and the frame in which that is z."""

import math

import numpy as np

from spatial_context.geometry.arrays import Floats
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.transforms import rigid, rotation_to_upright
from spatial_context.segmentation.patches import Patches
from spatial_context.segmentation.samples import Samples

LARGEST = 24  # Patches that have a say.
PARALLEL = math.cos(math.radians(8))
PERPENDICULAR = math.sin(math.radians(8))
PLAUSIBLE_TILT = math.cos(math.radians(55))  # Between a support's normal and the likely up.
STEEPEST_TILT = math.cos(math.radians(78))  # Believed only of a plane that things stand on.
STANDING = (0.05, 0.4)  # m in front of a plane.
WALL_WEIGHT = 0.3  # A wall leaves up free to turn about its normal, so it says less.


def upright_frame(cloud: Cloud, up: Floats | None) -> Floats:
    """The 4x4 from the input's frame to the upright one. ``up`` serves if the cloud has none."""
    pose = np.eye(4) if cloud.pose is None else np.asarray(cloud.pose, np.float64)
    fixed_up = cloud.up
    if fixed_up is None:
        fixed_up = (0.0, 0.0, 1.0) if up is None else pose[:3, :3] @ up
    return rigid(rotation_to_upright(fixed_up)) @ pose


def find_up(samples: Samples, patches: Patches) -> Floats:
    """The direction that most planes are level or plumb to, of those near the likely up.

    A wall faces a level camera at right angles to the likely up, and so never qualifies.
    """
    largest = np.argsort(-patches.sizes[: patches.flat], kind="stable")[:LARGEST]
    if not len(largest):
        return samples.likely_up
    normals, sizes = patches.normals[largest], patches.sizes[largest].astype(np.float64)
    tilts = normals @ samples.likely_up
    candidates = np.vstack(
        [normals * np.where(tilts < 0, -1, 1)[:, None], _along_walls(normals, samples.likely_up)]
    )
    cosines = candidates @ normals.T
    level, plumb = np.abs(cosines) > PARALLEL, np.abs(cosines) < PERPENDICULAR
    likeliness = candidates @ samples.likely_up
    for steep in np.flatnonzero(likeliness[: len(largest)] < PLAUSIBLE_TILT).tolist():
        table = tilts[steep] > STEEPEST_TILT and _bears_things(patches, largest[steep])
        likeliness[steep] = PLAUSIBLE_TILT if table else 0
    scores = (level @ sizes + WALL_WEIGHT * (plumb @ sizes)) * likeliness**2
    best = scores.argmax()
    # Large planes are known far better than small ones.
    up = (level[best] * np.sign(cosines[best]) * sizes**2) @ normals
    return up / math.hypot(*up) if up.any() else candidates[best]


def _along_walls(normals: Floats, likely_up: Floats) -> Floats:
    """Up where no level plane is in view: along the two largest walls, or the only one."""
    walls = normals[np.abs(normals @ likely_up) < PLAUSIBLE_TILT]
    up = likely_up
    if len(walls):
        up = up - (up @ walls[0]) * walls[0]
        for other in walls[np.abs(walls @ walls[0]) < 0.5][:1]:
            other = other - (other @ walls[0]) * walls[0]
            up = up - (up @ other) / (other @ other) * other
    return up / math.hypot(*up)


def _bears_things(patches: Patches, plane: int) -> bool:
    heights = (patches.centers - patches.centers[plane]) @ patches.normals[plane]
    standing = (heights > STANDING[0]) & (heights < STANDING[1])
    return bool(patches.sizes[standing].sum() > 0.01 * patches.sizes[plane])
