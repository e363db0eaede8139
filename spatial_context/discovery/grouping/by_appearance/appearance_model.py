"""The two scorers again, now also seeing embeddings and detections.

Each takes the geometric scorer's inputs and its answer, and gives a better answer.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from spatial_context.common.networks import softmax
from spatial_context.discovery.grouping.agglomeration import Merges, MergeTree
from spatial_context.discovery.grouping.by_appearance.detection_features import (
    DETECTION_GROUP,
    DETECTION_PAIR,
    DetectionFeatures,
)
from spatial_context.discovery.grouping.by_appearance.embedding_features import (
    EMBEDDING_GROUP,
    EMBEDDING_PAIR,
    EMBEDDING_WHOLE,
    EmbeddingFeatures,
    Probes,
)
from spatial_context.discovery.grouping.by_appearance.group_tables import GroupTables
from spatial_context.discovery.grouping.model import (
    GroupingModel,
    MergeScorer,
    ScorerInputs,
    read_fitted,
)
from spatial_context.geometry import UNKNOWN, Embedding, Floats, Ints, Parts

SHIPPED_APPEARANCE = Path(__file__).with_name("appearance.npz")
_LISTED, _DIGITS = 8, 3  # Of the class scores that are passed on for each object.


@dataclass(frozen=True, eq=False, kw_only=True)
class AppearanceModel(GroupingModel):
    """Its networks read `AppearanceInputs`.

    Attributes:
        image_model: The signature of the model whose features ``probes`` read.
        classes: The names that it can give, with `UNKNOWN` last.
        naming: (C, len(classes)) how each output of the probes' classifier is shared among them.
    """

    probes: Probes
    image_model: str
    classes: tuple[str, ...]
    naming: Floats

    def reads(self, embedding: Embedding | None) -> bool:
        if embedding is None or embedding.model != self.image_model:
            return False
        return bool(embedding.features.shape[1] == len(self.probes.embedding) - 1)

    def class_scores(self, means: Floats) -> list[dict[str, float]]:
        """The likeliest classes and `UNKNOWN`, for each row of mean features."""
        shares = (softmax(self.probes.logits(means)) @ self.naming).astype(float)
        listed, shares = np.argsort(-shares[:, :-1], axis=1)[:, :_LISTED], shares.round(_DIGITS)
        return [
            {self.classes[it]: row[it] for it in columns if row[it]}
            | {UNKNOWN: max(row[-1], 0.1**_DIGITS)}
            for row, columns in zip(shares.tolist(), listed.tolist(), strict=True)
        ]

    def arrays(self) -> dict:
        own = {"image_model": self.image_model, "classes": self.classes, "naming": self.naming}
        return super().arrays() | vars(self.probes) | own

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats]) -> "AppearanceModel":
        return cls(
            **vars(GroupingModel.from_arrays(arrays)),
            probes=Probes(*(arrays[it.name] for it in fields(Probes))),
            image_model=str(arrays["image_model"]),
            classes=tuple(arrays["classes"].tolist()),
            naming=arrays["naming"],
        )


def load_appearance_model(path: str, *, any_release: bool = False) -> AppearanceModel:
    """The one in a file that ``train --appearance`` wrote, or the shipped one."""
    return read_fitted(
        AppearanceModel, path or SHIPPED_APPEARANCE, "train --appearance", any_release
    )


class AppearanceInputs(ScorerInputs):
    """The features of what a scan lacks are all 0. Without ``probes``, it lacks its embedding."""

    def __init__(self, parts: Parts, geometric: GroupingModel, probes: Probes | None) -> None:
        self._geometric, self._by_geometry = geometric, MergeScorer(geometric.merges, len(parts))
        self._tables = GroupTables(parts)
        self._embeddings = self._detections = None
        if parts.embedding and probes:
            features = parts.embedding.features
            self._embeddings = EmbeddingFeatures(parts, features, probes, self._tables)
        if parts.overlaps:
            self._detections = DetectionFeatures(parts.overlaps, self._tables)
        self._groups = np.zeros((2 * len(parts), EMBEDDING_GROUP + DETECTION_GROUP), np.float32)

    def of_merges(self, merges: Merges) -> Merges:
        """It must see every round in turn. The last of the relations is the geometric logit."""
        new = self._tables.update(merges.parents)
        if self._embeddings:
            self._groups[new, :EMBEDDING_GROUP] = self._embeddings.of_groups(new)
        if self._detections:
            self._groups[new, EMBEDDING_GROUP:] = self._detections.of_groups(new)
        chances = self._by_geometry(merges)
        logits = np.log((chances + 1e-4) / (1 + 1e-4 - chances))
        return merges._replace(
            groups=np.hstack([merges.groups, self._groups[: new.stop]]),
            relations=np.column_stack([merges.relations, self._of_pairs(merges.ends), logits]),
        )

    def of_wholes(self, tree: MergeTree, groups: Ints) -> Floats:
        geometric, partners = super().of_wholes(tree, groups), tree.partners[groups]
        likeness = np.zeros((len(groups), EMBEDDING_WHOLE), np.float32)
        if self._embeddings:
            likeness = self._embeddings.of_wholes(tree.parents, groups)
        relations = self._of_pairs(np.column_stack([groups, partners]))
        added = self._groups[groups], self._groups[partners], likeness, relations
        return np.hstack([geometric, self._geometric.wholes(geometric), *added]).astype(np.float32)

    def _of_pairs(self, ends: Ints) -> Floats:
        relations = np.zeros((len(ends), EMBEDDING_PAIR + DETECTION_PAIR), np.float32)
        if self._embeddings:
            relations[:, :EMBEDDING_PAIR] = self._embeddings.of_pairs(ends)
        if self._detections:
            relations[:, EMBEDDING_PAIR:] = self._detections.of_pairs(ends)
        return relations
