"""NumPy's .npy files, which hold points, or a depth image, or neither."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.files.point_records import (
    check_point_count,
    cloud_of_columns,
    cloud_of_records,
)
from spatial_context.geometry import Cloud

# A point has at most this many columns, and an image or a cloud has more rows.
_WIDEST_POINT = 16


def mapped_array(path: Path | str) -> np.ndarray:
    """Nothing but the header is read yet, and nothing is ever unpickled."""
    try:
        return np.asarray(np.lib.format.open_memmap(path, "r"))
    except (ValueError, EOFError) as error:
        raise InputError(f"not an array of numbers, or a truncated one: {error}") from error


def array_kind(path: Path) -> str | None:
    """What a file seems to be: a "cloud", an "image", or neither. A damaged one is a cloud."""
    try:
        array = mapped_array(path)
    except (InputError, OSError):
        return "cloud"
    if array.dtype.names:
        return "cloud"
    if array.ndim == 2 and min(array.shape) > _WIDEST_POINT:
        return "image" if array.dtype.kind == "f" or array.dtype == np.uint16 else None
    enough = array.ndim > 1 and max(array.shape) > _WIDEST_POINT
    return "cloud" if enough and array.dtype.kind == "f" and _as_rows(array) is not None else None


def read_npy(file: BinaryIO) -> Cloud:
    """Named fields, or x, y, z and perhaps a colour along the last axis, or else the first."""
    array = mapped_array(file.name)
    if array.dtype.names:
        check_point_count(array.size)
        return cloud_of_records(np.array(array))
    table = _as_rows(array)
    if table is None:
        raise InputError(
            f"an array of {array.dtype} in the shape {array.shape} is not a cloud, which is"
            " (N, 3) or (rows, columns, 3), with any further values after z"
        )
    check_point_count(table[..., 0].size)
    return cloud_of_columns(np.array(table, order="C"))


def _as_rows(array: np.ndarray) -> np.ndarray | None:
    if array.ndim == 3 and len(array) == 1:
        array = array[0]  # A batch of one.
    if array.dtype.kind not in "fiu" or array.ndim not in (2, 3):
        return None
    arrangements = (array, np.moveaxis(array, 0, -1))
    return next((it for it in arrangements if 3 <= it.shape[-1] <= _WIDEST_POINT), None)
