"""The two scorers again, now also seeing how groups look and what a detector has marked.

Each takes the geometric scorer's inputs and its answer, and gives a better answer.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from spatial_context.discovery.grouping.agglomeration import MergeTree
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
from spatial_context.discovery.grouping.by_appearance.members import Members, membership_of
from spatial_context.discovery.grouping.model import (
    GroupingModel,
    Scoring,
    merge_scorer,
    read_fitted,
)
from spatial_context.geometry import UNKNOWN, Embedding, Floats, Ints, Parts
from spatial_context.networks import sigmoid, softmax

SHIPPED_APPEARANCE = Path(__file__).with_name("appearance.npz")
OTHER_MODEL = (
    "Another image model: grouping and built-in names were not fitted to it, so they are from"
    " geometry. `spatial-context train --appearance` fits them."
)
_LISTED, _DIGITS = 8, 3  # Of the class scores that are passed on for each object.


@dataclass(frozen=True, eq=False, kw_only=True)
class AppearanceModel(GroupingModel):
    """Its scorers read `AppearanceScoring`.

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
        width = len(self.probes.embedding) - 1
        return bool(
            embedding
            and (embedding.model, embedding.features.shape[1]) == (self.image_model, width)
        )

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


class AppearanceScoring(Scoring):
    """What a scan lacks, looks or marks, is all 0. Without ``probes``, its looks are left out."""

    def __init__(self, parts: Parts, geometric: GroupingModel, probes: Probes | None) -> None:
        self._geometric, self._count = geometric, len(parts)
        self._by_geometry = merge_scorer(geometric.merges, 2 * len(parts))
        self._members = members = Members(parts)
        embedding = parts.embedding
        self._looks = (
            embedding and probes and EmbeddingFeatures(parts, embedding.features, probes, members)
        )
        self._marks = parts.overlaps and DetectionFeatures(parts.overlaps, members)
        self._groups = np.zeros((2 * len(parts), EMBEDDING_GROUP + DETECTION_GROUP), np.float32)

    def follow(self, parents: Ints) -> None:
        new = self._members.follow(parents)
        if self._looks:
            self._groups[new, :EMBEDDING_GROUP] = self._looks.of_groups(new)
        if self._marks:
            self._groups[new, EMBEDDING_GROUP:] = self._marks.of_groups(new)

    def groups(self, geometric: Floats) -> Floats:
        return np.hstack([geometric, self._groups[: len(geometric)]])

    def pairs(self, groups: Floats, ends: Ints, relations: Floats) -> Floats:
        chances = self._by_geometry(groups, ends, relations)
        logits = np.log((chances + 1e-4) / (1 + 1e-4 - chances))
        return np.column_stack([relations, self._related(ends), logits])

    def first_guess(self, relations: Floats) -> Floats:
        return sigmoid(relations[:, -1])

    def wholes(self, tree: MergeTree, groups: Ints) -> Floats:
        geometric, partners = super().wholes(tree, groups), tree.partners[groups]
        alike = np.zeros((len(groups), EMBEDDING_WHOLE), np.float32)
        if self._looks:
            alike = self._looks.of_wholes(groups, membership_of(tree.parents, self._count)[groups])
        own, related = self._groups, self._related(np.column_stack([groups, partners]))
        columns = geometric, self._geometric.wholes(geometric), own[groups], own[partners]
        return np.hstack([*columns, alike, related]).astype(np.float32)

    def _related(self, ends: Ints) -> Floats:
        related = np.zeros((len(ends), EMBEDDING_PAIR + DETECTION_PAIR), np.float32)
        if self._looks:
            related[:, :EMBEDDING_PAIR] = self._looks.of_pairs(ends)
        if self._marks:
            related[:, EMBEDDING_PAIR:] = self._marks.of_pairs(ends)
        return related
