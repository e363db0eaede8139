"""Fit the furniture metric on simulated offices, and write it into the package.

The metric scales shape features by how much they vary within a class, so that what occlusion
and design change counts for little. It holds no classes. The table shows how far it carries to
offices, and to a class, that it was not fitted on. Takes some minutes.
"""

import argparse
import json
from collections.abc import Iterable
from statistics import mean
from unittest import mock

import numpy as np

from benchmarks.tables import print_table
from spatial_context import simulation
from spatial_context.discovery.categories.class_graph import group_means
from spatial_context.discovery.description import descriptors
from spatial_context.discovery.description.observations import describe
from spatial_context.discovery.description.shape_features import NAMES
from spatial_context.evaluation.category_trials import Trial
from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.segmentation import SegmentationParameters
from spatial_context.settings import Settings

FITTING_SEEDS, TEST_SEEDS = range(1, 9), (1000, 1001, 1002)
# Added to the variance within classes, as a share of each feature's whole variance.
RIDGE = 0.01
# A direction counts half once the classes' variance along it is this share of that within them.
TELLING = 0.3
# The others still count for this much, since they may tell unseen kinds apart.
LEAST_GAIN = 0.2
# The category distance, in standard deviations within a class.
SPREADS = 4.2


def offices(seeds: Iterable[int]) -> list[Trial]:
    settings = Settings(SegmentationParameters(preset="room"))
    return [
        Trial.of_methods(simulation.office_scans(seed, 60), settings, ["online"])[0]
        for seed in seeds
    ]


def labelled_features(trials: Iterable[Trial]) -> tuple[Floats, Ints]:
    """A row for each sighting of a real object, and its class."""
    frames = [frame for trial in trials for frame in trial.frames]
    tables = [describe(one.parts, one.grouping).features[[*one.truth]] for one in frames]
    classes = [real.category for frame in frames for real in frame.truth.values()]
    return np.concatenate(tables), np.array(classes)


def fit(features: Floats, classes: Ints) -> Floats:
    """Whiten the variation within classes, then damp the directions in which no classes differ."""
    scales, groups = features.std(axis=0), np.unique(classes, return_inverse=True)[1]
    features = features / scales
    within = np.mean([np.cov(features[groups == group].T) for group in set(groups)], axis=0)
    variances, axes = np.linalg.eigh(within + RIDGE * np.eye(len(within)))
    whitening = axes / np.sqrt(variances)
    between, axes = np.linalg.eigh(np.cov((group_means(features, groups) @ whitening).T))
    gains = np.sqrt(np.maximum(between / (between + TELLING), LEAST_GAIN**2))
    # The most telling first, which lets a search stop early.
    return (whitening @ axes * gains)[:, ::-1] / scales[:, None] / SPREADS


def score(trials: list[Trial], metric: Floats) -> float:
    with mock.patch.object(descriptors, "_metric", return_value=metric):
        return mean(trial.v_measure(trial.online()) for trial in trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the package's metric")
    write = parser.parse_args().write
    features, classes = labelled_features(offices(FITTING_SEEDS))
    metric = fit(features, classes)
    if write:
        rows = zip(NAMES, metric.round(4).tolist(), strict=True)
        lines = ",\n".join(f'  "{name}": {json.dumps(row)}' for name, row in rows)
        descriptors.METRIC_FILE.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")
    tests = offices(TEST_SEEDS)
    table = [("All classes", score(tests, metric))]
    for name in sorted(set(classes)):
        others = classes != name
        table.append((f"All but {name}", score(tests, fit(features[others], classes[others]))))
    print_table("V on all classes of other simulated offices", ("Metric fitted on", "V"), table)


if __name__ == "__main__":
    main()
