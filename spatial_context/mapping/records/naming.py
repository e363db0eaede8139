"""A record's name: the mean of its names in single views, and of its name in the whole room."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from spatial_context.geometry import UNKNOWN, Scene, SceneObject
from spatial_context.mapping.map_state import MapState
from spatial_context.mapping.records.map_record import MapRecord
from spatial_context.mapping.records.pooled_views import blended, class_scores

Labelling = Callable[[Scene], Scene]

_ROOM_WEIGHT = 0.5
_RUNNERS_UP = 4


def scene_to_label(state: MapState, records: Sequence[MapRecord]) -> Scene:
    """Records of one submap as a labeller or a bank takes them, with the evidence on each."""
    scene = state.submaps[records[0].submap].scene(records)
    objects = tuple(
        replace(found, evidence=it.evidence, shape_scores=it.shape_scores, embedding=it.embedding)
        for found, it in zip(scene.objects, (record.views for record in records), strict=True)
    )
    sensor_pose = np.eye(4) if state.sensor_pose is None else state.sensor_pose
    return replace(scene, objects=objects, sensor_pose=sensor_pose)


def choose_name(record: MapRecord, in_room: SceneObject | None, least_score: float) -> None:
    """``in_room`` is its box, as the labeller named it among its neighbours."""
    scores = record.views.names
    if in_room:
        scores = blended(scores, class_scores(in_room), _ROOM_WEIGHT)
    best = max(scores, key=scores.__getitem__, default=UNKNOWN)
    record.label = best if scores.get(best, 0) >= least_score else UNKNOWN
    record.score = min(float(scores.get(record.label, 0.0)), 1.0)
    others = [(name, float(score)) for name, score in scores.items() if name != record.label]
    record.runners_up = tuple(sorted(others, key=lambda entry: -entry[1])[:_RUNNERS_UP])
