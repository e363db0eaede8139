"""A labelled scene as markers for rviz or Foxglove."""

from collections.abc import Iterable, Iterator, Sequence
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
from spatial_context.geometry import UNKNOWN, Box, Floats, Scene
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
    """A MarkerArray that replaces the one before, so that what is gone vanishes."""
    pen = _Pen(make, place)
    markers = [
        # Without a namespace: rviz would clear only the one that is named.
        make("visualization_msgs/Marker", header=pen.header, action=_DELETE_ALL),
        *_supports(pen, scene),
        *_objects(pen, scene),
        *_relations(pen, scene),
    ]
    return make("visualization_msgs/MarkerArray", markers=markers)


def map_markers(
    make: Make, records: Sequence[MapRecord], changes: Sequence[Change], place: Placement
) -> Any:
    """The things of a map, and over them what has changed."""
    pen = _Pen(make, place)
    scene = Scene(tuple(replace(it.scene_object(), category=it.id) for it in records))
    markers = [make("visualization_msgs/Marker", header=pen.header, action=_DELETE_ALL)]
    markers += _objects(pen, scene, numbered=True)
    for index, change in enumerate(changes):
        color, above = _CHANGE_COLORS[change.change], np.add(change.center, (0, 0, 0.6))
        words = f"{change.change}\n#{change.id}"
        markers.append(pen.text("changes", 2 * index, words, above, _TEXT_HEIGHTS[1], color))
        ends, widths = [change.was or above, change.center], np.array([4, 12, 20]) * _LINE_WIDTH
        markers.append(pen.marker("changes", 2 * index + 1, _ARROW, widths, color, points=ends))
    return make("visualization_msgs/MarkerArray", markers=markers)


def _supports(pen: "_Pen", scene: Scene) -> Iterator[Any]:
    for index, support in enumerate(scene.supports):
        if support.outline is not None and len(support.outline):
            ring = [(x, y, support.height) for x, y in (*support.outline, support.outline[0])]
            yield pen.marker("supports", index, _LINE_STRIP, (_LINE_WIDTH, 0, 0), points=ring)


def _objects(pen: "_Pen", scene: Scene, *, numbered: bool = False) -> Iterator[Any]:
    for index, found in enumerate(scene.objects):
        box = found.box
        if found.label is None:
            continue  # Its box is impossible, and rviz would refuse it.
        color = category_color(found.category)
        pose = pen.place.pose_of(box)
        yield pen.marker("boxes", index, _CUBE, box.size, color, _BOX_OPACITY, pose=pose)
        text = found.label + f"#{found.id}" * numbered
        if found.label != UNKNOWN and found.score is not None:
            text += f"\n{found.score:.2f}"
        height = np.clip(max(box.size) / 8, *_TEXT_HEIGHTS)
        yield pen.text("labels", index, text, _lid(box) + np.array([0, 0, height]), height, _WHITE)


def _relations(pen: "_Pen", scene: Scene) -> Iterator[Any]:
    for index, relation in enumerate(strongest_relations(scene)):
        ends = [_lid(scene.objects[it].box) for it in (relation.landmark, relation.subject)]
        widths = np.array([0.6, 2, 4]) * _LINE_WIDTH
        yield pen.marker("relations", 2 * index, _ARROW, widths, points=ends)
        words = relation.direction.replace(" ", "_")  # rviz draws spaces far too wide.
        middle = (ends[0] + 2 * ends[1]) / 3
        yield pen.text("relations", 2 * index + 1, words, middle, _TEXT_HEIGHTS[0] / 2, NEUTRAL)


def _lid(box: Box) -> Floats:
    return np.array([*box.center[:2], box.top])


class _Pen:
    """Makes markers from coordinates in the scene's upright frame."""

    def __init__(self, make: Make, place: Placement) -> None:
        self.make = make
        self.place = place
        self.header = header_message(make, place.frame, place.stamp)

    def marker(
        self,
        group: str,
        number: int,
        shape: int,
        scale: Iterable[float],
        color: Color = NEUTRAL,
        opacity: float = 1.0,
        *,
        pose: Floats | None = None,
        points: Iterable[Iterable[float]] = (),
        text: str = "",
    ) -> Any:
        red, green, blue = (channel / 255 for channel in color)
        return self.make(
            "visualization_msgs/Marker",
            header=self.header,
            ns=group,
            id=number,
            type=shape,
            pose=pose_message(self.make, self.place.origin if pose is None else pose),
            scale=xyz_message(self.make, scale, "Vector3"),
            color=self.make("std_msgs/ColorRGBA", r=red, g=green, b=blue, a=opacity),
            points=[xyz_message(self.make, point) for point in points],
            text=text,
        )

    def text(
        self, group: str, number: int, text: str, position: Floats, height: float, color: Color
    ) -> Any:
        pose = self.place.origin @ rigid(None, position)
        return self.marker(group, number, _TEXT, (0, 0, height), color, pose=pose, text=text)
