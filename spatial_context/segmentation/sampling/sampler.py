"""Sampling a cloud: on a grid of viewing directions if it is one view, and else in voxels."""

from spatial_context.geometry import Cloud
from spatial_context.segmentation.sampling.organised import image_grid
from spatial_context.segmentation.sampling.projection import projected_grid
from spatial_context.segmentation.sampling.range_image import sample_grid
from spatial_context.segmentation.sampling.returns import Returns
from spatial_context.segmentation.sampling.samples import Samples
from spatial_context.segmentation.sampling.voxels import sample_voxels

FEWEST_SAMPLES = 16


def sample_cloud(cloud: Cloud, returns: Returns) -> Samples | None:
    """None if there are too few samples to make a surface."""
    if not len(returns.probe):
        return None
    grid = image_grid(returns, *cloud.points.shape[:2]) if cloud.organised else None
    grid = grid or projected_grid(returns)
    samples = sample_grid(grid, returns.origin) if grid else sample_voxels(returns)
    if len(samples.points) < FEWEST_SAMPLES:
        return None
    if cloud.colors is None:
        return samples
    colors = cloud.colors.reshape(-1, 3)
    if colors.flags.c_contiguous:  # take is several times as fast, but would copy a strided view.
        return samples._replace(colors=colors.take(samples.source, axis=0))
    return samples._replace(colors=colors[samples.source])
