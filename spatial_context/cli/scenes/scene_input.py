"""Scene files on the command line: faults are reported, and the rest goes on."""

from collections.abc import Iterator
from pathlib import Path

from spatial_context.cli.terminal import complain
from spatial_context.context.layout.arrangement import box_fault
from spatial_context.errors import InputError
from spatial_context.formats.scene_files import iter_scenes, scene_files_in
from spatial_context.geometry import Scene


def files_at(*paths: Path) -> Iterator[Path]:
    """The scene files of folders. Anything else stands for itself; reading it names its fault."""
    for path in paths:
        try:
            yield from scene_files_in(path) or [path]
        except OSError:
            yield path


class SceneInput:
    """Reads files, and remembers in ``status`` whether any of it was lost."""

    def __init__(self) -> None:
        self.status = 0

    def fail(self, error: object) -> None:
        complain(error)
        self.status = 1

    def read(self, *paths: Path, whole: bool = False) -> list[Scene]:
        """The scenes that can be read; with ``whole``, none of a file's unless all can."""
        scenes = []
        for file in files_at(*paths):
            try:
                scenes += list(self.stream(file, whole=whole))
            except (InputError, OSError) as error:
                self.fail(error)
        return scenes

    def stream(self, path: Path, *, whole: bool = True) -> Iterator[Scene]:
        """One file's scenes, one at a time. With ``whole``, a malformed one raises."""
        for number, scene in enumerate(iter_scenes(path, None if whole else self.fail), 1):
            name = repr(scene.name) if scene.name else number
            for index, found in enumerate(scene.objects):
                if fault := box_fault(found.box):
                    complain(f"{path}: scene {name}, object {index}: {fault}")
            yield scene
