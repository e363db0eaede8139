"""Linear probes of an image model: which class a group is, and which parts are one thing."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from spatial_context.common.networks import unit_rows
from spatial_context.context import BUILTIN_CLASSES, builtin_class
from spatial_context.discovery.grouping.by_appearance.embedding_features import BANDS, KINDS, Probes
from spatial_context.errors import InputError
from spatial_context.evaluation.datasets import is_structure
from spatial_context.geometry import UNKNOWN, Floats
from spatial_context.training.appearance.labelled_photos import LabelledPhoto

EMBEDDING = BANDS[-1] + 36  # The columns of `Probes.embedding`.
SHRINKAGE = 0.3  # Of the scatter within things, toward a sphere.
FEWEST_PIXELS = 300  # Of an instance that teaches its class.
PURE, MOST_PARTS = 0.8, 150  # A part teaches if so much of it is on one thing; so many in a frame.
FEWEST_INSTANCES = 30  # Of a class without a built-in name, for it to get an output of its own.
# A class with no instances has this share of `UNKNOWN`, and it halves with every so many.
UNFAMILIAR, FAMILIAR = 0.1, 8
REGULARITY = 0.3  # The inverse of the classifier's penalty.


def fit_probes(
    examples: Sequence[LabelledPhoto], random: Generator
) -> tuple[Probes, tuple[str, ...], Floats]:
    """The probes, and the ``classes`` and ``naming`` that an `AppearanceModel` keeps with them."""
    named: list[tuple[str, Floats]] = []
    within, between = [], []
    for example in examples:
        features = example.features()
        means = example.instance_means(features)
        named += _named_features(example, features, means, random)
        shares, labelled = example.shares(), example.labelled
        owners = np.where(shares.max(axis=1) > PURE, shares.argmax(axis=1), 0)
        of_things = np.flatnonzero(owners * ~labelled.structure[owners])
        taken = random.permutation(of_things)[:MOST_PARTS]
        within.append(features[taken] - means[owners[taken]])
        a, b = owners[labelled.parts.contacts.T]
        touching = np.unique(np.sort(np.column_stack([a, b]))[(a != b) & (a * b > 0)], axis=0)
        between.append(means[touching[:, 0]] - means[touching[:, 1]])

    counts = Counter(name for name, _ in named)
    names = [name if _has_own_output(name, counts[name]) else UNKNOWN for name, _ in named]
    if len(set(names)) < 3:
        raise InputError("appearance needs frames with at least three classes in NAME.json files")
    features = np.array([row for _, row in named], np.float32)
    classifier, classes = _classifier(features, names)
    probes = Probes(
        embedding=_discriminant(features.mean(axis=0), np.vstack(within), np.vstack(between)),
        classifier=classifier,
        kinds=np.zeros((len(classes), KINDS), np.float32),
        structure=np.array([is_structure(name) for name in classes], np.float32),
    )
    # The kinds are the principal axes of the roots of the class probabilities.
    roots = unit_rows(np.exp(probes.logits(features) / 2))
    axes = np.linalg.eigh(roots.T @ roots)[1][:, ::-1][:, :KINDS]
    probes.kinds[:, : axes.shape[1]] = axes
    return probes, (*BUILTIN_CLASSES, UNKNOWN), _naming(classes, counts)


def _named_features(
    example: LabelledPhoto, features: Floats, means: Floats, random: Generator
) -> Iterator[tuple[str, Floats]]:
    """Each large instance twice with its class: as a whole, and as one random part of it."""
    weights = example.weights().astype(float)
    for id_, name in example.classes.items():
        if example.labelled.true_sizes[id_] >= FEWEST_PIXELS and weights[:, id_].any():
            part = random.choice(len(weights), p=weights[:, id_] / weights[:, id_].sum())
            for row in (means[id_], features[part]):
                yield builtin_class(name) or name, row


def _has_own_output(name: str, rows: int) -> bool:
    return bool(rows >= 2 * FEWEST_INSTANCES or builtin_class(name) or is_structure(name))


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


def _discriminant(mean: Floats, within: Floats, between: Floats) -> Floats:
    """Fisher's discriminant, for the things that meet in a frame."""
    inner, outer = (it.T.astype(float) @ it / len(it) for it in (within, between))
    inner += SHRINKAGE * np.trace(inner) / len(inner) * np.eye(len(inner))
    directions = linalg.eigh(outer, inner)[1][:, ::-1][:, :EMBEDDING] / np.sqrt(EMBEDDING)
    return np.vstack([directions, -mean @ directions]).astype(np.float32)
