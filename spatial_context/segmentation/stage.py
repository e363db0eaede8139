"""The steps of segmentation, in order."""

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry.arrays import Bools, Bytes, Ints
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.parts import Parts
from spatial_context.geometry.transforms import rigid, transformed
from spatial_context.segmentation.contacts import find_contacts
from spatial_context.segmentation.parameters import SegmentationParameters
from spatial_context.segmentation.sampling.normal_orientation import faced_outward
from spatial_context.segmentation.sampling.organised import image_grid
from spatial_context.segmentation.sampling.patches import find_patches
from spatial_context.segmentation.sampling.projection import projected_grid
from spatial_context.segmentation.sampling.range_image import sample_grid
from spatial_context.segmentation.sampling.returns import Returns, read_returns
from spatial_context.segmentation.sampling.samples import NONE, Samples, estimate_local_shape
from spatial_context.segmentation.sampling.voxels import sample_voxels
from spatial_context.segmentation.spreading import Segmentation
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry, lay_out
from spatial_context.segmentation.structure.planes import vertical_planes
from spatial_context.segmentation.structure.saliency import (
    SALIENT,
    adapted_saliency,
    published_saliency,
)
from spatial_context.segmentation.structure.supports import SupportMap, find_supports
from spatial_context.segmentation.structure.upright import find_up, upright_frame
from spatial_context.segmentation.structure.walls import TALLEST_FURNITURE, clearance_from_walls

FEWEST_SAMPLES = 16
OVERHANGING = 0.25  # m that a part of a thing may reach beyond the table that it stands on.
TABLE_EDGE = 0.06  # m inside a table's outline, where the back of a chair may yet be.
MOST_SAMPLES = 15_000  # In all the parts, since they travel in a message.
FEWEST_KEPT = 24  # Samples of a part that is thinned.


def segment(cloud: Cloud, parameters: SegmentationParameters) -> Segmentation:
    """Find a cloud's supports and salient parts, in time linear in its points.

    Raises:
        InputError: The cloud has too many points, cannot be in metres, or is malformed.
    """
    preset, shape = parameters.preset, cloud.points.shape[:-1]
    anchored = cloud.pose is not None and cloud.up is not None
    returns = read_returns(cloud.points)
    _check_colors_and_pose(cloud)
    samples = _sample(cloud, returns, preset)
    if samples is None or len(samples) < FEWEST_SAMPLES:
        parts = Parts.empty(preset, upright_frame(cloud, None), anchored, cloud.stamp)
        return Segmentation(parts, returns, None, np.empty(0, np.int32), shape)
    local_shape = estimate_local_shape(samples)
    patches = find_patches(samples, local_shape)

    sensor_pose = upright_frame(cloud, find_up(samples, patches) if cloud.up is None else None)
    if samples.viewpoint is None:
        local_shape, patches = faced_outward(samples, local_shape, patches, sensor_pose[2, :3])
    to_upright = sensor_pose @ rigid(translation=returns.origin)
    layout = lay_out(samples, patches, to_upright)
    plumb = vertical_planes(patches, layout, preset)
    support_map = find_supports(patches, layout, plumb, preset, anchored)

    if parameters.saliency == "adapted":
        clearance = clearance_from_walls(plumb, layout, support_map, preset)
        saliency = adapted_saliency(patches, layout, support_map, clearance, preset)
    elif parameters.saliency == "published":
        saliency = published_saliency(samples, local_shape, patches)
    else:
        saliency = np.ones(len(patches))
    salient = saliency > SALIENT[parameters.saliency]
    kept = np.flatnonzero(salient & ~layout.veil & _in_scope(layout, support_map, preset))

    part_of_patch = np.full(len(patches) + 1, NONE, np.int32)
    part_of_patch[kept] = np.arange(len(kept))
    part_of_sample = part_of_patch.take(patches.of_sample)
    contacts, affinity = find_contacts(samples, local_shape, patches, part_of_patch)
    chosen, starts = _thinned(part_of_sample, patches.sizes[kept])
    parts = Parts(
        points=transformed(to_upright, samples.points.take(chosen, axis=0)),
        normals=local_shape.normals.take(chosen, axis=0) @ to_upright[:3, :3].T.astype(np.float32),
        colors=_colors(cloud, samples.source.take(chosen)),
        starts=starts,
        areas=layout.areas[kept].astype(np.float32),
        saliency=saliency[kept].astype(np.float32),
        support=support_map.beneath[kept],
        truncated=layout.truncated[kept],
        contacts=contacts,
        affinity=affinity,
        supports=support_map.supports,
        preset=preset,
        sensor_pose=sensor_pose,
        anchored=anchored,
        stamp=cloud.stamp,
    )
    return Segmentation(parts, returns, samples, part_of_sample, shape)


def _check_colors_and_pose(cloud: Cloud) -> None:
    colors, pose = cloud.colors, cloud.pose
    if colors is not None and colors.size != cloud.points.size:
        raise InputError(f"colors have shape {colors.shape}, but points {cloud.points.shape}")
    if pose is not None and not (np.shape(pose) == (4, 4) and np.isfinite(pose).all()):
        raise InputError("a cloud's pose must be a 4x4 matrix of finite numbers")


def _sample(cloud: Cloud, returns: Returns, preset: str) -> Samples | None:
    if not len(returns.probe):
        return None
    grid = image_grid(returns, *cloud.points.shape[:2]) if cloud.organised else None
    grid = grid or projected_grid(returns)
    return sample_grid(grid) if grid else sample_voxels(returns, preset)


def _in_scope(layout: PatchGeometry, support_map: SupportMap, preset: str) -> Bools:
    """Which patches lie where the preset looks for things."""
    floor = support_map.floor
    if preset == "desk":
        tables = len(support_map.supports) > (floor is not None)
        return (support_map.piece_of == 0) & ((support_map.aside < OVERHANGING) | (not tables))
    floor_id = floor.id if floor else NONE
    ground = floor.height if floor else layout.extents.bottoms.min(initial=np.inf)
    on_tables = (support_map.aside < -TABLE_EDGE) & (support_map.height > TABLE_EDGE / 3)
    heights = layout.centers[:, 2] - ground
    standing = (heights > 0) & (heights < TALLEST_FURNITURE) & (support_map.piece_of != floor_id)
    return standing & ~(on_tables & (support_map.piece_of == 0))


def _thinned(part_of_sample: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """The samples that the parts keep, part after part, and where each part's begin."""
    chosen = np.flatnonzero(part_of_sample != NONE)
    narrow = np.min_scalar_type(len(sizes))  # NumPy sorts narrow integers in linear time.
    chosen = chosen[part_of_sample[chosen].astype(narrow).argsort(kind="stable")]
    if len(chosen) > MOST_SAMPLES:
        kept = np.minimum(sizes, np.maximum(sizes * MOST_SAMPLES // len(chosen), FEWEST_KEPT))
        ranks = np.arange(kept.sum()) - (kept.cumsum() - kept).repeat(kept)
        places = ranks * (sizes - 1).repeat(kept) // (kept - 1).repeat(kept)
        chosen, sizes = chosen[(sizes.cumsum() - sizes).repeat(kept) + places], kept
    return chosen, np.append(0, sizes.cumsum()).astype(np.int32)


def _colors(cloud: Cloud, points: Ints) -> Bytes:
    if cloud.colors is None:
        return np.empty((0, 3), np.uint8)
    colors = cloud.colors.reshape(-1, 3)
    # take is several times as fast, but would first copy all of a strided view.
    return colors.take(points, axis=0) if colors.flags.c_contiguous else colors[points]
