"""The steps of segmentation, in order."""

import numpy as np

from spatial_context.geometry import Cloud
from spatial_context.segmentation.checks import check_cloud, no_surface_notes, scale_notes
from spatial_context.segmentation.packing import empty_parts, pack_parts, part_cues
from spatial_context.segmentation.parameters import SegmentationParameters
from spatial_context.segmentation.patches.contacts import find_contacts
from spatial_context.segmentation.patches.local_shape import estimate_local_shape
from spatial_context.segmentation.patches.normal_orientation import faced_outward
from spatial_context.segmentation.patches.region_growing import find_patches
from spatial_context.segmentation.sampling.returns import Returns, read_returns
from spatial_context.segmentation.sampling.sampler import sample_cloud
from spatial_context.segmentation.spreading import Segmentation
from spatial_context.segmentation.structure.patch_geometry import measure_patches
from spatial_context.segmentation.structure.saliency import adapted_saliency, published_saliency
from spatial_context.segmentation.structure.supports import find_supports
from spatial_context.segmentation.structure.upright import assumed_upright, find_upright
from spatial_context.segmentation.structure.walls import find_walls


def segment(cloud: Cloud, parameters: SegmentationParameters) -> Segmentation:
    """Find a cloud's supports and parts, in time linear in its points.

    Raises:
        InputError: The cloud has too many points, cannot be in metres, or is malformed.
    """
    check_cloud(cloud)

    # Thin the cloud to a graph of samples, and grow planar patches on it.
    returns = read_returns(cloud.points)
    samples = sample_cloud(cloud, returns)
    if samples is None:
        return _without_parts(cloud, returns, parameters.preset)
    shape = estimate_local_shape(samples)
    patches = find_patches(samples, shape)
    if not len(patches.sizes):
        return _without_parts(cloud, returns, parameters.preset)

    # Find the room around the things: up, the floor and other supports, and the walls.
    upright = find_upright(cloud, samples, patches)
    if not samples.has_viewpoint:
        shape, patches = faced_outward(samples, shape, patches, upright.up)
    geometry = measure_patches(samples, patches, upright.sensor_pose)
    support_map = find_supports(patches, geometry, upright.anchored)
    walls = find_walls(patches, geometry, support_map.floor)

    # Say how each patch stands out from the room, and how it meets its neighbours.
    adapted = adapted_saliency(patches, geometry, support_map, walls)
    cues = part_cues(patches, geometry, support_map, walls, adapted)
    contacts = find_contacts(samples, shape, patches, upright.up)
    if parameters.saliency == "adapted":
        saliency = adapted.local
    elif parameters.saliency == "published":
        saliency = published_saliency(samples, shape, patches)
    else:
        saliency = np.ones(len(patches.sizes))

    notes = scale_notes(returns, geometry, support_map.supports)
    empty = empty_parts(cloud, parameters.preset, upright, notes)
    parts, sources = pack_parts(
        empty, samples, shape, patches, geometry, support_map, cues, saliency, contacts
    )
    return Segmentation(parts, sources, cloud.points.shape[:-1], returns, samples, patches)


def _without_parts(cloud: Cloud, returns: Returns, preset: str) -> Segmentation:
    parts = empty_parts(cloud, preset, assumed_upright(cloud), no_surface_notes(returns))
    return Segmentation(parts, np.empty(0, np.int32), cloud.points.shape[:-1], returns)
