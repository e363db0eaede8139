"""Sensor messages as arrays. Only their fields are used, so rclpy's and rosbags' both serve."""

from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.files.point_records import check_point_count

SECOND = 1_000_000_000

# By the constants of sensor_msgs/PointField.
_FIELD_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
_FIELDS_USED = {"x", "y", "z", "rgb", "rgba", "r", "g", "b", "red", "green", "blue"}


def stamp_of(message: Any) -> int:
    """Nanoseconds."""
    stamp = message.header.stamp
    return int(stamp.sec) * SECOND + int(stamp.nanosec)


def seconds(stamp: int) -> str:
    """A stamp as ROS prints it."""
    return f"{'-' * (stamp < 0)}{abs(stamp) // SECOND}.{abs(stamp) % SECOND:09d}"


def frame_of(message: Any) -> str:
    return frame_name(message.header.frame_id)


def frame_name(frame_id: str) -> str:
    """ROS 1 allowed a leading slash, which names the same frame."""
    return frame_id.lstrip("/")


def point_records(message: Any) -> np.ndarray:
    """A structured view of a PointCloud2's coordinates and colours."""
    rows, columns = int(message.height), int(message.width)
    check_point_count(rows * columns)
    if rows * columns == len(message.data) == 0:
        return np.empty(0, [(axis, np.float32) for axis in "xyz"])
    records = grid_view(message, _point_type(message), int(message.row_step))
    return records[0] if rows == 1 else records[:, 0] if columns == 1 else records


def _point_type(message: Any) -> np.dtype:
    order, step = ">" if message.is_bigendian else "<", int(message.point_step)
    used = {f.name.lower(): f for f in message.fields if f.name.lower() in _FIELDS_USED}
    if not {"x", "y", "z"} <= used.keys():
        names = ", ".join(field.name for field in message.fields) or "none"
        raise InputError(f"a PointCloud2 needs the fields x, y and z; this one has {names}")
    formats = []
    for name, field in used.items():
        if field.datatype not in _FIELD_TYPES:
            raise InputError(f"the field {name} has the unknown datatype {field.datatype}")
        formats.append(np.dtype(order + _FIELD_TYPES[field.datatype]))
        if int(field.offset) + formats[-1].itemsize > step:
            raise InputError(
                f"the field {name} at offset {field.offset} overruns point_step {step}"
            )
    if step > len(message.data):
        raise InputError(f"point_step is {step}, but there are {len(message.data)} bytes of data")
    offsets = [int(field.offset) for field in used.values()]
    return np.dtype({"names": list(used), "formats": formats, "offsets": offsets, "itemsize": step})


def grid_view(message: Any, item: np.dtype, declared_step: int) -> np.ndarray:
    """(height, width) items of a cloud's or an image's data, whose rows may be padded."""
    rows, columns, size = int(message.height), int(message.width), len(message.data)
    step = _row_step(rows, columns * item.itemsize, declared_step, size)
    if step is None:
        raise InputError(
            f"{size} bytes of data do not make {rows} rows of {columns} x {item.itemsize} bytes,"
            f" with a row step of {declared_step}"
        )
    data = np.frombuffer(message.data, np.uint8)
    if item.names and data.ctypes.data % 4:
        data = data.copy()  # ROS 1 aligns nothing, and one copy is cheaper than one for each field.
    return np.ndarray((rows, columns), item, data, strides=(step, item.itemsize))


def _row_step(rows: int, tight: int, declared: int, size: int) -> int | None:
    """The bytes from one row to the next, if the length of the data settles it."""
    if rows == 0 or tight == 0 or size < rows * tight:
        return None
    if size == rows * tight or rows == 1:
        return tight
    even = size % rows == 0
    if declared < tight:
        return size // rows if even else None
    # Spare bytes that divide among the rows could as well be padding that was not declared.
    fits = size in (rows * declared, (rows - 1) * declared + tight)
    return declared if fits or (size > rows * declared and not even) else None
