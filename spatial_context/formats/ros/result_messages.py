"""Scenes as standard ROS messages, for live topics and for bags alike.

The message classes come as an argument: ``make("std_msgs/Header", frame_id="map")``
builds one, with the fields that are left out at their defaults.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from spatial_context.geometry import UNKNOWN, Box, Bytes, Floats, Scene, SceneObject
from spatial_context.geometry.rigid import (
    inverted,
    quaternion_from_rotation,
    rigid,
    rotation_about_z,
)

Make: TypeAlias = Callable[..., Any]
Hypotheses: TypeAlias = Sequence[tuple[str, float]]

_IDENTITY = np.eye(4)
_FLOAT32, _FLOAT64 = 7, 8  # sensor_msgs/PointField's codes


@dataclass(frozen=True, eq=False)
class Placement:
    """Where and when a scene is.

    Attributes:
        frame: The tf frame that messages name, and whose coordinates they hold.
        stamp: Nanoseconds.
        origin: 4x4 matrix from the scene's upright frame to ``frame``.
        epoch: Changes when the stream starts anew, so that tracks no longer hold.
    """

    frame: str
    stamp: int
    origin: Floats
    epoch: int = 0

    @classmethod
    def of(cls, frame: str, stamp: int, pose: Floats | None, sensor_pose: Floats) -> "Placement":
        """``pose`` leads from the sensor's frame to ``frame``; None if they are the same."""
        if pose is not None and np.array_equal(pose, sensor_pose):
            return cls(frame, stamp, _IDENTITY)
        back = inverted(sensor_pose)
        return cls(frame, stamp, back if pose is None else pose @ back)

    def pose_of(self, box: Box) -> Floats:
        return self.origin @ rigid(rotation_about_z(box.yaw), box.center)


def header_message(make: Make, frame: str, stamp: int) -> Any:
    return make("std_msgs/Header", stamp=time_message(make, stamp), frame_id=frame)


def time_message(make: Make, stamp: int) -> Any:
    seconds, nanoseconds = divmod(int(stamp), 10**9)
    return make("builtin_interfaces/Time", sec=seconds, nanosec=nanoseconds)


def xyz_message(make: Make, values: Iterable[float], kind: str = "Point") -> Any:
    x, y, z = map(float, values)
    return make(f"geometry_msgs/{kind}", x=x, y=y, z=z)


def pose_message(make: Make, pose: Floats) -> Any:
    x, y, z, w = quaternion_from_rotation(pose[:3, :3]).tolist()
    orientation = make("geometry_msgs/Quaternion", x=x, y=y, z=z, w=w)
    position = xyz_message(make, pose[:3, 3])
    return make("geometry_msgs/Pose", position=position, orientation=orientation)


def tf_message(make: Make, stamp: int, links: dict[tuple[str, str], Floats]) -> Any:
    """A TFMessage. ``links`` has, for each (parent, child), the child's pose in the parent."""
    transforms = [
        make(
            "geometry_msgs/TransformStamped",
            header=header_message(make, parent, stamp),
            child_frame_id=child,
            transform=make(
                "geometry_msgs/Transform",
                translation=xyz_message(make, pose[:3, 3], "Vector3"),
                rotation=pose_message(make, pose).orientation,
            ),
        )
        for (parent, child), pose in links.items()
    ]
    return make("tf2_msgs/TFMessage", transforms=transforms)


def image_message(make: Make, header: Any, pixels: np.ndarray, encoding: str) -> Any:
    return make(
        "sensor_msgs/Image",
        header=header,
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        step=pixels[0].nbytes,
        data=pixels.ravel().view(np.uint8),
    )


def cloud_message(
    make: Make, header: Any, points: Floats, colors: Bytes | None = None, *, double: bool = False
) -> Any:
    """A PointCloud2 of (N, 3) or (rows, columns, 3) points, with RGB colours if given."""
    size, kind = (8, _FLOAT64) if double else (4, _FLOAT32)
    kinds = dict.fromkeys("xyz", kind) | ({} if colors is None else {"rgb": _FLOAT32})
    height, width = points.shape[:2] if points.ndim == 3 else (1, len(points))
    records = np.zeros((height * width, len(kinds)), f"<f{size}")
    records[:, :3] = points.reshape(-1, 3)
    data = records.view(np.uint8)
    if colors is not None:
        data[:, 3 * size : 3 * size + 3] = colors.reshape(-1, 3)[:, ::-1]
    return make(
        "sensor_msgs/PointCloud2",
        header=header,
        height=height,
        width=width,
        fields=[
            make("sensor_msgs/PointField", name=name, offset=size * i, datatype=code, count=1)
            for i, (name, code) in enumerate(kinds.items())
        ],
        point_step=size * len(kinds),
        row_step=size * len(kinds) * width,
        data=data.reshape(-1),
    )


def boxes_message(make: Make, scene: Scene, place: Placement) -> Any:
    """A Detection3DArray whose classes are appearance evidence."""
    evidence = [sorted(found.evidence.items(), key=lambda it: -it[1]) for found in scene.objects]
    return detections_message(make, place, identified_boxes(make, scene, place), evidence)


def labels_message(make: Make, scene: Scene, place: Placement) -> Any:
    """A Detection3DArray whose classes are the labels and their runners-up."""
    labels = map(ranked_labels, scene.objects)
    return detections_message(make, place, identified_boxes(make, scene, place), labels)


def ranked_labels(found: SceneObject) -> Hypotheses:
    if found.label is None:
        return ()
    return [(found.label, 1.0 if found.score is None else found.score), *found.runners_up]


def identified_boxes(make: Make, scene: Scene, place: Placement) -> list[tuple[str, Any]]:
    """The id and the BoundingBox3D of each object."""
    return [
        (
            str(found.id or ""),
            make(
                "vision_msgs/BoundingBox3D",
                center=pose_message(make, place.pose_of(found.box)),
                size=xyz_message(make, found.box.size, "Vector3"),
            ),
        )
        for found in scene.objects
    ]


def detections_message(
    make: Make, place: Placement, boxes: Iterable[tuple[str, Any]], classes: Iterable[Hypotheses]
) -> Any:
    header = header_message(make, place.frame, place.stamp)
    detections = [
        make(
            "vision_msgs/Detection3D",
            header=header,
            results=_results(make, bbox.center, hypotheses),
            bbox=bbox,
            id=identity,
        )
        for (identity, bbox), hypotheses in zip(boxes, classes, strict=True)
    ]
    return make("vision_msgs/Detection3DArray", header=header, detections=detections)


def _results(make: Make, center: Any, hypotheses: Hypotheses) -> list[Any]:
    pose = make("geometry_msgs/PoseWithCovariance", pose=center)
    return [
        make(
            "vision_msgs/ObjectHypothesisWithPose",
            hypothesis=make("vision_msgs/ObjectHypothesis", class_id=name, score=float(score)),
            pose=pose,
        )
        # Never none: vision_msgs' rviz plugin reads the first without looking.
        for name, score in hypotheses or [(UNKNOWN, 0.0)]
    ]
