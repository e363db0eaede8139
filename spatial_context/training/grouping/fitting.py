"""Imitation learning (DAgger): each scorer of merges is fitted to the pairs that the last met."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from spatial_context.discovery.grouping.agglomeration import MergeTree, agglomerate
from spatial_context.discovery.grouping.features import LOG_SAMPLES
from spatial_context.discovery.grouping.model import (
    OVERLAPS,
    GroupingModel,
    Scoring,
    merge_features,
    merge_scorer,
)
from spatial_context.discovery.grouping.selection import candidates
from spatial_context.errors import InputError
from spatial_context.evaluation.datasets import LabelledFile, labelled_files
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.geometry import Floats, Ints
from spatial_context.networks import Network
from spatial_context.training.grouping.augmentation import varied
from spatial_context.training.grouping.targets import LabelledParts, Targets
from spatial_context.training.perceptron import fit_network

# Each of a set's n scans has sqrt(VARIETY / n) variants.
VARIETY, MOST_VARIANTS = 20_000, 30
FEWEST_ROWS, TYPICAL_ROWS = 300, 1000  # From one scan.
MOST_REPEATS = 4  # Of one row.
MERGE_LAYERS, WHOLE_LAYERS = (96, 48), (96, 48)
# For each pass: the most pairs that it is fitted to, and its epochs.
PASSES = ((60_000, 4), (200_000, 4), (2_200_000, 6))
MOST_GROUPS, WHOLE_EPOCHS = 2_200_000, 8
MERGE_DECAY, WHOLE_DECAY = 0.02, 0.1
TELLING_SAMPLES = 200  # A smaller group matters less, and is less often taken as an example.
BUILDING_SHARE = 0.4  # Likewise one of the building.

Rows = tuple[Floats, Floats, Floats]  # Features, truths and weights.
Prepared = tuple[LabelledParts, Scoring]
Example = TypeVar("Example")


def train(
    paths: Sequence[Path], intrinsics: Intrinsics | None = None, left_out: Collection[int] = ()
) -> GroupingModel:
    """A model for the labelled scans at ``paths``, but for the rooms in the ``left_out`` folds."""
    files = training_files(paths, left_out)
    return replace(fit_model(segmented_variants(files, intrinsics)), source=source_of(files))


def training_files(paths: Sequence[Path], left_out: Collection[int]) -> list[LabelledFile]:
    if files := [file for file in labelled_files(paths) if file.fold not in left_out]:
        return files
    raise InputError("every room is in a fold that is left out")


def segmented_variants(
    files: Sequence[LabelledFile], intrinsics: Intrinsics | None = None
) -> list[LabelledParts]:
    """Each scan and its variants. A small set gets more, so that a large one does not drown it."""
    sets, examples = Counter(set_of(file) for file in files), []
    for number, file in enumerate(tqdm(files, "Segmenting", leave=False, disable=None)):
        scan, random = file.read(intrinsics), np.random.default_rng(number)
        variants = round(min(math.sqrt(VARIETY / sets[set_of(file)]), MOST_VARIANTS))
        others = (varied(scan, random) for _ in range(1, variants))
        examples += [it for it in map(LabelledParts.of, (scan, *others)) if len(it.parts)]
    return examples


def fit_model(examples: Sequence[LabelledParts]) -> GroupingModel:
    return GroupingModel(*fit_scorers(examples, lambda it: (it, Scoring()), PASSES, MOST_GROUPS))


def fit_scorers(
    examples: Sequence[Example],
    prepare: Callable[[Example], Prepared],
    passes: Sequence[tuple[int, int]],
    most_groups: int,
) -> tuple[Network, Network]:
    """Those of merges and of wholes. An example is prepared anew each time that it is used."""
    random, merges = np.random.default_rng(0), None
    for most, epochs in tqdm(passes, "Fitting", leave=False, disable=None):
        pairs = _gathered(partial(_pairs, merges), prepare, examples, most, random)
        merges = fit_network(*pairs, MERGE_LAYERS, epochs, decay=MERGE_DECAY)
    assert merges
    groups = _gathered(partial(_wholes, merges), prepare, examples, most_groups, random)
    return merges, fit_network(*groups, WHOLE_LAYERS, WHOLE_EPOCHS, decay=WHOLE_DECAY)


def set_of(file: LabelledFile) -> str:
    return "the simulator" if file.simulated else file.stem.resolve().parent.name


def source_of(files: Sequence[LabelledFile]) -> str:
    return ", ".join(
        f"{size} scans of {name}" for name, size in Counter(map(set_of, files)).items()
    )


def _gathered(
    rows_of: Callable[[LabelledParts, Scoring], Rows],
    prepare: Callable[[Example], Prepared],
    examples: Sequence[Example],
    most: int,
    random: Generator,
) -> tuple[Floats, Floats]:
    """About ``most`` features and truths. A table top counts for nearly as much as a room."""
    share = max(most // max(len(examples), 1), FEWEST_ROWS)
    features, targets = [], []
    for index in random.permutation(len(examples))[: most // share]:
        rows, truths, weights = rows_of(*prepare(examples[index]))
        total = weights.sum() + 1
        times = np.minimum(weights / total * share * (total / TYPICAL_ROWS) ** 0.2, MOST_REPEATS)
        taken = np.arange(len(rows)).repeat((times + random.random(len(rows))).astype(int))
        features.append(rows[taken])
        targets.append(truths[taken])
    if not any(it.any() for it in targets) or all(it.all() for it in targets):
        raise InputError("the scans hold too few labelled things to learn from")
    return np.concatenate(features), np.concatenate(targets)


def _pairs(merges: Network | None, example: LabelledParts, scoring: Scoring) -> Rows:
    """Every pair that a run meets."""
    tree, ends, relations = _run(merges, example, scoring)
    targets = Targets(example, tree.parents)
    together, known = targets.merges(ends, relations)
    ends, relations = ends[known], relations[known]
    weights = _weights(tree, ends[:, 1]) * np.where(
        targets.structure[ends].all(1), BUILDING_SHARE, 1
    )
    return merge_features(scoring.groups(tree.features), ends, relations), together[known], weights


def _wholes(merges: Network | None, example: LabelledParts, scoring: Scoring) -> Rows:
    tree, _, _ = _run(merges, example, scoring)
    targets, groups = Targets(example, tree.parents), candidates(tree)
    groups = groups[targets.judged[groups]]
    truths = targets.overlaps[groups, None] > OVERLAPS
    return scoring.wholes(tree, groups), truths, _weights(tree, groups)


def _run(
    merges: Network | None, example: LabelledParts, scoring: Scoring
) -> tuple[MergeTree, Ints, Floats]:
    """Group a scan, and note every pair that is scored."""
    score = merges and merge_scorer(merges, 2 * len(example.parts))
    met: list[tuple[Ints, Floats]] = []

    def noting(groups: Floats, ends: Ints, relations: Floats) -> Floats:
        met.append((ends, relations := scoring.pairs(groups, ends, relations)))
        return (
            score(scoring.groups(groups), ends, relations)
            if score
            else scoring.first_guess(relations)
        )

    tree = agglomerate(example.parts, noting, scoring.follow)
    ends, relations = map(np.concatenate, zip(*met, strict=True))
    return tree, ends, relations


def _weights(tree: MergeTree, groups: Ints) -> Floats:
    return np.sqrt(np.exp(tree.features[groups, LOG_SAMPLES]) / TELLING_SAMPLES).clip(max=1)
