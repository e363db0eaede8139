"""The steps from public data sets to the shipped knowledge of names."""

import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from spatial_context.context.builtin.builtin_model import BuiltinModel
from spatial_context.discovery.description.shape_classifier import ShapeClassifier
from spatial_context.evaluation.datasets import NYU_CAMERA, fold_of, labelled_files, washington
from spatial_context.formats.scene_files import read_scenes
from spatial_context.simulation import desk_scans
from spatial_context.training.naming.context_networks import UNCALIBRATED, calibrated, fit_networks
from spatial_context.training.naming.detected_scans import (
    DetectedScan,
    cross_scored,
    detected,
    fit_shape_classifier,
    with_point_labels,
)
from spatial_context.training.naming.room_places import fit_places
from spatial_context.training.naming.scene_variants import (
    DrawnBoxes,
    TrainingScene,
    varied_desk,
    varied_room,
    varied_scan,
)

ROOM_BOXES = ("room_boxes/scannet.jsonl", "room_boxes/arkitscenes.jsonl")
DESK_BOXES = "kth/scenes.jsonl"
SCANS, TABLE_VIDEO = ("nyu", "scannet"), "washington"
FRAME_VARIANTS, FUSED_VARIANTS = 4, 8
# Frames of rooms show few mice, pens and mugs from near by. These and the video make up for it.
SIMULATED_DESKS = 120
PASSES = 64
# The shares of the desks and of the detected scans that each pass takes.
_DESK_SHARE, _SCAN_SHARE = 0.7, 0.2
# One room in so many is kept from the networks, to calibrate them on: of boxes, and of scans.
_SPARE_ROOM, _SPARE_SCAN = 20, 6

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Sources:
    """What to fit to. Drawn boxes come with the name of their room or desk."""

    rooms: list[tuple[str, DrawnBoxes]]
    desks: list[tuple[str, DrawnBoxes]]
    scans: list[DetectedScan]

    @classmethod
    def at(cls, data: Path, left_out: Collection[int], without: Collection[str]) -> "Sources":
        """From the data folder, but for the rooms of some folds, and for some of its sets."""

        def drawn_boxes(*names: str) -> Iterator[tuple[str, DrawnBoxes]]:
            for name in (it for it in names if it not in without):
                for scene in read_scenes(data / name):
                    room, drawn = scene.group or scene.name, DrawnBoxes.of(scene)
                    if fold_of(room) not in left_out and len(drawn.rows):
                        yield room, drawn

        scans = _detected(data, left_out, without)
        return cls([*drawn_boxes(*ROOM_BOXES)], [*drawn_boxes(DESK_BOXES)], [*scans])


def fit_knowledge(sources: Sources, passes: int = PASSES) -> tuple[ShapeClassifier, BuiltinModel]:
    random = np.random.default_rng(0)
    rooms, spare_rooms = _split(sources.rooms, _SPARE_ROOM)
    scans, spare_scans = _split(cross_scored(sources.scans), _SPARE_SCAN)
    desks = [it for _, it in sources.desks]

    def draw() -> list[TrainingScene]:
        return [
            *(varied_room(it, random) for it in rooms),
            *(varied_desk(it, random) for it in desks if random.random() < _DESK_SHARE),
            *(varied_scan(it, random) for it in scans if random.random() < _SCAN_SHARE),
        ]

    tables = fit_places([it for _, it in sources.rooms], desks, random)
    unseen = [*(varied_room(it, random) for it in spare_rooms * 3), *spare_scans]
    model = BuiltinModel(*fit_networks(draw, passes, random), UNCALIBRATED, *tables)
    return fit_shape_classifier(sources.scans), calibrated(model, unseen)


def _detected(
    data: Path, left_out: Collection[int], without: Collection[str]
) -> Iterator[DetectedScan]:
    random, folders = np.random.default_rng(0), [data / it for it in SCANS if it not in without]
    files = [file for file in labelled_files(folders) if file.fold not in left_out]
    for file in tqdm(files, "Detecting", leave=False, disable=None):
        scan = file.read(NYU_CAMERA)
        variants = FRAME_VARIANTS if scan.cloud.organised else FUSED_VARIANTS
        yield from detected(scan, file.room, variants, random)
    for frame in () if TABLE_VIDEO in without else washington(data):
        yield from detected(with_point_labels(frame), TABLE_VIDEO, 1, random)
    for number, scan in enumerate(desk_scans(0, SIMULATED_DESKS)):
        yield from detected(scan, f"simulated desk {number}", 2, random)


def _split(items: Sequence[tuple[str, _Item]], one_in: int) -> tuple[list[_Item], list[_Item]]:
    """Those to fit to, and those of the spare rooms."""
    fitted: list[_Item] = []
    spare: list[_Item] = []
    for room, item in items:
        (fitted if zlib.crc32(f"calibration {room}".encode()) % one_in else spare).append(item)
    return fitted, spare
