"""Coordinates and colours out of point records, as PCD, PLY and PointCloud2 all hold them."""

import warnings
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
from numpy.lib.stride_tricks import as_strided

from spatial_context.errors import InputError
from spatial_context.geometry import Bytes, Cloud, Floats
from spatial_context.geometry.cloud import MAX_POINTS, has_return

_LONGEST_HEADER = 1 << 16
# Metres. No sensor's own frame reaches so far, and no small object survives such steps.
_FAR_FROM_ORIGIN, _COARSE_STEP, _USELESS_STEP = 10_000, 0.012, 0.11
_PROBE_POINTS = 20_000
# By the width of a table, how many columns may stand between z and a colour, the likelier first.
_COLUMNS_BEFORE_COLOR = {6: [0], 7: [1, 0], 9: [0], 10: [1, 0]}
_CHANNEL_NAMES = (
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
)


def cloud_of_records(records: np.ndarray) -> Cloud:
    """A cloud in the shape of a structured array: a view of it, where the layout allows."""
    fields = {name.lower(): records[name] for name in records.dtype.names or ()}
    if not {"x", "y", "z"} <= fields.keys():
        raise InputError(
            f"points need the fields x, y and z; these have {', '.join(fields) or 'none'}"
        )
    return Cloud(_coordinates(fields["x"], fields["y"], fields["z"]), _colors(fields))


def organised(records: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """In the rows and columns that a header states, if they make an image of these records."""
    is_image = min(rows, columns) > 1 and rows * columns == len(records)
    return records.reshape(rows, columns) if is_image else records


def cloud_of_columns(table: np.ndarray, names: Sequence[str] = ()) -> Cloud:
    """Points with their values along the last axis. Without ``names``, x, y and z come first."""
    names = names or ["x", "y", "z", *_unnamed_columns(table.reshape(-1, table.shape[-1]))]
    fields = {name: table[..., column] for column, name in reversed(list(enumerate(names)))}
    return Cloud(_coordinates(fields["x"], fields["y"], fields["z"]), _colors(fields))


def _unnamed_columns(table: Floats) -> list[str]:
    """Names for the columns after z, as far as a colour among them."""
    for skipped in _COLUMNS_BEFORE_COLOR.get(table.shape[1], []):
        values = table[:, 3 + skipped : 6 + skipped]
        if _fit_only_colors(values[np.isfinite(values).all(axis=1)]):
            return [*["intensity"] * skipped, "r", "g", "b"]
    return []


def _fit_only_colors(values: Floats) -> bool:
    """Whether (N, 3) values are bytes, or else from 0 to 1 without being unit normals."""
    if not len(values) or values.min() < 0:
        return False
    if values.max() > 1:
        return bool(values.max() <= 255 and np.all(values == np.floor(values)))
    return not np.allclose(np.square(values).sum(axis=1), 1, atol=0.01)


def eight_bit(colors: Floats) -> Bytes:
    """Colours that were stored as 0 to 1, 0 to 255 or 0 to 65535."""
    if colors.dtype == np.uint8:
        return colors
    colors = np.nan_to_num(colors)
    brightest = colors.max(initial=0)
    scale = 255 if brightest <= 1 else 1 if brightest <= 255 else 1 / 257
    return np.rint(colors * float(scale)).clip(0, 255).astype(np.uint8)


def _coordinates(x: Floats, y: Floats, z: Floats) -> Floats:
    adjacent = x.ctypes.data + x.itemsize == y.ctypes.data == z.ctypes.data - x.itemsize
    native = x.dtype == y.dtype == z.dtype and x.dtype in (np.float32, np.float64)
    if adjacent and native and x.flags.aligned:
        return as_strided(x, (*x.shape, 3), (*x.strides, x.itemsize), writeable=False)
    points = np.empty((*x.shape, 3), np.result_type(x.dtype, y.dtype, z.dtype, np.float32).type)
    points[..., 0], points[..., 1], points[..., 2] = x, y, z
    return points


def _colors(fields: dict[str, np.ndarray]) -> Bytes | None:
    packed = fields.get("rgb", fields.get("rgba"))
    if packed is not None and packed.itemsize == 4:
        # The bits are 0xAARRGGBB, even where the field is declared a float.
        channels = packed.view(np.dtype((np.uint8, 4)))
        return channels[..., 1:] if packed.dtype.byteorder == ">" else channels[..., 2::-1]
    for names in _CHANNEL_NAMES:
        if fields.keys() >= set(names):
            return eight_bit(np.stack([fields[name] for name in names], axis=-1))
    return None


def check_point_count(count: int) -> None:
    """Refuse a cloud from its header alone, before any of it is read."""
    if count > MAX_POINTS:
        raise InputError(f"{count:,} points are more than the limit of {MAX_POINTS:,}")


def check_precision(points: Floats) -> None:
    """Refuse map coordinates that were rounded into stripes, as float32 or as short text."""
    column_step = points.shape[1] // 8 + 1 if points.ndim == 3 else 1
    glance = points[:: len(points) // 8 + 1, ::column_step]
    if not ((np.abs(glance) > _FAR_FROM_ORIGIN) & np.isfinite(glance)).any():
        return
    probe = points.reshape(-1, 3)[:: points.size // 3 // _PROBE_POINTS + 1]
    probe = probe[has_return(probe)].astype(float)
    if len(probe) < 100:
        return
    steps = np.array([np.diff(np.unique(axis)).min(initial=np.inf) for axis in probe.T])
    places = np.abs(np.median(probe, axis=0))
    # A voxel grid is as coarse along every axis, and the height is mostly a small number.
    coarse = (steps > _USELESS_STEP) | (steps > max(_COARSE_STEP, 3 * steps.min()))
    for axis in np.argsort(-steps):
        if coarse[axis] and places[axis] > _FAR_FROM_ORIGIN and steps[axis] < places[axis] / 1e4:
            raise InputError(
                f"its precision is lost: {'xyz'[axis]} is about {places[axis]:,.0f} m, and moves in"
                f" steps of {steps[axis]:.2g} m, as map coordinates do in float32. Export it again"
                " in double precision, or shifted to near the origin"
            )


def read_binary_records(file: BinaryIO, dtype: np.dtype, count: int) -> np.ndarray:
    return complete(np.fromfile(file, dtype, count), count)


def read_text_records(file: BinaryIO, dtype: np.dtype, count: int) -> np.ndarray:
    if count == 0:
        return np.empty(0, dtype)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of blank lines, and of a file without any
            records = np.loadtxt(file, dtype, max_rows=count, ndmin=1, encoding="latin-1")
    except (ValueError, IndexError) as error:
        raise InputError(f"truncated or damaged: {str(error).partition(';')[0]}") from error
    return complete(records, count)


def complete(records: np.ndarray, count: int) -> np.ndarray:
    if len(records) < count:
        raise InputError(f"truncated: it holds {len(records):,} of {count:,} points")
    return records


def read_header(file: BinaryIO, kind: str, last_word: str) -> list[list[str]]:
    """The words of each line of a text header, leaving ``file`` at the data."""
    lines = []
    while file.tell() < _LONGEST_HEADER and (line := file.readline(_LONGEST_HEADER)):
        if words := line.decode("utf-8-sig", "replace").split():
            lines.append(words)
            if words[0].lower() == last_word.lower():
                return lines
    raise InputError(f"not a {kind} file, or a truncated one: its header has no {last_word} line")
