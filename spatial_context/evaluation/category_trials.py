"""How well categories and lasting ids agree with the truth."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.metrics import v_measure_score

from spatial_context.discovery import Discovery, DiscoveryParameters, Grouping, group_parts
from spatial_context.discovery.categories.class_graph import distances
from spatial_context.discovery.categories.clustering import cluster_examples
from spatial_context.discovery.description.observations import describe
from spatial_context.discovery.published.affinity import cluster
from spatial_context.discovery.published.global_classes import (
    ClassGraph,
    DiscoveredObject,
    discovered_objects,
)
from spatial_context.discovery.tracking.tracker import Tracker
from spatial_context.evaluation.matching import match_image_boxes, match_points
from spatial_context.evaluation.objects import Tally
from spatial_context.geometry import Floats, Ints, LabelledScan, Parts, SceneObject
from spatial_context.geometry.truth import BoxedScan
from spatial_context.segmentation import segment
from spatial_context.settings import Settings


@dataclass(frozen=True)
class RealObject:
    """``instance`` tells it from the others of its class, in all scans."""

    category: str
    instance: Hashable


@dataclass(frozen=True, eq=False)
class MatchedFrame:
    """The objects found in one scan.

    Attributes:
        truth: The real object of each index into ``grouping.objects`` that has one.
        excused: Indices that match an object which need not be found.
        labelled: How many real objects there are to find.
    """

    parts: Parts
    grouping: Grouping
    truth: dict[int, RealObject]
    excused: frozenset[int]
    labelled: int

    @classmethod
    def matched(
        cls, parts: Parts, grouping: Grouping, point_ids: Ints, scan: LabelledScan | BoxedScan
    ) -> "MatchedFrame":
        if isinstance(scan, BoxedScan):
            pairs = zip(match_image_boxes(point_ids, scan.boxes), scan.boxes, strict=True)
            truth = {id_ - 1: RealObject(box.category, box.instance) for id_, box in pairs if id_}
            return cls(parts, grouping, truth, frozenset(), len(scan.boxes))
        place = scan.scene.group if scan.scene else scan.name
        sought = {
            instance: RealObject(name, (place, instance))
            for instance, name in scan.classes.items()
            if instance not in scan.optional
        }
        matches = match_points(point_ids, scan)
        truth = {id_ - 1: sought[true] for id_, true in matches.items() if true in sought}
        excused = frozenset(id_ - 1 for id_, true in matches.items() if true not in sought)
        return cls(parts, grouping, truth, excused, len(sought))


@dataclass(frozen=True, eq=False)
class Trial:
    """Frames to categorise. Each method gives a category for each of their objects, 0 for none.

    With ``tracked`` false, no object is followed from one frame to the next.
    """

    frames: Sequence[MatchedFrame]
    parameters: DiscoveryParameters
    tracked: bool = True

    @classmethod
    def of_methods(
        cls,
        scans: Iterable[LabelledScan | BoxedScan],
        settings: Settings,
        methods: Sequence[str] = ("online", "published"),
    ) -> list["Trial"]:
        """A trial on the objects that each method finds, from one segmentation."""
        variants = [replace(settings.discovery, method=method) for method in methods]
        frames: list[list[MatchedFrame]] = [[] for _ in variants]
        for scan in scans:
            segmentation = segment(scan.cloud, settings.segmentation)
            for own, parameters in zip(frames, variants, strict=True):
                grouping = group_parts(segmentation.parts, parameters)
                point_ids = segmentation.spread(grouping.object_of_part)
                own.append(MatchedFrame.matched(segmentation.parts, grouping, point_ids, scan))
        return [cls(own, parameters) for own, parameters in zip(frames, variants, strict=True)]

    def shuffled(self, seed: int) -> "Trial":
        """In random order and untracked, since layouts would link even shuffled frames."""
        order = np.random.default_rng(seed).permutation(len(self.frames))
        return Trial([self.frames[index] for index in order], self.parameters, tracked=False)

    def observed(self, **changes: Any) -> list[list[SceneObject]]:
        """Each frame's objects as the online method gives them, with their final categories."""
        discovery = Discovery(None, replace(self.parameters, method="online", **changes))
        scenes = []
        for frame in self.frames:
            if not self.tracked:
                discovery.reset()
            scenes.append(discovery.observe(frame.parts, frame.grouping))
        return [
            [
                replace(one, category=discovery.category_of(one.id or 0, one.category))
                for one in scene.objects
            ]
            for scene in scenes
        ]

    def online(self, **changes: Any) -> Ints:
        observed = self.observed(**changes)
        return np.array([one.category or 0 for objects in observed for one in objects], np.int64)

    def batch(self) -> Ints:
        """Our own clustering, of all tracks at once when the last frame has been seen."""
        tracker, parameters, ids = Tracker(), self.parameters, []
        latest: dict[int, Floats] = {}
        for frame in self.frames:
            if not self.tracked:
                tracker.reset()
            seen = describe(frame.parts, frame.grouping, parameters.furniture_metric)
            for track in tracker.follow(seen, frame.parts.anchored, parameters.track_patience):
                ids.append(track["id"])
                latest[track["id"]] = track
        if not ids:
            return np.zeros(0, np.int64)
        tracks, unknown = np.array([*latest.values()]), np.zeros(len(latest), np.int64)
        weights = tracks["weight"].clip(max=1)
        clusters = cluster_examples(tracks["shape"], weights, unknown, parameters)
        return clusters[np.array(ids) - 1] + 1  # Ids count from 1, in the order of `latest`.

    def plain(self) -> Ints:
        """Affinity propagation on our descriptors of all objects in all frames."""
        metric = self.parameters.furniture_metric
        shapes = [describe(frame.parts, frame.grouping, metric).shapes for frame in self.frames]
        return cluster(np.concatenate(shapes).astype(np.float64), distances) + 1

    def published(self, *, smoothed: bool = True, **changes: Any) -> Ints:
        objects, graph = self._class_graph
        if graph is None:
            return np.zeros(0, np.int64)
        if not smoothed:
            return graph.clusters[graph.node_of_object] + 1
        parameters = replace(self.parameters, **changes)
        return graph.smoothed(parameters).classify(objects, parameters)

    def v_measure(self, categories: Ints) -> float:
        """Over the real objects that were found. One without a category is its own cluster."""
        found = self.found(categories)
        clusters = [category or -1 - index for index, (_, category) in enumerate(found)]
        return v_measure_score([real.category for real, _ in found], clusters) if found else 0.0

    def tally(self, categories: Ints) -> Tally:
        """As in the paper, an object counts as discovered if it has a category, right or not."""
        excused = [
            index in frame.excused
            for frame in self.frames
            for index in range(len(frame.grouping.objects))
        ]
        return Tally(
            matched=sum(category > 0 for _, category in self.found(categories)),
            predicted=int(np.count_nonzero(categories[~np.array(excused, bool)])),
            true=sum(frame.labelled for frame in self.frames),
        )

    def found(self, categories: Ints) -> list[tuple[RealObject, int]]:
        """Each real object in each frame where it was found, with its category."""
        starts = np.cumsum([0, *(len(frame.grouping.objects) for frame in self.frames)])
        return [
            (real, int(categories[start + index]))
            for frame, start in zip(self.frames, starts, strict=False)
            for index, real in frame.truth.items()
        ]

    def identity(self) -> float:
        """Of the real objects found in two frames in a row, the share that kept their id."""
        ids = [
            {real: objects[index].id for index, real in frame.truth.items()}
            for frame, objects in zip(self.frames, self.observed(), strict=True)
        ]
        kept = [old[real] == new[real] for old, new in pairwise(ids) for real in old.keys() & new]
        return sum(kept) / len(kept) if kept else float("nan")

    @cached_property
    def _class_graph(self) -> tuple[list[DiscoveredObject], ClassGraph | None]:
        objects = []
        for number, frame in enumerate(self.frames):
            objects += discovered_objects(frame.parts, frame.grouping, number)
        return objects, ClassGraph(objects) if objects else None
