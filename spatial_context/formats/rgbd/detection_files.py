"""A detector's output for one frame: NAME_detections.json, and perhaps NAME_detections.png."""

import json
import reprlib
from pathlib import Path
from typing import Any

import numpy as np

from spatial_context.errors import InputError, naming
from spatial_context.formats.rgbd.image_files import decode_image
from spatial_context.geometry import UNKNOWN
from spatial_context.geometry.photos import ImageDetections

_EXAMPLE = '[{"name": "mug", "confidence": 0.9, "box": [LEFT, TOP, RIGHT, BOTTOM]}, ...]'
_UNSTATED_SCORE = 0.9


def read_detections(path: Path, scale: float = 1.0) -> ImageDetections:
    """``scale`` takes the file's pixels to those of the frame."""
    instances, mask = None, mask_beside(path)
    if mask.exists():
        with naming(mask.name):
            instances = decode_image(mask.read_bytes())
    with naming(path.name):
        try:
            entries = json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(f"not JSON: {error}") from error
        if not isinstance(entries, list):
            raise InputError(f"expected a list: {_EXAMPLE}")
        found = [_detection(entry) for entry in entries]
        boxes = scale * np.array([box for box, _ in found])
        return ImageDetections(boxes, tuple(scores for _, scores in found), instances)


def mask_beside(path: Path) -> Path:
    return path.with_suffix(".png")


def _detection(entry: Any) -> tuple[list[float], dict[str, float]]:
    """The keys are those of Ultralytics' ``to_json``, or of Transformers' pipelines."""
    try:
        box = entry["box"]
        if isinstance(box, dict):
            sides = ("x1", "y1", "x2", "y2") if "x1" in box else ("xmin", "ymin", "xmax", "ymax")
            box = [box[side] for side in sides]
        left, top, right, bottom = map(float, box)
        name = str(entry.get("name") or entry.get("label") or "").strip()
        score = float(entry.get("confidence", entry.get("score", _UNSTATED_SCORE)))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"expected {_EXAMPLE}, not {reprlib.repr(entry)}") from error
    if not 0 <= score <= 1:
        raise InputError(f"a confidence must be from 0 to 1, not {score:g}")
    return [left, top, right, bottom], {name: score} if name not in ("", UNKNOWN) else {}
