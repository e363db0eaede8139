"""Refusing a malformed cloud, and telling the user of one that does not look like a room."""

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry import Cloud, Support
from spatial_context.geometry.cloud import MAX_POINTS
from spatial_context.segmentation.sampling.returns import Returns
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry
from spatial_context.segmentation.structure.supports import FLOOR_WARP

# Few sensors are mounted higher than this above the floor, or above every level surface.
DEEPEST_FLOOR, DEEPEST_SURFACE = 5.0, 2.2  # m
SMALLEST_SPREAD = 0.03  # m
_SCALE_REMEDY = (
    "Check --depth-scale (5000 for TUM's files) or --unit; in a node, depth_scale or unit."
)


def check_cloud(cloud: Cloud) -> None:
    points, colors, pose = cloud.points, cloud.colors, cloud.pose
    if points.ndim not in (2, 3) or points.shape[-1] != 3:
        raise InputError(f"points must have shape (N, 3) or (rows, columns, 3), not {points.shape}")
    if points.size > 3 * MAX_POINTS:
        raise InputError(
            f"the cloud has {points.size // 3:,} points, and the limit is {MAX_POINTS:,}: "
            "thin it or split it"
        )
    if colors is not None and colors.size != points.size:
        raise InputError(f"colors have shape {colors.shape}, but points {points.shape}")
    if pose is not None and not (np.shape(pose) == (4, 4) and np.isfinite(pose).all()):
        raise InputError("a cloud's pose must be a 4x4 matrix of finite numbers")


def scale_notes(
    returns: Returns, geometry: PatchGeometry, supports: tuple[Support, ...]
) -> tuple[str, ...]:
    """A warning if the scan seems not to be in metres."""
    if returns.spread < SMALLEST_SPREAD:
        size = f"the scan is only about {400 * returns.spread:.1f} cm across"
        return (f"Scale in doubt: {size}. {_SCALE_REMEDY}",)
    if not geometry.has_viewpoint or not supports:
        return ()
    if abs(supports[0].height) < FLOOR_WARP:
        return ()  # The floor is where the pose has it.
    lowest, highest = (geometry.viewpoint[2] - supports[end].height for end in (0, -1))
    if highest > DEEPEST_SURFACE or (supports[0].floor and lowest > DEEPEST_FLOOR):
        depth = f"the floor or lowest surface is {lowest:.1f} m below the sensor"
        return (f"Scale in doubt: {depth}. {_SCALE_REMEDY}",)
    return ()


def no_surface_notes(returns: Returns) -> tuple[str, ...]:
    """Why a scan has no parts."""
    if not len(returns.probe):
        return (
            f"No readings: none of the scan's {len(returns.points):,} points has one. Check that"
            " the sensor is uncovered, and that the scene is within its range.",
        )
    return (
        f"No surfaces: the scan's readings are too few, too close together or too scattered, at"
        f" about {4 * returns.spread:.2g} m across. {_SCALE_REMEDY}",
    )
