"""What comes on `boxes` as a scene, and back as labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.ros.detections import poses_of, scene_of_detections, upright_origin
from spatial_context.formats.ros.result_messages import (
    Placement,
    detections_message,
    pose_message,
    ranked_labels,
    xyz_message,
)
from spatial_context.formats.ros.sensor_messages import frame_of, stamp_of
from spatial_context.geometry import Floats, Scene, Vector3
from spatial_context.geometry.rigid import transformed
from spatial_context.nodes.conversions.builders import make
from spatial_context.nodes.conversions.objects_message import scene_of, with_evidence
from spatial_context.nodes.conversions.viewpoint import placement_of
from spatial_context.streams.box_synchronizer import SynchronizedBoxes

_ROUNDING = 1e-4  # A box that was printed and read again is still the same.


@dataclass(frozen=True, eq=False)
class DetectedBoxes:
    """A Detection3DArray as it was read.

    Attributes:
        scene: An upright box for each detection, in order.
        ids, bboxes: The id and the BoundingBox3D of each detection, in ``place.frame``.
    """

    scene: Scene
    place: Placement
    ids: list[str]
    bboxes: list[Any]

    def index_of(self, identity: str) -> int:
        if self.ids.count(identity) != 1:
            raise InputError(
                f"{identity!r} is not the id of exactly one box; the ids are {self.ids}"
            )
        return self.ids.index(identity)

    def labels_message(self) -> Any:
        """The boxes as they came, with the scene's labels."""
        boxes = zip(self.ids, self.bboxes, strict=True)
        return detections_message(make, self.place, boxes, map(ranked_labels, self.scene.objects))

    def point_message(self, position: Vector3) -> Any:
        """A position in the scene, as a Point in the boxes' frame."""
        return xyz_message(make, transformed(self.place.origin, np.array(position)))


def boxes_of(boxes: SynchronizedBoxes) -> DetectedBoxes:
    """Discovery's objects add supports, truncation and the sensor's pose to its boxes.

    Any other detector's boxes are placed by tf, or else by their own axes.
    """
    message, frame, pose = boxes.message, boxes.frame, boxes.pose
    ids, bboxes = [it.id for it in message.detections], [it.bbox for it in message.detections]
    if boxes.objects:
        scene = with_evidence(scene_of(boxes.objects), message)
        return DetectedBoxes(scene, placement_of(boxes.objects), ids, bboxes)
    poses, anchored = poses_of(message), pose is not None
    if pose is not None and frame != frame_of(message):
        poses = pose @ poses
        bboxes = list(map(_moved, bboxes, poses))
    origin = np.eye(4) if anchored else upright_origin(frame, poses)
    scene = scene_of_detections(message, poses, origin, boxes.observer, anchored)
    place = Placement(frame, stamp_of(message), origin, boxes.epoch)
    return DetectedBoxes(replace(scene, frame=frame if anchored else ""), place, ids, bboxes)


def are_unedited(message: Any, discovered: DetectedBoxes) -> bool:
    """Whether a request's boxes still lie where discovery put them, at the same sizes."""
    objects, sizes = discovered.scene.objects, [it.bbox.size for it in message.detections]
    return all(
        np.allclose(pose, discovered.place.pose_of(found.box), rtol=0, atol=_ROUNDING)
        and np.allclose((size.x, size.y, size.z), found.box.size, rtol=0, atol=_ROUNDING)
        for found, pose, size in zip(objects, poses_of(message), sizes, strict=True)
    )


def _moved(bbox: Any, pose: Floats) -> Any:
    if not np.isfinite(pose).all():
        return bbox
    return make("vision_msgs/BoundingBox3D", center=pose_message(make, pose), size=bbox.size)
