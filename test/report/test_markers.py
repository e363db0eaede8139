from types import SimpleNamespace as Message

import numpy as np

from spatial_context.formats.ros.result_messages import Placement
from spatial_context.geometry.box import Box
from spatial_context.geometry.scene import Scene, SceneObject
from spatial_context.report.markers import scene_markers

ADD, DELETE, DELETE_ALL = 0, 2, 3


def make(_kind, /, **fields):
    return Message(**{"ns": "", "id": 0, "action": ADD, **fields})


def shown_by_rviz(arrays):
    """rviz's rule, in marker_common.cpp: a DELETEALL with a namespace clears only that one."""
    shown = set()
    for array in arrays:
        assert len({(it.ns, it.id) for it in array.markers}) == len(array.markers)
        for marker in array.markers:
            if marker.action == DELETE_ALL:
                shown = {key for key in shown if marker.ns and key[0] != marker.ns}
            else:
                (shown.discard if marker.action == DELETE else shown.add)((marker.ns, marker.id))
    return shown


def markers(count):
    boxes = (Box((0.2 * index, 0, 0.05), (0.1, 0.1, 0.1)) for index in range(count))
    scene = Scene(tuple(SceneObject(box, label="Mug") for box in boxes))
    return scene_markers(make, scene, Placement("map", 1, np.eye(4)))


def test_rviz_shows_the_latest_scene_and_nothing_else():
    assert ("boxes", 3) in shown_by_rviz([markers(4)])
    assert shown_by_rviz([markers(4), markers(1)]) == {("boxes", 0), ("labels", 0)}
    assert not shown_by_rviz([markers(4), markers(0)])
