"""Scene files: JSON Lines, a scene on each line. docs/scene-files.md lists the fields."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from spatial_context.errors import InputError, naming
from spatial_context.formats.files.paths import listing
from spatial_context.formats.scene_files.fields import fields_of_scene, scene_from_fields
from spatial_context.formats.scene_files.json_lines import json_values, parsed
from spatial_context.formats.scene_files.kth import read_kth
from spatial_context.geometry import Scene

ErrorHandler = Callable[[InputError], None]

_SCENE_SUFFIXES = (".jsonl", ".ndjson", ".json", ".xml")


def read_scenes(path: Path | str, on_error: ErrorHandler | None = None) -> list[Scene]:
    """The scenes of a scene file, a KTH XML file, a folder of either, or ``-`` for stdin.

    Boxes of impossible size are returned as they stand, for the caller to report.

    Args:
        on_error: Is told of each malformed scene or file, and the rest is read.
            Without it, the first raises `InputError`.
    """
    return list(iter_scenes(path, on_error))


def iter_scenes(path: Path | str, on_error: ErrorHandler | None = None) -> Iterator[Scene]:
    """`read_scenes`, with one scene in memory at a time."""
    for scene in _scenes_or_errors(Path(path)):
        if isinstance(scene, Scene):
            yield scene
        elif on_error:
            on_error(scene)
        else:
            raise scene


def scene_files_in(folder: Path) -> list[Path]:
    return [file for file in listing(folder) if file.suffix.lower() in _SCENE_SUFFIXES]


def scene_from_json(line: str) -> Scene:
    _, value = parsed([line], 1)
    if isinstance(value, InputError):
        raise value
    return scene_from_fields(value)


def scene_to_json(scene: Scene, *, digits: int | None = None) -> str:
    """One line, without its end. ``digits`` rounds lengths, angles and scores."""
    fields = fields_of_scene(scene, digits)
    try:
        return json.dumps(fields, ensure_ascii=False, allow_nan=False)
    except ValueError:
        return json.dumps(_finite(fields), ensure_ascii=False)


def write_scenes(path: Path, scenes: Iterable[Scene]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(scene_to_json(scene) + "\n" for scene in scenes)


def _scenes_or_errors(path: Path) -> Iterator[Scene | InputError]:
    try:
        with naming(path):
            if path.is_dir():
                if not (files := scene_files_in(path)):
                    raise InputError("the folder has no scene files (.jsonl or .xml)")
                for file in files:
                    yield from _scenes_or_errors(file)
            elif path.suffix.lower() == ".xml":
                yield read_kth(path)
            else:
                yield from _json_scenes(path)
    except InputError as error:
        yield error


def _json_scenes(path: Path) -> Iterator[Scene | InputError]:
    piped, empty = str(path) == "-", True
    with open(sys.stdin.fileno() if piped else path, encoding="utf-8", closefd=not piped) as file:
        for number, value in json_values(file):
            empty = False
            for fields in value if value and isinstance(value, list) else [value]:
                try:
                    if isinstance(fields, InputError):
                        raise fields
                    yield scene_from_fields(fields)
                except InputError as error:
                    yield InputError(f"{path}: line {number}: {error}")
    if empty:
        raise InputError("the file is empty")


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they are written as null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
