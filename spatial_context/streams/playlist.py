"""What the player is asked to play: the recordings that `run` would find at a path."""

from contextlib import suppress
from pathlib import Path

from spatial_context.common.node_parameters import FrameParameters, PlayerParameters, UnitParameters
from spatial_context.errors import InputError, naming
from spatial_context.formats.bags.bag import Bag
from spatial_context.formats.bags.topics import choose_inputs
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.formats.scans import find_recordings
from spatial_context.streams.bag_replay import BagRecording

FILES = "files"


class Playlist:
    """``remarks`` tell of what is there but cannot be played."""

    def __init__(
        self, asked: PlayerParameters, frames: FrameParameters, units: UnitParameters
    ) -> None:
        lens, up = _numbers("intrinsics", asked.intrinsics, 4), _numbers("up", asked.up, 3)
        self.options = ReadOptions.of(
            frames,
            units,
            intrinsics=Intrinsics(*lens) if lens else None,
            up=tuple(up) or None,
            topic=asked.topic or None,
            photo_topic=asked.photo or None,
            detections_topic=asked.detections or None,
            masks_topic=asked.masks or None,
        )
        self.remarks: list[str] = []
        found = find_recordings([Path(asked.bag).expanduser()], self.options, self.remarks.append)
        self.remarks += [str(it) for it in found if isinstance(it, InputError)]
        self.recordings = [it for it in found if not isinstance(it, InputError)]
        if not self.recordings:
            raise InputError(self.remarks[-1])

    def kinds(self) -> set[str]:
        """`FILES`, and what the bags' sensor topics hold. Fails if nothing can be played."""
        kinds, faults = set(), []
        for recording in self.recordings:
            if not isinstance(recording, BagRecording):
                kinds.add(FILES)
                continue
            try:
                with Bag(recording.paths) as bag, naming(bag.path):
                    kinds.add(choose_inputs(bag, self.options).kind)
            except InputError as error:
                faults.append(error)
        if not kinds:
            raise faults[0]
        return kinds


def _numbers(name: str, text: str, count: int) -> list[float]:
    with suppress(ValueError):
        numbers = [float(word) for word in text.strip("[]").replace(",", " ").split()]
        if len(numbers) in (0, count):
            return numbers
    raise InputError(f"{name} must be {count} numbers, not {text!r}")
