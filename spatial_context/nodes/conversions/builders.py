"""Building rclpy's messages by the name of their type."""

import array
import importlib
from functools import cache
from typing import Any

import numpy as np


def make(kind: str, /, **fields: Any) -> Any:
    """The ``make`` of `formats.ros.result_messages` for rclpy."""
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            # rclpy checks anything but an array.array element by element.
            fields[name] = array.array(value.dtype.char.replace("?", "B"), value.tobytes())
    return message_class(kind)(**fields)


@cache
def message_class(kind: str) -> type:
    package, *_, name = kind.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)
