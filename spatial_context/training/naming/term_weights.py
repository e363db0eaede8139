"""Fitting the weights of the taught model's terms. No weight belongs to a class.

They are fitted across the situations that they must serve: known desks, noise, unseen desks,
a small bank, and a bank of rooms. Run as a module, it takes a scene file of each.
"""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from spatial_context.context.knowledge import ROUNDS
from spatial_context.context.layout.surfaces import arrangement_of
from spatial_context.context.taught.taught_model import WEIGHTS
from spatial_context.evaluation.naming import protocol
from spatial_context.evaluation.naming.trials import Trial, taught
from spatial_context.formats.scene_files import read_scenes
from spatial_context.geometry import Floats, Scene

_SMALL_BANK = 40
# A box is judged among this many classes: the true one, and its strongest rivals.
_RIVALS = 12


def fit_term_weights(desks: Sequence[Scene], rooms: Sequence[Scene]) -> dict[str, float]:
    """Maximum likelihood. On desks every class counts the same; in rooms, every box."""
    random, desks = np.random.default_rng(1), protocol.keeping(desks, protocol.PAPER_CLASSES)
    known, unseen = protocol.random_folds(desks, random), protocol.desk_folds(desks, random)
    noisy = [(a, [protocol.with_noise(scene, random) for scene in b]) for a, b in known]
    small = [(a[:: len(a) // _SMALL_BANK], b) for a, b in unseen]
    on_desks, labels = _terms(taught(known + noisy + unseen + unseen + small))
    in_rooms, _ = _terms(taught(protocol.desk_folds(rooms, random)[:1]))
    classes = np.unique(labels, return_inverse=True)[1]
    even = 1 / np.bincount(classes)[classes] / (classes.max() + 1)
    terms = np.concatenate([on_desks, in_rooms])
    share = np.append(even, np.full(len(in_rooms), 0.2 / len(in_rooms)))

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(terms[..., :-1] @ weights + terms[..., -1], axis=1)
        expected = np.einsum("nk,nkt->nt", np.exp(logs), terms[..., :-1])
        return -share @ logs[:, 0], share @ (expected - terms[:, 0, :-1])

    fitted = minimize(loss, [*WEIGHTS.values()], jac=True).x
    return dict(zip(WEIGHTS, fitted.round(2).tolist(), strict=True))


def _terms(trials: Iterable[Trial]) -> tuple[Floats, list[str]]:
    """(N, _RIVALS, T + 1) terms, the true class first; the last rules out the padding."""
    tables, labels = [], []
    for labeller, test in trials:
        knowledge = labeller.knowledge()
        model = knowledge.taught
        assert model is not None
        for scene in test:
            boxes = arrangement_of(scene)
            objects = [scene.objects[index] for index in boxes.object_index]
            found = model.assess(boxes, knowledge.evidence(objects), None, ROUNDS["joint"])
            terms = np.dstack(np.broadcast_arrays(*(found.terms[name] for name in WEIGHTS)))
            names = np.array(model.examples.classes)[found.classes]
            for row, label in enumerate(str(each.label) for each in objects):
                if label in names:
                    order = np.argsort(-found.shares[row] - 2 * (names == label))[:_RIVALS]
                    table = np.zeros((_RIVALS, len(WEIGHTS) + 1))
                    table[: len(order), :-1], table[len(order) :, -1] = terms[row, order], -1e3
                    tables.append(table)
                    labels.append(label)
    return np.array(tables), labels


if __name__ == "__main__":
    print(fit_term_weights(*(read_scenes(Path(word)) for word in sys.argv[1:])))
