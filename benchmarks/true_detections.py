"""The truth of a labelled frame as a detector's output."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from spatial_context.evaluation.matching import pixel_bounds
from spatial_context.evaluation.objects import things_of
from spatial_context.geometry import Ints, LabelledScan
from spatial_context.geometry.photos import ImageDetections

SCORE = 0.9


def with_true_boxes(scan: LabelledScan, dropped: float, random: Generator) -> LabelledScan:
    """The image box of each thing, but for a random share ``dropped``, with no class."""
    things = things_of(scan, np.bincount(scan.truth.ravel()))
    kept = [thing for thing in things if random.random() >= dropped]
    return replace(scan, cloud=replace(scan.cloud, detections=true_detections(scan.truth, kept)))


def true_detections(
    truth: Ints, ids: Collection[int], classes: Mapping[int, str] | None = None
) -> ImageDetections:
    scores = tuple({classes[id_]: SCORE} if classes else {} for id_ in ids)
    return ImageDetections(pixel_bounds(truth, ids), scores)
