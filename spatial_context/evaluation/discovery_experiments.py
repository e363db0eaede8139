"""The experiments of Shin, Triebel and Siegwart (§5, Fig. 8 and 9), and ours beside them."""

from collections.abc import Iterator, Sequence

from spatial_context.evaluation.category_trials import Trial
from spatial_context.geometry import Ints

Table = tuple[str, Sequence[str], Sequence[Sequence[object]]]

SCORES = ("Precision", "Recall", "V-measure", "Categories")
_NODE_WEIGHTS = (20.0, 50.0, 200.0, 500.0, 2000.0)
_EDGE_WEIGHTS = (0.0, 10.0, 40.0, 200.0, 1000.0)
_OBJECT_DISTANCES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)
_CATEGORY_DISTANCES = (0.7, 0.85, 1.0, 1.2, 1.4)


def experiments(ours: Trial, published: Trial) -> Iterator[Table]:
    """Title, header and rows of each table, from the objects that each method has found."""
    yield "Methods", ("Method", *SCORES), list(methods(ours, published))
    yield (
        "Published method: V-measure by node weight (rows) and edge weight",
        ("Node weight", *(f"{edge:g}" for edge in _EDGE_WEIGHTS)),
        [(f"{node:g}", *_by_edge_weight(published, node)) for node in _NODE_WEIGHTS],
    )
    yield (
        "Published method, by distance threshold",
        ("object_distance", *SCORES),
        [
            (f"{limit:g}", *scores(published, published.published(object_distance=limit)))
            for limit in _OBJECT_DISTANCES
        ],
    )
    yield (
        "Online, by distance threshold",
        ("category_distance", *SCORES),
        [
            (f"{limit:g}", *scores(ours, ours.online(category_distance=limit)))
            for limit in _CATEGORY_DISTANCES
        ],
    )


def methods(ours: Trial, published: Trial) -> Iterator[Sequence[object]]:
    yield "Online (the default)", *scores(ours, ours.online())
    yield "Online, without smoothing", *scores(ours, ours.online(edge_weight=0.0))
    yield "Our clustering, in one batch", *scores(ours, ours.batch())
    yield "Plain affinity propagation on our descriptors", *scores(ours, ours.plain())
    for name, trial in (("Published categories on our objects", ours), ("Published", published)):
        yield name, *scores(trial, trial.published())
        yield f"{name}, without smoothing", *scores(trial, trial.published(smoothed=False))


def scores(trial: Trial, categories: Ints) -> tuple[float, float, float, int]:
    """The columns of `SCORES`. Categories are counted among the real objects."""
    tally = trial.tally(categories)
    used = {category for _, category in trial.found(categories) if category}
    return tally.precision, tally.recall, trial.v_measure(categories), len(used)


def _by_edge_weight(trial: Trial, node: float) -> Iterator[float]:
    for edge in _EDGE_WEIGHTS:
        yield trial.v_measure(trial.published(node_weight=node, edge_weight=edge))
