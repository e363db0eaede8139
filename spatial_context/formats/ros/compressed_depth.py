"""Depth as compressed_depth_image_transport sends it: PNG, or Wilson's RVL (ISS 2017)."""

import struct

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.errors import InputError
from spatial_context.formats.files.point_records import check_point_count
from spatial_context.formats.rgbd.image_files import decode_depth_image
from spatial_context.geometry import Floats, Ints

# A format and two quantisation factors come first. Plain `compressed` PNGs have none.
_PREFIX = struct.Struct("<iff")
_RVL_SIZE = struct.Struct("<II")
_PNG = b"\x89PNG"


def decompress_depth(data: bytes, encoding: str, rvl: bool) -> Floats:
    """The readings. Those of a float image were sent as quantised inverse depth."""
    if not rvl and data.startswith(_PNG):
        return decode_depth_image(data)
    readings = (_decode_rvl if rvl else decode_depth_image)(data[_PREFIX.size :])
    if encoding != "32fc1":
        return readings
    _, factor, offset = map(np.float32, _PREFIX.unpack_from(data))
    with np.errstate(all="ignore"):
        return np.where(readings > 0, factor / (readings.astype(np.float32) - offset), 0)


def _decode_rvl(data: bytes) -> Floats:
    if len(data) > _RVL_SIZE.size:
        columns, rows = _RVL_SIZE.unpack_from(data)
        check_point_count(rows * columns)
        words = np.frombuffer(data, "<u4", len(data) // 4)[2:].astype(np.int64)
        readings = np.zeros(rows * columns, np.uint16)
        if readings.size and _unpack(words, readings):
            return readings.reshape(rows, columns)
    raise InputError("an RVL-compressed depth image is cut short or damaged")


@kernel
def _unpack(words: Ints, readings: Ints) -> bool:
    """Runs of zeros alternate with runs of differences. Returns whether they fill the image.

    A number takes three bits from each nibble, low bits first, while the fourth bit is set.
    """
    pixel = number = shift = reading = 0
    to_come = -1  # Differences left in this run; -1 before a count of zeros, and 0 after it.
    for place in range(8 * len(words)):
        nibble = words[place >> 3] >> (28 - 4 * (place & 7)) & 15
        number |= (nibble & 7) << shift
        shift += 3
        if nibble & 8 and shift < 33:
            continue
        if to_come < 0:
            pixel, to_come = pixel + number, 0
        elif to_come == 0:
            to_come = number if number else -1
        else:
            reading += (number >> 1) ^ -(number & 1)
            readings[pixel] = reading
            pixel, to_come = pixel + 1, to_come - 1 if to_come > 1 else -1
        if pixel >= len(readings):
            return pixel == len(readings) and to_come <= 0
        number = shift = 0
    return False
