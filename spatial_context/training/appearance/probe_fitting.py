"""Linear probes of an image model: which class a group is, and which parts are one thing."""

import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from spatial_context.context import BUILTIN_CLASSES, builtin_class
from spatial_context.discovery.grouping.by_appearance.embedding_features import BANDS, KINDS, Probes
from spatial_context.errors import InputError
from spatial_context.evaluation.datasets import is_structure
from spatial_context.geometry import UNKNOWN, Floats
from spatial_context.training.appearance.labelled_photos import LabelledPhoto

EMBEDDING = BANDS[-1] + 36
SHRINKAGE = 0.3  # Of the scatter within things, toward a sphere.
FEWEST_PIXELS, PURE = 300, 0.8  # Of an instance that teaches; the share of a part that is on it.
FEWEST_INSTANCES = 30  # Of a class without a built-in name, for it to get an output of its own.
# A class with no instances has this share of `UNKNOWN`, and it halves with every so many.
UNFAMILIAR, FAMILIAR = 0.1, 8
REGULARITY = 0.3  # The inverse of the classifier's penalty.


def fit_probes(
    examples: Sequence[LabelledPhoto], random: Generator
) -> tuple[Probes, tuple[str, ...], Floats]:
    """With `AppearanceModel`'s ``classes`` and ``naming``."""
    means, names, within, between = [], [], [], []
    for example in examples:
        features, labelled = example.embedding().features, example.labelled
        shares, wholes = example.shares(), example.instance_means(features)
        weights = (shares > 0.5) * labelled.parts.pixel_weights[:, None]
        for id_, name in example.classes.items():
            if labelled.true_sizes[id_] >= FEWEST_PIXELS and weights[:, id_].any():
                piece = random.choice(len(weights), p=_shares(weights[:, id_]))
                means += [wholes[id_], features[piece]]
                names += [builtin_class(name) or name] * 2
        owners = np.where(shares.max(axis=1) > PURE, shares.argmax(axis=1), 0)
        own = random.permutation(np.flatnonzero(owners * ~labelled.structure[owners]))[:150]
        within.append(features[own] - wholes[owners[own]])
        a, b = owners[labelled.parts.contacts.T]
        met = np.unique(np.sort(np.column_stack([a, b]))[(a != b) & (a * b > 0)], axis=0)
        between.append(wholes[met[:, 0]] - wholes[met[:, 1]])
    counts = Counter(names)
    rare = {it for it in counts if counts[it] < 2 * FEWEST_INSTANCES and not builtin_class(it)}
    names = [UNKNOWN if name in rare and not is_structure(name) else name for name in names]
    if len(set(names)) < 3:
        raise InputError("appearance needs frames with at least three classes in NAME.json files")
    features = np.array(means, np.float32)
    classifier, classes = _classifier(features, names)
    embedding = _embedding(features.mean(axis=0), np.vstack(within), np.vstack(between))
    structure = np.array([*map(is_structure, classes)], np.float32)
    probes = Probes(embedding, classifier, np.zeros((len(classes), KINDS), np.float32), structure)
    guesses = np.exp(probes.logits(features) / 2)
    roots = guesses / np.linalg.norm(guesses, axis=1, keepdims=True)
    directions = np.linalg.eigh(roots.T @ roots)[1][:, ::-1][:, :KINDS]
    probes.kinds[:, : directions.shape[1]] = directions
    return probes, (*BUILTIN_CLASSES, UNKNOWN), _naming(classes, counts)


def _naming(outputs: list[str], counts: Counter[str]) -> Floats:
    """Things of a class that it saw little of are `UNKNOWN` to it, so that class keeps a share."""
    naming = np.zeros((len(outputs), len(BUILTIN_CLASSES) + 1), np.float32)
    for row, name in zip(naming, outputs, strict=True):
        if name == UNKNOWN:
            row[:-1] = [UNFAMILIAR * 0.5 ** (counts[it] / 2 / FAMILIAR) for it in BUILTIN_CLASSES]
        row[BUILTIN_CLASSES.index(name) if name in BUILTIN_CLASSES else -1] = 1
    return naming / naming.sum(axis=1, keepdims=True)


def _classifier(features: Floats, names: Sequence[str]) -> tuple[Floats, list[str]]:
    mean, scale = features.mean(axis=0), 4 * features.std(axis=0).mean()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted = LogisticRegression(C=REGULARITY, max_iter=80).fit((features - mean) / scale, names)
    weights = fitted.coef_.T / scale
    rows = np.vstack([weights, fitted.intercept_ - mean @ weights])
    return rows.astype(np.float32), fitted.classes_.tolist()


def _embedding(mean: Floats, within: Floats, between: Floats) -> Floats:
    """Fisher's discriminant, for the things that meet in a frame."""
    inner, outer = (it.T.astype(float) @ it / len(it) for it in (within, between))
    inner += SHRINKAGE * np.trace(inner) / len(inner) * np.eye(len(inner))
    directions = linalg.eigh(outer, inner)[1][:, ::-1][:, :EMBEDDING] / np.sqrt(EMBEDDING)
    return np.vstack([directions, -mean @ directions]).astype(np.float32)


def _shares(weights: Floats) -> Floats:
    return weights.astype(float) / weights.sum(dtype=float)
