"""Refits the weights in `spatial_context.context.models.combined` to KTH, and prints them.

They are fitted across the situations that they must serve: known desks, noise, unseen desks,
a small bank, and built-in knowledge. No weight belongs to a class.
"""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from benchmarks.labels import kth, twelve
from benchmarks.tables import argument_parser, print_table
from spatial_context.context import Labeller
from spatial_context.context.evidence import question_about
from spatial_context.context.models.builtin import generate
from spatial_context.context.models.combined import NOVELTY_WEIGHTS, TERMS, WEIGHTS, CombinedModel
from spatial_context.context.surfaces import surfaces_of
from spatial_context.evaluation import labels_protocol as protocol
from spatial_context.evaluation.labels import Trial, taught
from spatial_context.evaluation.labels_protocol import PAPER_CLASSES, keeping
from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.training.desk_knowledge import fit_table

SMALL_BANK = 40


def terms_and_truth(trials: Iterable[Trial]) -> tuple[Floats, Ints]:
    """(N, 12, T) terms, and (N,) true classes: -1 for any outside the twelve."""
    terms, truth = [], []
    for labeller, test in trials:
        model = CombinedModel(labeller.examples())
        index = {name: place for place, name in enumerate(model.classes)}
        for scene in test if len(index) == len(PAPER_CLASSES) else ():
            for surface in surfaces_of(scene):
                objects = [scene.objects[member] for member in surface.members]
                asked = question_about(objects, surface.layout(), model.classes, measured=False)
                terms.append(model.assess(asked).terms.transpose(1, 2, 0))
                truth += [index.get(found.label, -1) for found in objects]
    return np.concatenate(terms), np.array(truth)


def class_weights(terms: Floats, truth: Ints) -> Floats:
    """Maximum likelihood, with every class counting the same."""
    share = 1 / np.bincount(truth)[truth] / len(PAPER_CLASSES)
    rows = np.arange(len(truth))

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(terms @ weights, axis=1)
        expected = np.einsum("nk,nkt->nt", np.exp(logs), terms)
        return -share @ logs[rows, truth], share @ (expected - terms[rows, truth])

    return minimize(loss, WEIGHTS, jac=True).x


def novelty_weights(terms: Floats, truth: Ints) -> Floats:
    expected = np.einsum("nk,nkt->nt", softmax(terms @ WEIGHTS, axis=1), terms)
    return LogisticRegression(max_iter=1000).fit(expected, truth < 0).coef_[0]


def main() -> None:
    scenes, random = kth(argument_parser(__doc__).parse_args().data), np.random.default_rng(1)
    by_chance, by_desk = protocol.random_folds(scenes, random), protocol.desk_folds(scenes, random)
    known, unseen = twelve(by_chance), twelve(by_desk)
    noisy = [(a, [protocol.with_noise(scene, random) for scene in b]) for a, b in known]
    small = [(a[:: len(a) // SMALL_BANK], b) for a, b in unseen]
    builtin = [(Labeller.of_examples(generate(fit_table(a, PAPER_CLASSES))), b) for a, b in unseen]
    situations = [*taught(known + noisy + unseen + unseen + small), *builtin]
    cluttered = taught((keeping(a, PAPER_CLASSES), b) for a, b in by_chance + by_desk)
    columns = (
        TERMS,
        WEIGHTS,
        class_weights(*terms_and_truth(situations)),
        NOVELTY_WEIGHTS,
        novelty_weights(*terms_and_truth(cluttered)),
    )
    header = ("Term", "Weight", "Refitted", "Novelty weight", "Refitted")
    print_table("Weights of the default model", header, zip(*columns, strict=True))


if __name__ == "__main__":
    main()
