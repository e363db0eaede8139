"""The steps of grouping, in order."""

from dataclasses import dataclass

import numpy as np

from spatial_context.discovery.grouping.agglomeration import MergeTree, agglomerate
from spatial_context.discovery.grouping.by_appearance.appearance_model import (
    OTHER_MODEL,
    AppearanceScoring,
    load_appearance_model,
)
from spatial_context.discovery.grouping.model import (
    OVERLAPS,
    GroupingModel,
    Scoring,
    load_model,
    merge_scorer,
)
from spatial_context.discovery.grouping.placement import place_objects
from spatial_context.discovery.grouping.presets import emptiness_notes
from spatial_context.discovery.grouping.selection import best_cut, candidates
from spatial_context.geometry import Floats, Ints, Parts, SceneObject, Support
from spatial_context.networks import sigmoid
from spatial_context.parameters import Parameters, parameter


@dataclass(frozen=True, kw_only=True)
class GroupingParameters(Parameters):
    model: str = parameter(
        "", "A file that `spatial-context train` wrote. Empty: the shipped model.", live=False
    )
    appearance_model: str = parameter(
        "", "Likewise from `train --appearance`, for scans with looks or detections.", live=False
    )
    granularity: float = parameter(
        0.0, "Above 0, more things are split; below, more are merged.", bounds=(-3.0, 3.0)
    )
    min_objectness: float = parameter(
        0.3, "The least probability that an object is one whole thing.", bounds=(0.0, 1.0)
    )


@dataclass(frozen=True, eq=False)
class Grouping:
    """K objects, with ids from 1 to K.

    Attributes:
        object_of_part: (P,) int32 id, or 0 for none.
        supports: The scan's, with the object that each is the top of.
        features: (K, GROUP_FEATURES) what the scorers saw of each. (K, 0) by another method.
    """

    object_of_part: Ints
    objects: tuple[SceneObject, ...]
    supports: tuple[Support, ...]
    features: Floats


def group_parts(parts: Parts, parameters: GroupingParameters) -> Grouping:
    """Merge parts into a tree, cut it where its groups are whole things, and place those."""
    model = load_model(parameters.model)
    if not len(parts):
        return boxed(parts, np.zeros(0, np.int32))
    scoring = Scoring()
    if parts.embedding or parts.overlaps:
        seeing = load_appearance_model(parameters.appearance_model)
        probes = seeing.probes if seeing.reads(parts.embedding) else None
        if probes or parts.overlaps:
            model, scoring = seeing, AppearanceScoring(parts, model, probes)
    tree, chances = scored_tree(parts, model, scoring)
    cut = best_cut(tree, chances, parameters.min_objectness, parameters.granularity)
    groups = (cut == np.arange(len(cut))).nonzero()[0]
    placed = place_objects(parts, groups.searchsorted(cut[: len(parts)], side="right"))
    return Grouping(*placed[:3], tree.features[groups[placed.numbers - 1]])


def grouping_notes(
    parts: Parts, grouping: Grouping, parameters: GroupingParameters
) -> tuple[str, ...]:
    """What the user should know of a grouping, in sentences like those of `Parts.notes`."""
    notes = () if grouping.objects else emptiness_notes(parts)
    embedding = parts.embedding
    if embedding and not load_appearance_model(parameters.appearance_model).reads(embedding):
        return (*notes, OTHER_MODEL)
    return notes


def scored_tree(parts: Parts, model: GroupingModel, scoring: Scoring) -> tuple[MergeTree, Floats]:
    """The tree, and each group's (N, len(OVERLAPS)) chances of being a thing."""
    network = merge_scorer(model.merges, 2 * len(parts))

    def score(groups: Floats, ends: Ints, relations: Floats) -> Floats:
        return network(scoring.groups(groups), ends, scoring.pairs(groups, ends, relations))

    tree = agglomerate(parts, score, scoring.follow)
    chances, groups = np.zeros((len(tree.parents), len(OVERLAPS)), np.float32), candidates(tree)
    chances[groups] = sigmoid(model.wholes(scoring.wholes(tree, groups)))
    return tree, chances


def boxed(parts: Parts, object_of_part: Ints) -> Grouping:
    """Boxes for parts that were grouped some other way. Ids keep their order; 0 is for none."""
    numbers = np.unique(np.append(0, object_of_part), return_inverse=True)[1][1:]
    placed = place_objects(parts, numbers)
    return Grouping(*placed[:3], np.empty((len(placed.objects), 0), np.float32))
