"""Scene files on the command line: faults are reported, and the rest goes on."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from spatial_context.cli.terminal import complain
from spatial_context.context.layout.arrangement import scene_faults
from spatial_context.errors import InputError
from spatial_context.formats.scene_files import iter_scenes, scene_files_in
from spatial_context.geometry import Scene


def files_at(path: Path) -> list[Path]:
    """A folder's scene files. Anything else stands for itself, and reading it names its fault."""
    with suppress(OSError):
        return scene_files_in(path) or [path]
    return [path]


class SceneInput:
    """Reads files, and remembers in ``status`` whether any of it was lost."""

    def __init__(self) -> None:
        self.status = 0

    def fail(self, error: object) -> None:
        complain(error)
        self.status = 1

    def read(self, path: Path, *, whole: bool = False) -> list[Scene]:
        """The scenes that can be read; with ``whole``, none unless all of a file's can."""
        if (files := files_at(path)) != [path]:
            return [scene for file in files for scene in self.read(file, whole=whole)]
        try:
            return list(self.stream(path, whole=whole))
        except (InputError, OSError) as error:
            self.fail(error)
            return []

    def stream(self, path: Path, *, whole: bool = True) -> Iterator[Scene]:
        """One file's scenes, one at a time. With ``whole``, a malformed one raises."""
        for number, scene in enumerate(iter_scenes(path, None if whole else self.fail), 1):
            for fault in scene_faults(scene):
                complain(f"{path}: scene {repr(scene.name) if scene.name else number}, {fault}")
            yield scene
