"""The steps of ``train --appearance``, in order."""

from collections.abc import Sequence

import numpy as np

from spatial_context.appearance.models.dinov2 import Dinov2
from spatial_context.common.networks import sigmoid
from spatial_context.discovery.grouping.agglomeration import Merges
from spatial_context.discovery.grouping.by_appearance.appearance_model import (
    AppearanceInputs,
    AppearanceModel,
)
from spatial_context.discovery.grouping.model import GroupingModel
from spatial_context.evaluation.datasets import LabelledFile
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.geometry import Floats
from spatial_context.training.appearance.labelled_photos import LabelledPhoto, photo_variants
from spatial_context.training.appearance.probe_fitting import fit_probes
from spatial_context.training.grouping.fitting import fit_scorers, scans_to_vary
from spatial_context.training.grouping.targets import LabelledParts

# `training.grouping.fitting` explains these.
VARIETY, MOST_VARIANTS = 3000, 4
PASSES, MOST_GROUPS = ((60_000, 4), (600_000, 6)), 600_000


def fit_appearance(
    files: Sequence[LabelledFile],
    intrinsics: Intrinsics | None,
    geometric: GroupingModel,
    image_model: Dinov2,
) -> AppearanceModel:
    """The probes from the frames as they were taken, and then the scorers from all variants."""
    frames = [
        list(photo_variants(scan, image_model, count, own_random))
        for scan, count, own_random in scans_to_vary(files, intrinsics, VARIETY, MOST_VARIANTS)
    ]
    random = np.random.default_rng(0)
    probes, classes, naming = fit_probes([variants[0] for variants in frames if variants], random)

    def prepare(example: LabelledPhoto) -> tuple[LabelledParts, AppearanceInputs]:
        labelled = example.with_random_evidence(random)
        return labelled, AppearanceInputs(labelled.parts, geometric, probes)

    def by_geometry(merges: Merges) -> Floats:
        return sigmoid(merges.relations[:, -1])

    examples = [example for variants in frames for example in variants]
    scorers = fit_scorers(examples, prepare, by_geometry, PASSES, MOST_GROUPS)
    signature = image_model.signature
    return AppearanceModel(
        **vars(scorers), probes=probes, image_model=signature, classes=classes, naming=naming
    )
