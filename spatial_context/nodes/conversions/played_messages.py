"""What the player publishes of a bag's messages, and of a file's cloud."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from spatial_context.formats.bags.bag import Bag
from spatial_context.formats.bags.message_types import ros2_types
from spatial_context.formats.ros.image_detections import image_detections_message, instances_message
from spatial_context.formats.ros.result_messages import cloud_message, header_message, tf_message
from spatial_context.geometry import Cloud
from spatial_context.geometry.rigid import rigid, rotation_to_upright
from spatial_context.nodes.conversions.builders import make
from spatial_context.streams.message_filter import TF


def ros2_type(bag: Bag, topic: str) -> str:
    name = bag.topics[topic].type
    package = "vision_msgs" if name.startswith("Detection") else "sensor_msgs"
    return "tf2_msgs/msg/TFMessage" if name.lower() == "tfmessage" else f"{package}/msg/{name}"


def ros2_bytes(bag: Bag, topic: str, data: bytes, undistorted: bool) -> bytes:
    """A bag's message as ROS 2 sends it. ``undistorted`` strips a CameraInfo's distortion."""
    message, kind = bag.decode(topic, data), ros2_type(bag, topic)
    # ROS 1 has CameraInfo's matrices in capitals.
    fields = {name.lower(): getattr(message, name) for name in message.__dataclass_fields__}
    if undistorted:
        fields |= {"distortion_model": "", "d": np.zeros(0)}
    return bytes(ros2_types().serialize_cdr(SimpleNamespace(**fields), kind))


def messages_of_cloud(cloud: Cloud, stamp: int) -> Iterator[tuple[str, Any]]:
    """Topics and messages, in the order to send them.

    Only tf can tell the nodes which way is up, so `world` is the file's, turned upright.
    """
    frame = "sensor" if cloud.up is None else "posed_sensor"
    header = header_message(make, frame, stamp)
    if cloud.up is not None:
        upright = rigid(rotation_to_upright(cloud.up))
        pose = upright if cloud.pose is None else upright @ cloud.pose
        yield TF, tf_message(make, stamp, {("world", frame): pose})
    if found := cloud.detections:
        if found.instances is not None:
            yield "detection_masks", instances_message(make, header, found.instances)
        yield "detections_2d", image_detections_message(make, header, found)
    double = cloud.points.dtype == np.float64
    yield "points", cloud_message(make, header, cloud.points, cloud.colors, double=double)
