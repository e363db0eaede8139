"""Fits the metric under which objects' embeddings are compared.

    python -m spatial_context.training.appearance.embedding_metric FOLDER... --intrinsics ...

Embeddings that were stored under another metric can no longer be compared, so refit it rarely.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from spatial_context.appearance import ImageModelParameters, image_model
from spatial_context.discovery.description.object_embeddings import EMBEDDING_METRIC
from spatial_context.evaluation.datasets import labelled_files
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.geometry import UNKNOWN, Floats
from spatial_context.training.appearance.labelled_photos import LabelledPhoto, photo_variants

FEWEST_PIXELS, FEWEST_INSTANCES = 500, 4
HELD_OUT_FOLD = 0
WHITENED = 150  # Directions beyond so many vary too little to be stretched in full.


def fit_embedding_metric(examples: Iterable[LabelledPhoto]) -> tuple[Floats, Floats]:
    """The mean of things' features, and a matrix that whitens how those of one class differ."""
    by_class = defaultdict(list)
    for example in examples:
        labelled, means = example.labelled, example.instance_means(example.features())
        for id_, name in example.classes.items():
            large = labelled.true_sizes[id_] > FEWEST_PIXELS
            if large and means[id_].any() and not labelled.structure[id_]:
                by_class[name].append(means[id_])
    classes = [
        it for name, it in by_class.items() if len(it) >= FEWEST_INSTANCES and name != UNKNOWN
    ]
    deviations = np.vstack([it - np.mean(it, axis=0) for it in classes])
    variances, axes = np.linalg.eigh(np.cov(deviations.T))
    matrix = axes / np.sqrt(variances + variances[-WHITENED])
    return np.vstack([*by_class.values()]).mean(axis=0), matrix


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", nargs="+", type=Path)
    parser.add_argument("--intrinsics", nargs=4, type=float, required=True)
    given, model = parser.parse_args(), image_model(ImageModelParameters())
    files = [file for file in labelled_files(given.scans) if file.fold != HELD_OUT_FOLD]
    scans = (file.read(Intrinsics(*given.intrinsics)) for file in files)
    random = np.random.default_rng(0)
    examples = (it for scan in scans for it in photo_variants(scan, model, 1, random))
    mean, matrix = (it.astype(np.float16) for it in fit_embedding_metric(examples))
    np.savez_compressed(EMBEDDING_METRIC, image_model=model.signature, mean=mean, matrix=matrix)


if __name__ == "__main__":
    main()
