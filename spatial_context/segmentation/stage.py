"""The steps of segmentation, in order."""

from dataclasses import replace

import numpy as np

from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.parts import Parts
from spatial_context.geometry.transforms import rigid, transformed
from spatial_context.segmentation.contacts import find_contacts
from spatial_context.segmentation.grid import sample_grid
from spatial_context.segmentation.image import image_grid
from spatial_context.segmentation.layout import lay_out
from spatial_context.segmentation.parameters import SegmentationParameters
from spatial_context.segmentation.patches import find_patches
from spatial_context.segmentation.projection import projected_grid
from spatial_context.segmentation.returns import Returns, read_returns
from spatial_context.segmentation.saliency import adapted_saliency
from spatial_context.segmentation.samples import NONE, Samples, measure_relief
from spatial_context.segmentation.spreading import Segmentation
from spatial_context.segmentation.structure import find_structure
from spatial_context.segmentation.upright import find_up, upright_frame

FEWEST_SAMPLES = 16


def segment(cloud: Cloud, parameters: SegmentationParameters) -> Segmentation:
    """Find a cloud's supports and salient parts, in time linear in its points.

    Raises:
        InputError: The cloud has too many points, or cannot be in metres.
    """
    returns = read_returns(cloud.points)
    samples = _sample(cloud, returns, parameters.preset)
    if samples is None or len(samples) < FEWEST_SAMPLES:
        return _nothing(cloud, returns, parameters.preset)
    relief = measure_relief(samples)
    patches = find_patches(samples, relief)
    if not len(patches):
        return _nothing(cloud, returns, parameters.preset)

    sensor_pose = upright_frame(cloud, find_up(samples, patches))
    to_upright = sensor_pose @ rigid(translation=returns.origin)
    layout = lay_out(samples, patches, to_upright)
    structure = find_structure(patches, layout, parameters.preset)
    out = np.minimum(
        structure.height / (2.5 * patches.tolerance),
        structure.clearance / (0.02 + 3 * patches.tolerance),
    )
    saliency = adapted_saliency(
        samples, patches, np.clip(out, 0, 1), layout.areas, parameters.preset
    )
    keep = (saliency > 0.4) & (structure.part_of == 0)
    kept = np.flatnonzero(keep)
    part_of_patch = np.full(len(patches) + 1, NONE, np.int32)
    part_of_patch[kept] = np.arange(len(kept))
    contacts, affinity = find_contacts(samples, relief, patches, part_of_patch, parameters.preset)

    part_of_sample = part_of_patch.take(patches.of_sample)
    chosen = np.flatnonzero(part_of_sample != NONE)
    chosen = chosen[part_of_sample[chosen].astype(np.uint16).argsort(kind="stable")]
    parts = replace(
        Parts.empty(parameters.preset, sensor_pose, _anchored(cloud), cloud.stamp),
        points=transformed(to_upright, samples.points.take(chosen, axis=0)),
        normals=relief.normals.take(chosen, axis=0) @ to_upright[:3, :3].T.astype(np.float32),
        colors=np.empty((0, 3), np.uint8)
        if cloud.colors is None
        else cloud.colors.reshape(-1, 3)[samples.source[chosen]],
        starts=np.append(0, patches.sizes[kept].cumsum()).astype(np.int32),
        saliency=saliency[kept].astype(np.float32),
        support=structure.stands_on[kept],
        truncated=layout.at_border[kept],
        contacts=contacts,
        affinity=affinity,
        supports=structure.supports,
    )
    return Segmentation(parts, returns, samples, part_of_sample, cloud.points.shape[:-1])


def _sample(cloud: Cloud, returns: Returns, preset: str) -> Samples | None:
    if not len(returns.probe):
        return None
    grid = image_grid(returns, *cloud.points.shape[:2]) if cloud.organised else None
    grid = grid or projected_grid(returns)
    return sample_grid(grid) if grid else None


def _nothing(cloud: Cloud, returns: Returns, preset: str) -> Segmentation:
    sensor_pose = upright_frame(cloud, np.array([0.0, 0.0, 1.0]))
    parts = Parts.empty(preset, sensor_pose, _anchored(cloud), cloud.stamp)
    return Segmentation(parts, returns, None, np.empty(0, np.int32), cloud.points.shape[:-1])


def _anchored(cloud: Cloud) -> bool:
    return cloud.pose is not None and cloud.up is not None
