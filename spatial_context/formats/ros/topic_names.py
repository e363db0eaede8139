"""What the conventions of ROS say about a topic, by its name."""

import re


def is_rectified(topic: str, distortion: str = "auto") -> bool:
    """One CameraInfo serves both ``image_raw`` and ``image_rect``; only the name tells which."""
    if distortion != "auto":
        return distortion == "ignore"
    return re.search(r"(^|[/_])(rect(ified)?|undistorted)($|[/_])", topic) is not None


def tf_namespaces(*topics: str) -> list[str]:
    """Where the tf of these topics may be, nearest first. The last is the root, "".

    Nav2 and the TurtleBot 4 put a robot's tf into its namespace.
    """
    paths = [["", *topic.strip("/").split("/")] for topic in topics]
    found = {"/".join(path[:length]) for path in paths for length in range(1, len(path))}
    return sorted(found, key=lambda namespace: (-namespace.count("/"), namespace))
