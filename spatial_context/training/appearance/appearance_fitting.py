"""The steps of ``train --appearance``, in order."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from spatial_context.appearance.dense_features import DenseModel
from spatial_context.discovery.grouping.by_appearance.appearance_model import (
    AppearanceModel,
    AppearanceScoring,
)
from spatial_context.discovery.grouping.model import GroupingModel
from spatial_context.evaluation.datasets import LabelledFile
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.training.appearance.photographed import Photographed, photographed
from spatial_context.training.appearance.probes import fit_probes
from spatial_context.training.grouping.fitting import Prepared, fit_scorers, set_of, source_of

# Each of a set's n frames has sqrt(VARIETY / n) variants.
VARIETY, MOST_VARIANTS = 3000, 4
PASSES, MOST_GROUPS = ((60_000, 4), (600_000, 6)), 600_000


def train_appearance(
    files: Sequence[LabelledFile],
    intrinsics: Intrinsics | None,
    geometric: GroupingModel,
    image_model: DenseModel,
) -> AppearanceModel:
    sets, frames = Counter(map(set_of, files)), []
    for number, file in enumerate(tqdm(files, "Looking", leave=False, disable=None)):
        variants = round(min(math.sqrt(VARIETY / sets[set_of(file)]), MOST_VARIANTS))
        scan, random = file.read(intrinsics), np.random.default_rng(number)
        frames.append([*photographed(scan, image_model, variants, random)])
    return fit_appearance(frames, geometric, image_model.signature, source_of(files))


def fit_appearance(
    frames: Sequence[list[Photographed]], geometric: GroupingModel, signature: str, source: str
) -> AppearanceModel:
    """``frames`` hold each frame's variants, of which the first is as it was taken."""
    random = np.random.default_rng(0)
    probes, classes, naming = fit_probes([it[0] for it in frames if it], random)

    def prepare(example: Photographed) -> Prepared:
        drawn = example.drawn(random)
        return drawn, AppearanceScoring(drawn.parts, geometric, probes)

    examples = [example for variants in frames for example in variants]
    scorers = fit_scorers(examples, prepare, PASSES, MOST_GROUPS)
    return AppearanceModel(
        *scorers, source, probes=probes, image_model=signature, classes=classes, naming=naming
    )
