"""A depth sequence's camera: from the user, from a file beside it, or as its data set states."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from spatial_context.errors import InputError, naming
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.rgbd.image_files import image_shape, read_depth_image
from spatial_context.formats.rgbd.layout import RgbdLayout
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.formats.rgbd.poses import numbers_in

_KINECT_SHAPE = (480, 640)
_TUM_CAMERAS = {
    "1": Intrinsics(517.3, 516.5, 318.6, 255.3),
    "2": Intrinsics(520.9, 521.0, 325.1, 249.7),
    "3": Intrinsics(535.4, 539.2, 320.1, 247.6),
}
_SEVEN_SCENES_CAMERA = Intrinsics(585, 585, 320, 240)
_REDWOOD_CAMERA = Intrinsics(525, 525, 319.5, 239.5)
_TUM_SCALE = 5000.0
# Other sets borrow TUM's layout but keep millimetres. At TUM's scale their median depth would be
# under this many metres, which no such camera sees.
_NEAREST_MEDIAN = 0.6


def with_camera(layout: RgbdLayout, options: ReadOptions) -> tuple[ReadOptions, tuple[str, ...]]:
    """The options with intrinsics and depth scale filled in, and notes of what was assumed."""
    sample = _first_readable(layout.depths)
    shape, filed, notes = image_shape(sample), ReadOptions(), []
    if layout.calibration and not (options.intrinsics and options.depth_scale):
        try:
            with naming(layout.calibration.name):
                filed = _read_calibration(layout.calibration, shape)
        except InputError:
            if not options.intrinsics:
                raise
    camera, scale = options.intrinsics or filed.intrinsics, options.depth_scale or filed.depth_scale
    if not camera and shape == _KINECT_SHAPE and (published := _published_camera(layout)):
        data_set, camera = published
        notes.append(
            f"Intrinsics assumed: {camera}, as in {data_set}, whose layout this is."
            " --intrinsics gives others."
        )
    if not camera:
        raise InputError("a depth image needs the camera's --intrinsics FX FY CX CY")
    if not scale and _has_tum_scale(layout, sample):
        scale = _TUM_SCALE
        notes.append(
            "Depth scale assumed: 5000 to the metre, as in TUM RGB-D. --depth-scale gives another."
        )
    return replace(options, intrinsics=camera, depth_scale=scale), (*notes, *camera.check(*shape))


def _first_readable(depths: Sequence[Path]) -> Path:
    for depth in depths:
        with suppress(InputError, OSError):
            image_shape(depth)
            return depth
    return depths[0]


def _read_calibration(path: Path, shape: tuple[int, int]) -> ReadOptions:
    """A camera matrix or ``fx fy cx cy`` as text, ScanNet's ``_info.txt``, or Open3D's JSON."""
    text, scale, resized = path.read_text("utf-8-sig"), None, 1.0
    try:
        if path.suffix.lower() == ".json":
            about = json.loads(text)
            values = about.get("intrinsic_matrix") or [about[it] for it in ("fx", "fy", "cx", "cy")]
            scale = about.get("depth_scale") and float(about["depth_scale"])
            ratio = shape[1] / about.get("width", np.inf)
            if abs(ratio * about.get("height", 0) - shape[0]) < 1:  # The same view, resized.
                resized = ratio
        elif about := dict(re.findall(r"(\w+) = (.*)", text)):
            values = numbers_in(about["m_calibrationDepthIntrinsic"])
            scale = float(about["m_depthShift"])
        else:
            values = numbers_in(text)
        values = np.array(values, float).ravel()
        if len(values) != 4:
            matrix = values.reshape(-1, 3 if len(values) == 9 else 4)[:3, :3]
            matrix = matrix.T if matrix[2, 0] else matrix  # Open3D lists it by columns.
            values = matrix[(0, 1, 0, 1), (0, 1, 2, 2)]
    except (ValueError, LookupError, TypeError, AttributeError, ZeroDivisionError) as error:
        raise InputError("not a camera matrix; give --intrinsics FX FY CX CY") from error
    camera = Intrinsics(*(resized * values).tolist())
    return ReadOptions(intrinsics=camera, depth_scale=scale or None)


def _published_camera(layout: RgbdLayout) -> tuple[str, Intrinsics] | None:
    """These three sets state their camera on their web page, and in no file."""
    name = layout.depths[0].name
    if camera := _tum_camera(layout):
        return "TUM RGB-D", camera
    if re.fullmatch(r"frame-\d{6}\.depth\.png", name):
        return "7-Scenes", _SEVEN_SCENES_CAMERA
    logged = layout.trajectory and layout.trajectory.name.endswith((".log", "-traj.txt"))
    if logged or re.fullmatch(r"\d{7}-\d{12}\.png", name):
        return "Redwood", _REDWOOD_CAMERA
    return None


def _tum_camera(layout: RgbdLayout) -> Intrinsics | None:
    """The folder names the Kinect, and so does a comment atop the lists."""
    lists = (path.read_text("utf-8", "replace")[:200] for path in layout.time_lists)
    named = re.search(r"freiburg([123])", " ".join([layout.root.name, *lists]))
    return _TUM_CAMERAS[named[1]] if named else None


def _has_tum_scale(layout: RgbdLayout, sample: Path) -> bool:
    if _tum_camera(layout):
        return True
    if not (layout.time_lists or (layout.root / "groundtruth.txt").exists()):
        return False
    depth = read_depth_image(sample)
    return bool((depth > _NEAREST_MEDIAN * _TUM_SCALE).sum() > np.count_nonzero(depth) / 2)
