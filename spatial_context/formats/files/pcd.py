"""PCL's PCD files, in all three encodings.

pypcd4 checks the header and unpacks compressed points. It does not read the others, since 1.5
fails on text with tabs or a byte-order mark, and takes PCL's integer colours for floats.
"""

import struct
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.files.point_records import (
    check_point_count,
    cloud_of_records,
    organised,
    read_binary_records,
    read_header,
    read_text_records,
)
from spatial_context.geometry import Cloud

if TYPE_CHECKING:
    from pypcd4 import MetaData


def read_pcd(file: BinaryIO) -> Cloud:
    """Keeps rows and columns. VIEWPOINT is ignored: published files often have it wrong."""
    header, dtype = _header(file)
    check_point_count(header.points)
    if header.data == "ascii":
        records = _text_records(file, dtype, header.points)
    elif header.data == "binary" or header.points == 0:
        records = read_binary_records(file, dtype, header.points)
    else:
        records = _compressed_records(file)
    return cloud_of_records(organised(records, header.height, header.width))


def _header(file: BinaryIO) -> tuple["MetaData", np.dtype]:
    from pypcd4 import MetaData

    entries = {words[0].upper(): words[1:] for words in read_header(file, "PCD", "DATA")}
    # Older versions differ only in lacking these lines.
    entries["VERSION"] = ["0.7"]
    entries.setdefault("COUNT", ["1"] * len(entries.get("FIELDS", [])))
    entries.setdefault("WIDTH", entries.get("POINTS", []))
    try:
        header = MetaData.parse_header([" ".join([key, *rest]) for key, rest in entries.items()])
        return header, header.build_dtype()
    except (ValueError, LookupError) as error:
        cause = " ".join(str(error).splitlines()[1:3]).partition("[")[0] or repr(error)
        raise InputError(f"malformed PCD header: {' '.join(cause.split())}") from error


def _text_records(file: BinaryIO, dtype: np.dtype, count: int) -> np.ndarray:
    """A packed colour is printed as a float by some writers and as an integer by others."""
    names = dtype.names or ()
    packed = [name for name in names if name in ("rgb", "rgba")]
    wide = np.dtype([(name, "f8" if name in packed else dtype[name]) for name in names])
    records = read_text_records(file, wide, count)
    narrow = records.astype([(name, "f4" if name in packed else dtype[name]) for name in names])
    for name in packed:
        values = np.nan_to_num(records[name])
        if np.all((values == np.floor(values)) & (np.abs(values) < 2**32)):
            narrow[name] = values.astype(np.int64).astype(np.uint32).view(np.float32)
    return narrow


def _compressed_records(file: BinaryIO) -> np.ndarray:
    from pypcd4 import PointCloud

    start = file.tell()
    needed = 8 + int.from_bytes(file.read(4), "little")
    present = file.seek(0, 2) - start
    if present < needed:
        raise InputError(f"truncated: it holds {present:,} of {needed:,} bytes of points")
    file.seek(0)
    try:
        return np.asarray(PointCloud.from_fileobj(cast(Any, file)).pc_data)
    except (ValueError, TypeError, RuntimeError, struct.error) as error:
        raise InputError("its compressed points are damaged") from error
