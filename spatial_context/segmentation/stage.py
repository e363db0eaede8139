"""The steps of segmentation, in order."""

from dataclasses import replace

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry import Bytes, Cloud, Ints, Parts
from spatial_context.geometry.algorithms.vectors import take_transformed
from spatial_context.geometry.rigid import rigid
from spatial_context.segmentation.contacts import find_contacts
from spatial_context.segmentation.parameters import SegmentationParameters
from spatial_context.segmentation.plausibility import no_surface_note, scale_notes
from spatial_context.segmentation.sampling.normal_orientation import faced_outward
from spatial_context.segmentation.sampling.organised import image_grid
from spatial_context.segmentation.sampling.patches import find_patches
from spatial_context.segmentation.sampling.projection import projected_grid
from spatial_context.segmentation.sampling.range_image import sample_grid
from spatial_context.segmentation.sampling.returns import Returns, read_returns
from spatial_context.segmentation.sampling.samples import Samples, estimate_local_shape
from spatial_context.segmentation.sampling.voxels import sample_voxels
from spatial_context.segmentation.spreading import Segmentation
from spatial_context.segmentation.structure.cues import part_cues
from spatial_context.segmentation.structure.patch_geometry import measure_patches
from spatial_context.segmentation.structure.saliency import published_saliency
from spatial_context.segmentation.structure.supports import find_supports
from spatial_context.segmentation.structure.upright import assumed_upright, find_upright
from spatial_context.segmentation.subsampling import thin

FEWEST_SAMPLES = 16


def segment(cloud: Cloud, parameters: SegmentationParameters) -> Segmentation:
    """Find a cloud's supports and parts, in time linear in its points.

    Raises:
        InputError: The cloud has too many points, cannot be in metres, or is malformed.
    """
    preset, cloud_shape = parameters.preset, cloud.points.shape[:-1]
    returns = read_returns(cloud.points)
    _check_colors_and_pose(cloud)
    samples = sample(cloud, returns)
    if samples is None:
        return _without_parts(cloud, returns, preset)
    colors = _colors(cloud, samples.source)
    shape = estimate_local_shape(samples)
    patches = find_patches(samples, shape, colors)
    if not len(patches):
        return _without_parts(cloud, returns, preset)

    sensor_pose, anchored, notes = find_upright(cloud, returns.origin, samples, patches)
    if samples.viewpoint is None:
        shape, patches = faced_outward(samples, shape, patches, sensor_pose[2, :3])
    to_upright = sensor_pose @ rigid(translation=returns.origin)
    geometry = measure_patches(samples, patches, to_upright)
    support_map = find_supports(patches, geometry, anchored)
    cues, saliency = part_cues(patches, geometry, support_map)
    contacts, contact_cues = find_contacts(samples, shape, patches, colors, sensor_pose[2, :3])

    kept, starts = thin(patches)
    table, turn = (len(kept), 3), to_upright[:3, :3].copy()
    parts = Parts(
        points=take_transformed(to_upright, samples.points, kept, np.empty(table)),
        normals=take_transformed(turn, shape.normals, kept, np.empty(table, np.float32)),
        colors=colors.take(kept[: len(kept) if len(colors) else 0], axis=0),
        starts=starts,
        areas=geometry.areas.astype(np.float32),
        outlines=geometry.extents.corners,
        spans=np.column_stack([geometry.extents.bottoms, geometry.extents.tops]),
        saliency=saliency.astype(np.float32),
        piece_of=support_map.piece_of,
        truncated=geometry.truncated,
        cues=cues,
        contacts=contacts,
        contact_cues=contact_cues,
        supports=support_map.supports,
        preset=preset,
        sensor_pose=sensor_pose,
        anchored=anchored,
        stamp=cloud.stamp,
        notes=notes + scale_notes(returns, geometry, support_map.supports),
        frame=cloud.frame,
    )
    if parameters.saliency == "published":
        parts = replace(
            parts, saliency=published_saliency(samples, shape, patches).astype(np.float32)
        )
    elif parameters.saliency == "none":
        parts = replace(parts, saliency=np.ones(len(parts), np.float32))
    sources = samples.source.take(kept)
    return Segmentation(parts, returns, samples, patches.of_sample, cloud_shape, sources)


def _without_parts(cloud: Cloud, returns: Returns, preset: str) -> Segmentation:
    sensor_pose, anchored, _ = assumed_upright(cloud)
    parts = Parts.empty(preset, sensor_pose, anchored, cloud.stamp)
    parts = replace(parts, notes=(no_surface_note(returns),))
    return Segmentation(parts, returns, None, np.empty(0, np.int32), cloud.points.shape[:-1])


def _check_colors_and_pose(cloud: Cloud) -> None:
    colors, pose = cloud.colors, cloud.pose
    if colors is not None and colors.size != cloud.points.size:
        raise InputError(f"colors have shape {colors.shape}, but points {cloud.points.shape}")
    if pose is not None and not (np.shape(pose) == (4, 4) and np.isfinite(pose).all()):
        raise InputError("a cloud's pose must be a 4x4 matrix of finite numbers")


def sample(cloud: Cloud, returns: Returns) -> Samples | None:
    """On a grid if the cloud is one view, else in voxels. None if there are too few."""
    if not len(returns.probe):
        return None
    grid = image_grid(returns, *cloud.points.shape[:2]) if cloud.organised else None
    grid = grid or projected_grid(returns)
    samples = sample_grid(grid) if grid else sample_voxels(returns)
    return samples if len(samples) >= FEWEST_SAMPLES else None


def _colors(cloud: Cloud, points: Ints) -> Bytes:
    if cloud.colors is None:
        return np.empty((0, 3), np.uint8)
    colors = cloud.colors.reshape(-1, 3)
    # take is several times as fast, but would first copy all of a strided view.
    return colors.take(points, axis=0) if colors.flags.c_contiguous else colors[points]
