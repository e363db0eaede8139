"""Imitation learning (DAgger): each scorer of merges is fitted to the pairs that the last met."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from spatial_context.discovery.grouping.agglomeration import MergeTree, agglomerate
from spatial_context.discovery.grouping.features import LOG_SAMPLES
from spatial_context.discovery.grouping.model import (
    OVERLAPS,
    GroupingModel,
    merge_features,
    merge_scorer,
    whole_features,
)
from spatial_context.discovery.grouping.selection import candidates
from spatial_context.errors import InputError
from spatial_context.evaluation.labelled_files import LabelledFile, labelled_files
from spatial_context.formats.files.depth import Intrinsics
from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.networks import Network
from spatial_context.training.grouping.augmentation import varied
from spatial_context.training.grouping.targets import LabelledParts, Targets
from spatial_context.training.perceptron import fit_network

# Each of a set's n scans has sqrt(VARIETY / n) variants.
VARIETY, MOST_VARIANTS = 20_000, 30
FEWEST_ROWS, TYPICAL_ROWS = 300, 1000  # From one scan.
MERGE_LAYERS, WHOLE_LAYERS = (96, 48), (96, 48)
# For each pass: the most pairs that it is fitted to, and its epochs.
PASSES = ((60_000, 4), (200_000, 4), (2_500_000, 6))
MOST_GROUPS, WHOLE_EPOCHS = 2_500_000, 8
MERGE_DECAY, WHOLE_DECAY = 0.02, 0.1
TELLING_SAMPLES = 200  # A smaller group matters less, and is less often taken as an example.
BUILDING_SHARE = 0.4  # Likewise one of the building.

Rows = tuple[Floats, Floats, Floats]  # Features, truths and weights.


def train(
    paths: Sequence[Path], intrinsics: Intrinsics | None = None, left_out: Collection[int] = ()
) -> GroupingModel:
    """A model for the labelled scans at ``paths``, but for the rooms in the ``left_out`` folds."""
    files = [file for file in labelled_files(paths) if file.fold not in left_out]
    if not files:
        raise InputError("every room is in a fold that is left out")
    sets = Counter(_set_of(file) for file in files)
    source = ", ".join(f"{size} scans of {name}" for name, size in sets.items())
    return replace(fit_model(segmented_variants(files, intrinsics)), source=source)


def segmented_variants(
    files: Sequence[LabelledFile], intrinsics: Intrinsics | None = None
) -> list[LabelledParts]:
    """Each scan and its variants. A small set gets more, so that a large one does not drown it."""
    sets, examples = Counter(_set_of(file) for file in files), []
    for number, file in enumerate(tqdm(files, "Segmenting", leave=False, disable=None)):
        scan, random = file.read(intrinsics), np.random.default_rng(number)
        variants = round(min(math.sqrt(VARIETY / sets[_set_of(file)]), MOST_VARIANTS))
        others = (varied(scan, random) for _ in range(1, variants))
        examples += [it for it in map(LabelledParts.of, (scan, *others)) if len(it.parts)]
    return examples


def fit_model(examples: Sequence[LabelledParts]) -> GroupingModel:
    random, merges = np.random.default_rng(0), None
    for most, epochs in tqdm(PASSES, "Fitting", leave=False, disable=None):
        pairs = _gathered(partial(_pairs, merges=merges), examples, most, random)
        merges = fit_network(*pairs, MERGE_LAYERS, epochs, decay=MERGE_DECAY)
    assert merges
    groups = _gathered(partial(_wholes, merges=merges), examples, MOST_GROUPS, random)
    return GroupingModel(
        merges, fit_network(*groups, WHOLE_LAYERS, WHOLE_EPOCHS, decay=WHOLE_DECAY)
    )


def _set_of(file: LabelledFile) -> str:
    return "the simulator" if file.simulated else file.stem.resolve().parent.name


def _gathered(
    rows_of: Callable[[LabelledParts], Rows],
    examples: Sequence[LabelledParts],
    most: int,
    random: Generator,
) -> tuple[Floats, Floats]:
    """About ``most`` features and truths. A scan's share grows with the root of its rows."""
    share = max(most // max(len(examples), 1), FEWEST_ROWS)
    features, targets = [], []
    for index in random.permutation(len(examples))[: most // share]:
        rows, truths, weights = rows_of(examples[index])
        taken = random.random(len(rows)) < weights * share / math.sqrt(
            TYPICAL_ROWS * weights.sum() + 1
        )
        features.append(rows[taken])
        targets.append(truths[taken])
    if not any(it.any() for it in targets) or all(it.all() for it in targets):
        raise InputError("the scans hold too few labelled things to learn from")
    return np.concatenate(features), np.concatenate(targets)


def _pairs(example: LabelledParts, merges: Network | None) -> Rows:
    """Every pair that a run meets."""
    tree, ends, relations = _run(example, merges)
    targets = Targets(example, tree.parents)
    together, known = targets.merges(ends, relations)
    ends, relations = ends[known], relations[known]
    weights = _weights(tree, ends[:, 1]) * np.where(
        targets.structure[ends].all(1), BUILDING_SHARE, 1
    )
    return merge_features(tree.features, ends, relations), together[known], weights


def _wholes(example: LabelledParts, merges: Network | None) -> Rows:
    tree, _, _ = _run(example, merges)
    targets, groups = Targets(example, tree.parents), candidates(tree)
    groups = groups[targets.judged[groups]]
    truths = targets.overlaps[groups, None] > OVERLAPS
    return whole_features(tree, groups), truths, _weights(tree, groups)


def _run(example: LabelledParts, merges: Network | None) -> tuple[MergeTree, Ints, Floats]:
    """Group a scan, and note every pair that is scored. Without a network, nothing merges."""
    score = merges and merge_scorer(merges, 2 * len(example.parts))
    met: list[tuple[Ints, Floats]] = []

    def noting(groups: Floats, ends: Ints, relations: Floats) -> Floats:
        met.append((ends, relations))
        return score(groups, ends, relations) if score else np.zeros(len(ends))

    tree = agglomerate(example.parts, noting)
    ends, relations = map(np.concatenate, zip(*met, strict=True))
    return tree, ends, relations


def _weights(tree: MergeTree, groups: Ints) -> Floats:
    return np.sqrt(np.exp(tree.features[groups, LOG_SAMPLES]) / TELLING_SAMPLES).clip(max=1)
