"""The steps of grouping, in order."""

from dataclasses import dataclass

import numpy as np

from spatial_context.common.declarations import Parameters, parameter
from spatial_context.common.networks import sigmoid
from spatial_context.discovery.grouping.agglomeration import agglomerate
from spatial_context.discovery.grouping.by_appearance.appearance_model import (
    AppearanceInputs,
    load_appearance_model,
)
from spatial_context.discovery.grouping.model import (
    GroupingModel,
    MergeScorer,
    ScorerInputs,
    load_model,
)
from spatial_context.discovery.grouping.placement import Grouping, place_objects
from spatial_context.discovery.grouping.presets import why_empty
from spatial_context.discovery.grouping.selection import best_cut, candidates
from spatial_context.geometry import Parts

OTHER_MODEL = (
    "Another image model: grouping and built-in names were not fitted to it, so they are from"
    " geometry. `spatial-context train --appearance` fits them."
)


@dataclass(frozen=True, kw_only=True)
class GroupingParameters(Parameters):
    model: str = parameter(
        "", "A file that `spatial-context train` wrote. Empty: the shipped model.", live=False
    )
    appearance_model: str = parameter(
        "", "Likewise from `train --appearance`, for embeddings and detections.", live=False
    )
    granularity: float = parameter(
        0.0, "Above 0, more things are split; below, more are merged.", bounds=(-3.0, 3.0)
    )
    min_objectness: float = parameter(
        0.3, "The least probability that an object is one whole thing.", bounds=(0.0, 1.0)
    )


def group_by_scorers(parts: Parts, parameters: GroupingParameters) -> Grouping:
    """Merge parts into a tree, cut it where its groups are whole things, and place those."""
    if not len(parts):
        return place_objects(parts, np.zeros(0, np.int32))
    model, inputs = _model_for(parts, parameters)
    score = MergeScorer(model.merges, len(parts))
    tree = agglomerate(parts, lambda merges: score(inputs.of_merges(merges)))
    groups = candidates(tree)
    objectness = sigmoid(model.wholes(inputs.of_wholes(tree, groups)))
    cut = best_cut(tree, groups, objectness, parameters.min_objectness, parameters.granularity)
    return place_objects(parts, cut[: len(parts)] + 1, tree.features)


def grouping_notes(
    parts: Parts, grouping: Grouping, parameters: GroupingParameters
) -> tuple[str, ...]:
    """What the user should know of a grouping, in sentences like those of `Parts.notes`."""
    notes = (why_empty(parts),) if len(parts) and not grouping.objects else ()
    embedding = parts.embedding
    if embedding and not load_appearance_model(parameters.appearance_model).reads(embedding):
        return (*notes, OTHER_MODEL)
    return notes


def _model_for(parts: Parts, parameters: GroupingParameters) -> tuple[GroupingModel, ScorerInputs]:
    """The appearance model if the parts have anything that it can read, or else the geometric."""
    geometric = load_model(parameters.model)
    if parts.embedding or parts.overlaps:
        model = load_appearance_model(parameters.appearance_model)
        probes = model.probes if model.reads(parts.embedding) else None
        if probes or parts.overlaps:
            return model, AppearanceInputs(parts, geometric, probes)
    return geometric, ScorerInputs()
