"""Building rclpy's messages by the name of their type, and reading their flat arrays."""

import array
import importlib
import math
from functools import cache
from typing import Any

import numpy as np

from spatial_context.errors import InputError


def make(kind: str, /, **fields: Any) -> Any:
    """The ``make`` of `formats.ros.result_messages` for rclpy."""
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            # rclpy checks anything but an array.array element by element.
            fields[name] = array.array(value.dtype.char.replace("?", "B"), value.tobytes())
    return message_class(kind)(**fields)


def copy_of(source: object, kind: str, /, **fields: Any) -> Any:
    """Like `make`, but each field that is left out takes the attribute of its name in ``source``.

    Those must be single values. They are cast, since rclpy refuses NumPy's numbers.
    """
    message = make(kind, **fields)
    for name in message.get_fields_and_field_types().keys() - fields.keys():
        cast = type(getattr(message, name))
        setattr(message, name, cast(getattr(source, name)))
    return message


@cache
def message_class(kind: str) -> type:
    package, *_, name = kind.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def array_of(message: Any, name: str, kind: type, row: tuple[int, ...] = ()) -> np.ndarray:
    """The field of this name, as rows of the shape ``row``."""
    flat: np.ndarray = np.array(getattr(message, name), kind)
    if len(flat) % math.prod(row) or not np.isfinite(flat).all():
        raise InputError(f"the field {name} is cut short, or not finite")
    return flat.reshape(-1, *row)
