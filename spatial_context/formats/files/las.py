"""LAS and LAZ files, through laspy."""

from typing import BinaryIO

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.files.point_records import check_point_count, complete, eight_bit
from spatial_context.geometry import Cloud


def read_las(file: BinaryIO) -> Cloud:
    """In double precision, since the coordinates are often a map's."""
    import laspy

    try:
        reader = laspy.open(file, closefd=False)
        check_point_count(count := reader.header.point_count)
        records = reader.read_points(count)
    except InputError:
        raise
    except (laspy.LaspyException, ValueError, RuntimeError) as error:
        raise InputError(f"not a LAS file, or a truncated one: {error}") from error
    points = complete(np.column_stack([records.x, records.y, records.z]), count)
    if "red" not in records.point_format.dimension_names:
        return Cloud(points)
    colors = np.column_stack([records.red, records.green, records.blue])
    return Cloud(points, eight_bit(colors) if colors.any() else None)
