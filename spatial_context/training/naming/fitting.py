"""The steps from public data sets to the shipped knowledge."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from spatial_context.context.models.builtin_model import BuiltinModel
from spatial_context.formats.scene_files import read_scenes
from spatial_context.networks import Network
from spatial_context.training.naming.context_networks import UNCALIBRATED, calibrated, fit_networks
from spatial_context.training.naming.room_places import fit_places
from spatial_context.training.naming.samples import (
    Drawing,
    Sample,
    varied_desk,
    varied_room,
    varied_scan,
)

PASSES = 64
# One room in this many is kept from the networks, to calibrate them on.
_CALIBRATING = 10


@dataclass(frozen=True)
class Sources:
    """What to fit to. Each item comes with the name of its room or desk."""

    rooms: list[tuple[str, Drawing]]
    desks: list[tuple[str, Drawing]]
    scans: list[tuple[str, Sample]] = field(default_factory=list)


def drawings(path: Path, is_used: Callable[[str], bool]) -> list[tuple[str, Drawing]]:
    named = ((scene.group or scene.name, scene) for scene in read_scenes(path))
    found = ((room, Drawing.of(scene)) for room, scene in named if is_used(room))
    return [(room, drawing) for room, drawing in found if len(drawing.rows)]


def fit_knowledge(sources: Sources, passes: int = PASSES) -> BuiltinModel:
    random = np.random.default_rng(0)

    def is_spare(room: str, one_in: int = _CALIBRATING) -> bool:
        return zlib.crc32(f"calibration {room}".encode()) % one_in == 0

    def draw(*, spare: bool = False) -> Sequence[Sample]:
        # A desk was boxed day after day, so a pass takes only some of those days.
        return [
            *(varied_room(it, random) for room, it in sources.rooms if is_spare(room) == spare),
            *(
                varied_desk(it, random)
                for _, it in sources.desks
                if not spare and random.random() < 0.7
            ),
            *(
                varied_scan(it, random)
                for room, it in sources.scans
                if not (spare or is_spare(room, 5))
            ),
        ]

    tables = fit_places([it for _, it in sources.rooms], [it for _, it in sources.desks], random)
    nothing = Network(np.empty((2, 0)), (), ())
    model = fit_networks(
        draw, BuiltinModel(nothing, nothing, UNCALIBRATED, *tables), passes, random
    )
    unseen = [*draw(spare=True), *(it for room, it in sources.scans if is_spare(room, 5))]
    return calibrated(model, unseen) if unseen else model
