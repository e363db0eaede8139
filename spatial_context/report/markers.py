"""A labelled scene, or a map, as markers for rviz or Foxglove."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spatial_context.context.queries import strongest_relations
from spatial_context.formats.ros.result_messages import (
    Make,
    Placement,
    header_message,
    pose_message,
    xyz_message,
)
from spatial_context.geometry import UNKNOWN, Box, Floats, Scene, SceneObject
from spatial_context.geometry.rigid import rigid
from spatial_context.mapping import Change, MapRecord
from spatial_context.report.colors import NEUTRAL, Color, category_color

# visualization_msgs/Marker's codes.
_ARROW, _CUBE, _LINE_STRIP, _TEXT = 0, 1, 4, 9
_DELETE_ALL = 3

_WHITE: Color = (255, 255, 255)
_CHANGE_COLORS = {"moved": (255, 190, 40), "new": (90, 220, 110), "gone": (255, 90, 80)}
_BOX_OPACITY = 0.35
_LINE_WIDTH = 0.005
_TEXT_HEIGHTS = (0.03, 0.12)  # Readable on a mouse, and not huge on a couch.


def scene_markers(make: Make, scene: Scene, place: Placement) -> Any:
    """The outlines of supports, the labelled boxes, and arrows for the strongest relations."""
    markers = _Markers(make, place)
    for index, support in enumerate(scene.supports):
        if support.outline is not None and len(support.outline):
            ring = [(x, y, support.height) for x, y in (*support.outline, support.outline[0])]
            markers.add("supports", index, _LINE_STRIP, (_LINE_WIDTH, 0, 0), points=ring)
    for index, found in enumerate(scene.objects):
        markers.add_object(index, found)
    for index, relation in enumerate(strongest_relations(scene)):
        ends = [_top_of(scene.objects[it].box) for it in (relation.landmark, relation.subject)]
        widths = np.array([0.6, 2, 4]) * _LINE_WIDTH
        markers.add("relations", 2 * index, _ARROW, widths, points=ends)
        words = relation.direction.replace(" ", "_")  # rviz draws spaces far too wide.
        middle = (ends[0] + 2 * ends[1]) / 3
        markers.add_text("relations", 2 * index + 1, words, middle, _TEXT_HEIGHTS[0] / 2, NEUTRAL)
    return markers.message()


def map_markers(
    make: Make, records: Sequence[MapRecord], changes: Sequence[Change], place: Placement
) -> Any:
    """The things of a map, and over them what has changed."""
    markers = _Markers(make, place)
    for index, record in enumerate(records):
        colored_by_id = replace(record.scene_object(), category=record.id)
        markers.add_object(index, colored_by_id, suffix=f"#{record.id}")
    for index, change in enumerate(changes):
        color, above = _CHANGE_COLORS[change.change], np.add(change.center, (0, 0, 0.6))
        words = f"{change.change}\n#{change.id}"
        markers.add_text("changes", 2 * index, words, above, _TEXT_HEIGHTS[1], color)
        ends, widths = [change.was or above, change.center], np.array([4, 12, 20]) * _LINE_WIDTH
        markers.add("changes", 2 * index + 1, _ARROW, widths, color, points=ends)
    return markers.message()


def _top_of(box: Box) -> Floats:
    return np.array([*box.center[:2], box.top])


class _Markers:
    """Builds a MarkerArray that replaces the one before, from coordinates in the upright frame."""

    def __init__(self, make: Make, place: Placement) -> None:
        self._make, self._place = make, place
        self._header = header_message(make, place.frame, place.stamp)
        # Without a namespace: rviz would clear only the one that is named.
        self._markers = [make("visualization_msgs/Marker", header=self._header, action=_DELETE_ALL)]

    def add(
        self,
        namespace: str,
        id_: int,
        shape: int,
        scale: Iterable[float],
        color: Color = NEUTRAL,
        opacity: float = 1.0,
        *,
        pose: Floats | None = None,
        points: Iterable[Iterable[float]] = (),
        text: str = "",
    ) -> None:
        make, (red, green, blue) = self._make, color
        marker = make(
            "visualization_msgs/Marker",
            header=self._header,
            ns=namespace,
            id=id_,
            type=shape,
            pose=pose_message(make, self._place.origin if pose is None else pose),
            scale=xyz_message(make, scale, "Vector3"),
            color=make("std_msgs/ColorRGBA", r=red / 255, g=green / 255, b=blue / 255, a=opacity),
            points=[xyz_message(make, point) for point in points],
            text=text,
        )
        self._markers.append(marker)

    def add_text(
        self, namespace: str, id_: int, text: str, position: Floats, height: float, color: Color
    ) -> None:
        pose = self._place.origin @ rigid(None, position)
        self.add(namespace, id_, _TEXT, (0, 0, height), color, pose=pose, text=text)

    def add_object(self, index: int, found: SceneObject, suffix: str = "") -> None:
        if found.label is None:
            return  # Its box is impossible, and rviz would refuse it.
        box, color, pose = found.box, category_color(found.category), self._place.pose_of(found.box)
        self.add("boxes", index, _CUBE, box.size, color, _BOX_OPACITY, pose=pose)
        text = found.label + suffix
        if found.label != UNKNOWN and found.score is not None:
            text += f"\n{found.score:.2f}"
        height = np.clip(max(box.size) / 8, *_TEXT_HEIGHTS)
        self.add_text("labels", index, text, np.add(_top_of(box), (0, 0, height)), height, _WHITE)

    def message(self) -> Any:
        return self._make("visualization_msgs/MarkerArray", markers=self._markers)
