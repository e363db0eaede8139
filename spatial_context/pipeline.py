"""The stages in order: from a cloud to named objects, and on to a map.

`detect` finds the objects of one cloud. `Pipeline.interpret` adds what takes a memory.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spatial_context.appearance import WordScorer, add_appearance, image_model, photo_notes
from spatial_context.common.closable import Closable
from spatial_context.common.kernels import warm_clock
from spatial_context.context import Bank, Labeller
from spatial_context.discovery import Discovery, Grouping, group_parts
from spatial_context.discovery.grouping import grouping_notes
from spatial_context.geometry import Cloud, Ints, Parts, Scene
from spatial_context.mapping import ObjectMap
from spatial_context.segmentation import segment
from spatial_context.segmentation.spreading import renumbered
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

    parts = parts.with_notes(*grouping_notes(parts, grouping, settings.discovery))
    if settings.needs_photos:
        parts = parts.with_notes(*photo_notes(parts))
    return Detection(parts, grouping, point_ids, _milliseconds_since(start))


class Pipeline(Closable):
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
        self.words = WordScorer(self.settings.words)
        self.labeller = Labeller(bank, self.settings.context)
        self._timeline = Timeline()
        self._shared_up = SharedUp(self.settings.segmentation)
        with ExitStack() as opened:
            self.discovery = opened.enter_context(Discovery(memory, self.settings.discovery))
            self.map = opened.enter_context(open_map(map_file, self.labeller)) if map_file else None
            if self.map:
                self.map.save()  # So that one which cannot be written stops it before any scan.
            self._opened = opened.pop_all()

    def process(self, cloud: Cloud) -> Scan:
        if self._timeline.restarts(cloud.frame, "", cloud.stamp):
            self.reset()
        cloud = self._shared_up.oriented(cloud)
        return self.interpret(detect(cloud, self.settings))

    def interpret(self, detection: Detection) -> Scan:
        """The work that learns, so it must see detections in the order of their scans."""
        parts, grouping = detection.parts, detection.grouping
        start = warm_clock()

        scene = self.discovery.observe(parts, grouping)  # Lasting ids, and categories.
        scene = self.words.observe(scene)  # Evidence for the user's own classes.
        scene = self.labeller.observe(scene)  # Names, from how the boxes are arranged.
        if self.map:
            note = self.map.observe(parts, grouping.object_of_part, scene)
            parts = parts.with_notes(note)

        lasting_ids = np.array([0, *(found.id for found in scene.objects)], np.int32)
        point_ids = renumbered(detection.point_ids, lasting_ids)
        total = detection.milliseconds + _milliseconds_since(start)
        return Scan(scene, parts, point_ids, detection.milliseconds, total)

    def reset(self) -> None:
        """The next cloud begins another recording: forget tracks, and keep categories."""
        self._shared_up.up = None
        self.discovery.reset()
        self.words.reset()
        self.labeller.reset()
        if self.map:
            self.map.restart()

    def close(self) -> None:
        self._opened.close()


def open_map(path: Path | None, labeller: Labeller) -> ObjectMap:
    """A map to add to, whose things the labeller names. It is made if it is missing."""
    least_score = labeller.parameters.min_score
    return ObjectMap(path, create=True, label=labeller.label, least_score=least_score)


def _milliseconds_since(start: float) -> float:
    return 1000 * (warm_clock() - start)
