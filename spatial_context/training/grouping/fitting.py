"""Imitation learning (DAgger): each scorer of merges is fitted to the pairs that the last met."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from spatial_context.common.networks import Network
from spatial_context.discovery.grouping.agglomeration import Merges, agglomerate
from spatial_context.discovery.grouping.model import GroupingModel, MergeScorer, ScorerInputs
from spatial_context.errors import InputError
from spatial_context.evaluation.datasets import LabelledFile
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.geometry import Floats, LabelledScan
from spatial_context.training.grouping.augmentation import varied
from spatial_context.training.grouping.targets import LabelledParts, Rows, Targets
from spatial_context.training.perceptron import fit_network

VARIETY, MOST_VARIANTS = 20_000, 30  # For `scans_to_vary`.
FEWEST_ROWS, TYPICAL_ROWS = 300, 1000  # Training rows that are drawn from one scan.
MOST_REPEATS = 4  # Of one row.
LAYERS = (96, 48)
# For each pass: the most pairs that it is fitted to, and its epochs.
PASSES = ((60_000, 4), (200_000, 4), (2_200_000, 6))
MOST_GROUPS, WHOLE_EPOCHS = 2_200_000, 8
MERGE_DECAY, WHOLE_DECAY = 0.02, 0.1

Example = TypeVar("Example")


def scans_to_vary(
    files: Sequence[LabelledFile], intrinsics: Intrinsics | None, variety: int, most: int
) -> Iterator[tuple[LabelledScan, int, Generator]]:
    """Each scan, with how many variants it gets and a generator of its own to make them.

    In a set of n scans that is sqrt(variety / n), so that a large set does not drown a small one.
    """
    sizes = Counter(file.data_set for file in files)
    for number, file in enumerate(tqdm(files, "Segmenting", leave=False, disable=None)):
        variants = round(min(math.sqrt(variety / sizes[file.data_set]), most))
        yield file.read(intrinsics), variants, np.random.default_rng(number)


def segmented_variants(
    files: Sequence[LabelledFile], intrinsics: Intrinsics | None = None
) -> list[LabelledParts]:
    examples = []
    for scan, variants, random in scans_to_vary(files, intrinsics, VARIETY, MOST_VARIANTS):
        examples.append(LabelledParts.of(scan))
        examples += [LabelledParts.of(varied(scan, random)) for _ in range(1, variants)]
    return [example for example in examples if len(example.parts)]


def fit_model(examples: Sequence[LabelledParts]) -> GroupingModel:
    def merge_nothing(merges: Merges) -> Floats:
        return np.zeros(len(merges.ends))

    return fit_scorers(
        examples, lambda it: (it, ScorerInputs()), merge_nothing, PASSES, MOST_GROUPS
    )


def fit_scorers(
    examples: Sequence[Example],
    prepare: Callable[[Example], tuple[LabelledParts, ScorerInputs]],
    first_guess: Callable[[Merges], Floats],
    passes: Sequence[tuple[int, int]],
    most_groups: int,
) -> GroupingModel:
    """The scorer of merges, pass by pass; then that of wholes, on the trees that it builds.

    Args:
        prepare: It is called anew each time that an example is used.
        first_guess: The chances of merges, before any scorer is fitted.
    """
    random = np.random.default_rng(0)

    def gathered(
        network: Network | None, rows_of: Callable[[Targets], Rows], most: int
    ) -> tuple[Floats, Floats]:
        """About ``most`` features and truths, from grouping the examples with a network."""
        share, drawn = max(most // max(len(examples), 1), FEWEST_ROWS), []
        for index in random.permutation(len(examples))[: most // share]:
            example, inputs = prepare(examples[index])
            score = MergeScorer(network, len(example.parts)) if network else first_guess
            drawn.append(_drawn(rows_of(_roll_out(example, inputs, score)), share, random))
        if not any(it.any() for _, it in drawn) or all(it.all() for _, it in drawn):
            raise InputError("the scans hold too few labelled things to learn from")
        features, truths = zip(*drawn, strict=True)
        return np.concatenate(features), np.concatenate(truths)

    merges = None
    for most, epochs in tqdm(passes, "Fitting", leave=False, disable=None):
        pairs = gathered(merges, Targets.of_merges, most)
        merges = fit_network(*pairs, LAYERS, epochs, decay=MERGE_DECAY)
    assert merges
    groups = gathered(merges, Targets.of_wholes, most_groups)
    return GroupingModel(merges, fit_network(*groups, LAYERS, WHOLE_EPOCHS, decay=WHOLE_DECAY))


def _roll_out(
    example: LabelledParts, inputs: ScorerInputs, score: Callable[[Merges], Floats]
) -> Targets:
    """Group a scan, and note every pair that is scored."""
    rounds = []

    def score_and_note(merges: Merges) -> Floats:
        rounds.append(inputs.of_merges(merges))
        return score(rounds[-1])

    return Targets(example, inputs, agglomerate(example.parts, score_and_note), rounds)


def _drawn(rows: Rows, share: int, random: Generator) -> tuple[Floats, Floats]:
    """About ``share`` of a scan's rows, by weight. A table top gives nearly as many as a room."""
    features, truths, weights = rows
    total = weights.sum() + 1
    times = np.minimum(weights / total * share * (total / TYPICAL_ROWS) ** 0.2, MOST_REPEATS)
    taken = np.arange(len(times)).repeat((times + random.random(len(times))).astype(int))
    return features[taken], truths[taken]
