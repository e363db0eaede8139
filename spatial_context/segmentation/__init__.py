"""From a cloud to its support surfaces and the salient parts of what stands on them."""

from spatial_context.segmentation.parameters import SegmentationParameters
from spatial_context.segmentation.spreading import Segmentation
from spatial_context.segmentation.stage import segment

__all__ = ["Segmentation", "SegmentationParameters", "segment"]
