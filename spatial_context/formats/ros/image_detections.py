"""A detector's Detection2DArray, and its image of instances."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.rgbd.image_files import decode_image
from spatial_context.formats.ros.images import encoding_of, is_compressed, pixel_view
from spatial_context.formats.ros.result_messages import Make, image_message
from spatial_context.geometry import UNKNOWN, Ints
from spatial_context.geometry.photos import ImageDetections

_INSTANCE_TYPES = {"mono8": "u1", "8uc1": "u1", "mono16": "u2", "16uc1": "u2", "32sc1": "i4"}


def image_detections_of(message: Any) -> ImageDetections:
    """A box that is turned counts as the level box around it. ROS 1's fields are read too."""
    boxes, scores = [], []
    for detection in message.detections:
        box = detection.bbox
        centre, turn = getattr(box.center, "position", box.center), box.center.theta
        cos, sin = np.abs([np.cos(turn), np.sin(turn)]) / 2
        across, down = cos * box.size_x + sin * box.size_y, sin * box.size_x + cos * box.size_y
        boxes.append((centre.x - across, centre.y - down, centre.x + across, centre.y + down))
        guesses = (getattr(result, "hypothesis", result) for result in detection.results)
        named = {str(it.class_id if hasattr(it, "class_id") else it.id): it.score for it in guesses}
        sound = {name: score for name, score in named.items() if 0 < score < math.inf}
        scores.append({name: score for name, score in sound.items() if name not in ("", UNKNOWN)})
    return ImageDetections(np.array(boxes), tuple(scores))


def image_detections_message(make: Make, header: Any, found: ImageDetections) -> Any:
    def detection(box: list[float], scores: Any) -> Any:
        left, top, right, bottom = box
        centre = make("vision_msgs/Point2D", x=(left + right) / 2, y=(top + bottom) / 2)
        guesses = (
            make("vision_msgs/ObjectHypothesis", class_id=it, score=scores[it]) for it in scores
        )
        return make(
            "vision_msgs/Detection2D",
            header=header,
            results=[make("vision_msgs/ObjectHypothesisWithPose", hypothesis=it) for it in guesses],
            bbox=make(
                "vision_msgs/BoundingBox2D",
                center=make("vision_msgs/Pose2D", position=centre),
                size_x=right - left,
                size_y=bottom - top,
            ),
        )

    detections = [*map(detection, found.boxes.tolist(), found.scores)]
    return make("vision_msgs/Detection2DArray", header=header, detections=detections)


def instance_pixels(image: Any) -> Callable[[], Ints]:
    """Checks an Image or a CompressedImage now. The call gives its numbers, in any process."""
    if is_compressed(image):
        return partial(decode_image, bytes(image.data))
    if encoding_of(image) not in _INSTANCE_TYPES:
        raise InputError(f"a mask image must be mono8, mono16 or 32SC1, not {image.encoding!r}")
    return partial(np.asarray, pixel_view(image, _INSTANCE_TYPES[encoding_of(image)]))


def instances_message(make: Make, header: Any, instances: Ints) -> Any:
    return image_message(make, header, instances.astype("<u2"), "mono16")
