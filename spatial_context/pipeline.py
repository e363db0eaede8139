"""The three stages in order: from a cloud to labelled objects."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from spatial_context.appearance import WordScorer, add_appearance, image_model, photo_notes
from spatial_context.context import Bank, Labeller
from spatial_context.discovery import Discovery, Grouping, group_parts
from spatial_context.discovery.grouping import grouping_notes
from spatial_context.geometry import Cloud, Ints, Parts, Scene
from spatial_context.kernels import kernel, warm_clock
from spatial_context.mapping import ObjectMap
from spatial_context.segmentation import segment
from spatial_context.settings import Settings
from spatial_context.streams.shared_up import SharedUp
from spatial_context.streams.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Detection:
    """The boxes of one cloud, before anything is remembered or named."""

    parts: Parts
    grouping: Grouping
    point_ids: Ints
    milliseconds: float


@dataclass(frozen=True, eq=False)
class Scan:
    """All that was made of one cloud.

    Attributes:
        point_ids: The object id of every input point, in the cloud's shape; 0 for none.
        ms_objects: Wall time to boxes and per-point ids.
        ms_total: Wall time through categories and labels. Neither counts loading a kernel.
    """

    scene: Scene
    parts: Parts
    point_ids: Ints
    ms_objects: float
    ms_total: float


def detect(cloud: Cloud, settings: Settings) -> Detection:
    """The work that depends on no other scan, and so can run in any process."""
    model = image_model(settings.image_model) if settings.appearance else None
    start = warm_clock()
    segmentation = segment(cloud, settings.segmentation)
    parts = add_appearance(segmentation.parts, cloud, segmentation.sources, model)
    grouping = group_parts(parts, settings.discovery)
    point_ids = segmentation.spread(grouping.object_of_part)
    notes = parts.notes + grouping_notes(parts, grouping, settings.discovery)
    notes += photo_notes(parts) if settings.needs_photos else ()
    parts = replace(parts, frame=cloud.frame, notes=notes)
    return Detection(parts, grouping, point_ids, _milliseconds_since(start))


class Pipeline:
    """Finds, categorises and names the objects in a stream of clouds from one sensor.

    Args:
        bank: What to name objects from. None means the built-in knowledge alone.
        memory: A file that keeps categories across runs. None forgets them on closing.
        map_file: A file that keeps one record for each thing. Each pipeline is one visit.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        bank: Bank | None = None,
        memory: Path | None = None,
        map_file: Path | None = None,
    ) -> None:
        self.settings = settings or Settings()
        if self.settings.appearance:
            image_model(self.settings.image_model)  # A missing one stops it before any scan.
        self.words = WordScorer(self.settings.words) if self.settings.words.names else None
        self.labeller = Labeller(bank, self.settings.context)
        with ExitStack() as opened:
            self.discovery = opened.enter_context(Discovery(memory, self.settings.discovery))
            self.map: ObjectMap | None = None
            if map_file:
                label, least = self.labeller.label, self.settings.context.min_score
                self.map = opened.enter_context(
                    ObjectMap(map_file, create=True, label=label, least_score=least)
                )
                self.map.save()  # So that one which cannot be written stops it before any scan.
            self._opened = opened.pop_all()
        self._timeline, self._shared_up = Timeline(), SharedUp(self.settings.segmentation)

    def process(self, cloud: Cloud) -> Scan:
        if self._timeline.restarts(cloud.frame, "", cloud.stamp):
            self.reset()
        return self.interpret(detect(self._shared_up.oriented(cloud), self.settings))

    def interpret(self, detection: Detection) -> Scan:
        """The work that learns, so it must see detections in the order of their scans."""
        start = warm_clock()
        scene = self.discovery.observe(detection.parts, detection.grouping)
        scene = self.labeller.observe(self.words.observe(scene) if self.words else scene)
        parts = detection.parts
        if self.map and (note := self.map.observe(parts, detection.grouping.object_of_part, scene)):
            parts = replace(parts, notes=(*parts.notes, note))
        lasting_ids = np.array([0, *(found.id for found in scene.objects)], np.int32)
        point_ids = np.empty(detection.point_ids.shape, np.int32)
        _look_up(lasting_ids, detection.point_ids.reshape(-1), point_ids.reshape(-1))
        total = detection.milliseconds + _milliseconds_since(start)
        return Scan(scene, parts, point_ids, detection.milliseconds, total)

    def reset(self) -> None:
        """The next cloud begins another recording: forget tracks, and keep categories."""
        self.discovery.reset()
        self.labeller.reset()
        if self.words:
            self.words.reset()
        if self.map:
            self.map.restart()
        self._shared_up.up = None

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@kernel
def _look_up(table: Ints, keys: Ints, values: Ints) -> None:
    for index in range(len(keys)):
        values[index] = table[np.uint32(keys[index])]


def _milliseconds_since(start: float) -> float:
    return 1000 * (warm_clock() - start)
