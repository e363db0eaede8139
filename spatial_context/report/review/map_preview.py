"""What the page shows of the lasting map: its things, its surfaces and the latest changes."""

from dataclasses import asdict
from typing import Any

import numpy as np

from spatial_context.context.labels.class_names import is_class
from spatial_context.formats.scene_files.fields import fields_of_scene
from spatial_context.geometry import Bytes, Scene
from spatial_context.geometry.algorithms.crops import as_jpeg
from spatial_context.mapping import MapRecord, ObjectMap
from spatial_context.report.colors import UNCOLORED
from spatial_context.report.rendering.drawn_points import DrawnPoints, evenly
from spatial_context.report.rendering.splats import render_object
from spatial_context.report.review.previews import RENDERED_SIDE, encoded, packed_cloud

_MOST_PICTURED, _MOST_POINTS = 2000, 300_000
_WALL_HEIGHT = 1.2  # m. Walls are cut here, so that they and the ceiling hide nothing.
_FLOOR = (52, 58, 76)


def map_things(object_map: ObjectMap) -> dict[str, Any]:
    """A scene of what is there and what was just found gone: named things first, by name."""
    changed = {change.id for change in object_map.changes()}
    records = object_map.records() + [it for it in object_map.gone() if it.id in changed]
    records.sort(key=lambda it: (not is_class(it.label), it.label.casefold(), it.id))
    objects = fields_of_scene(Scene(tuple(it.scene_object() for it in records)), 3)["objects"]
    for rank, (fields, record) in enumerate(zip(objects, records, strict=True)):
        fields.update(gone=record.gone, on_floor=record.on_floor)
        if fields.pop("confirmed", False):
            fields["taught"] = record.label
        if rank < _MOST_PICTURED:
            fields["crop"] = encoded(record.crop or _rendered(record))
    return {"map": object_map.identity, "objects": objects}


def map_view(object_map: ObjectMap) -> dict[str, Any]:
    """One cloud of the floor, the walls and the things, and the latest visit's changes."""
    floor, structure = object_map.submap.background()
    if len(floor):
        structure = structure[structure[:, 2] < np.median(floor[:, 2]) + _WALL_HEIGHT]
    records = object_map.records()
    points = np.vstack([floor, structure, *(it.points for it in records)])
    colors = [np.tile(_FLOOR, (len(floor), 1)), np.tile(UNCOLORED, (len(structure), 1))]
    colors += [_colors(it) for it in records]
    ids = np.repeat([0, 0, *(it.id for it in records)], [len(each) for each in colors])
    drawn = DrawnPoints(points, np.arange(len(points)), ids, np.vstack(colors).astype(np.uint8))
    cloud = packed_cloud(drawn[evenly(len(drawn), _MOST_POINTS)], points) if len(points) else None
    return {"cloud": cloud, "changes": [asdict(change) for change in object_map.changes()]}


def _colors(record: MapRecord) -> Bytes:
    return record.colors if len(record.colors) else np.tile(UNCOLORED, (len(record.points), 1))


def _rendered(record: MapRecord) -> bytes:
    heading = record.box.yaw + 1.2
    return as_jpeg(render_object(record.points, _colors(record), heading, RENDERED_SIDE))
