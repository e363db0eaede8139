"""Refit the two networks of the `room` preset to simulated offices.

    python -m spatial_context.training.furniture_fit

Run it after changing how parts are made. It takes a few minutes, and uses only tuning seeds.
"""

import argparse
import json
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from spatial_context.discovery.grouping.clumps import Clumps, Pairs
from spatial_context.discovery.grouping.room import NETWORKS_FILE, Network, assemble
from spatial_context.evaluation.objects import MATCH_IOU
from spatial_context.geometry.arrays import Bools, Floats, Ints
from spatial_context.geometry.parts import Parts
from spatial_context.geometry.truth import LabelledScan
from spatial_context.segmentation import SegmentationParameters, segment
from spatial_context.simulation import Camera, fused_room, office_scans

FIRST_SEED = 100
STRETCH = (0.15, 0.15, 0.08)  # Scenes are stretched so far, to stand for other furniture.
ROUNDS = 3  # The first follows the truth; the others add the cases that the network gets into.
TYPICAL_POINTS = 300  # A pair is an example with a chance that grows with its points up to this.


@dataclass(frozen=True, eq=False)
class Example:
    """A scan's parts, with the points that each shares with each true object.

    Row 0 of ``shared`` is for the points in no part, and column 0 for those in no object.
    """

    parts: Parts
    shared: Ints
    optional: frozenset[int]

    def shared_by(self, clumps: Clumps) -> Floats:
        shared = np.zeros((len(clumps), self.shared.shape[1]))
        np.add.at(shared, clumps.of_part, self.shared[1:])
        return shared


def fit(examples: list[Example], random: Generator) -> dict[str, Network]:
    together, seen = None, []

    def judge(example: Example, clumps: Clumps, pairs: Pairs, features: Floats) -> Floats:
        shared = example.shared_by(clumps)
        owners = shared.argmax(axis=1)
        same = (owners[pairs.small] == owners[pairs.large]) & (owners[pairs.small] > 0)
        weights = np.minimum(shared.sum(axis=1)[pairs.small] / TYPICAL_POINTS, 1)
        kept = random.random(len(same)) < 0.02 + 0.5 * weights
        seen.append((features[kept], same[kept]))
        return together(features) if together else same * random.uniform(0.5, 1, len(same))

    for _ in range(ROUNDS):
        for example in examples:
            assemble(example.parts, partial(judge, example))
        together = _trained(seen, (64, 32), epochs=12)
    assert together is not None
    outcomes = [
        _outcome(example, *assemble(example.parts, partial(judge, example))) for example in examples
    ]
    return {"together": together, "whole": _trained(outcomes, (32,), epochs=60)}


def simulated_examples(seeds: int, random: Generator) -> Iterator[Example]:
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        scans = list(office_scans(seed, 8))
        if seed % 2 == 0:
            scans += office_scans(seed, 4, Camera())
        if seed % 3 == 0:
            scans.append(fused_room(seed, 300_000))
        examples = (_example(scan, random) for scan in scans)
        yield from (example for example in examples if len(example.parts))


def _example(scan: LabelledScan, random: Generator) -> Example:
    segmentation = segment(scan.cloud, SegmentationParameters(preset="room"))
    parts = segmentation.parts
    part_of_point = segmentation.spread(np.arange(1, len(parts) + 1))
    columns = scan.truth.max() + 1
    cells = (part_of_point * columns + scan.truth).ravel()
    shared = np.bincount(cells, minlength=(len(parts) + 1) * columns).reshape(-1, columns)
    stretch = 1 + random.uniform(-1, 1, 3) * STRETCH
    supports = tuple(replace(s, height=s.height * stretch[2]) for s in parts.supports)
    areas = parts.areas * stretch.prod() ** (2 / 3)
    parts = replace(parts, points=parts.points * stretch, areas=areas, supports=supports)
    return Example(parts, shared, scan.optional)


def _outcome(example: Example, clumps: Clumps, features: Floats) -> tuple[Floats, Bools]:
    """Whether each clump matches a true object. Matches to optional ones teach nothing."""
    shared = example.shared_by(clumps)
    iou = shared / np.maximum(shared.sum(axis=1)[:, None] + example.shared.sum(axis=0) - shared, 1)
    iou[:, 0] = 0
    matched = iou.max(axis=1) >= MATCH_IOU
    telling = ~(matched & np.isin(iou.argmax(axis=1), list(example.optional)))
    return features[telling], matched[telling]


def _trained(batches: list[tuple[Floats, Bools]], widths: tuple[int, ...], epochs: int) -> Network:
    features, answers = (np.concatenate(column) for column in zip(*batches, strict=True))
    middle, spread = features.mean(axis=0), features.std(axis=0)
    model = MLPClassifier(
        widths,
        alpha=0.02,
        batch_size=512,
        learning_rate_init=0.002,
        max_iter=epochs,
        random_state=0,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(((features - middle) / spread).astype(np.float32), answers)
    (weights, biases), *rest = zip(model.coefs_, model.intercepts_, strict=True)
    return Network(((weights / spread[:, None], biases - middle / spread @ weights), *rest))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=60, help="each gives four offices")
    random = np.random.default_rng(0)
    networks = fit(list(simulated_examples(parser.parse_args().seeds, random)), random)
    stored = {
        name: [
            [array.astype(float).round(4).tolist() for array in layer] for layer in network.layers
        ]
        for name, network in networks.items()
    }
    NETWORKS_FILE.write_text(json.dumps(stored, separators=(",", ":")) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
