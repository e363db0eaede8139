"""``spatial-context learn``: teach labelled scenes to a knowledge bank."""

import argparse
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from spatial_context.cli.main import complain
from spatial_context.cli.scenes.scene_input import SceneInput, add_scenes_argument
from spatial_context.errors import InputError

if TYPE_CHECKING:
    from spatial_context.geometry.scene import Scene


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scenes_argument(parser)
    parser.add_argument(
        "--bank", type=Path, required=True, metavar="FILE", help="made if it does not exist"
    )
    parser.add_argument(
        "--memory",
        type=Path,
        metavar="FILE",
        help="the run's category memory, to take the names given to categories in its report",
    )


def main(arguments: argparse.Namespace) -> int:
    from spatial_context.context import Bank

    source = SceneInput()
    category_names: dict[int, str] = {}
    with ExitStack() as stack:
        # An unusable bank is refused before anything is read; a new one is made only if needed.
        bank = (
            stack.enter_context(Bank(arguments.bank, create=True))
            if arguments.bank.exists()
            else None
        )
        for path in arguments.scenes:
            if not (scenes := source.read(path, whole=True)):
                continue
            if bank is None:
                bank = stack.enter_context(Bank(arguments.bank, create=True))
            try:
                learned = bank.correct(scenes)
            except InputError as error:
                source.fail(f"{path}: nothing learned: {error}")
                continue
            print(f"{path}: learned {learned} of {len(scenes)} scenes", flush=True)
            if learned < len(scenes):
                print("  the others have no label that is confirmed, or that has no score")
            names = [scene.name for scene in scenes if scene.name]
            if repeats := len(names) - len(set(names)):
                complain(f"{path}: {repeats} scenes were replaced by later ones of the same name")
            category_names |= _category_names(scenes)
        if bank is not None:
            print(f"{arguments.bank}: {len(bank)} scenes, {len(bank.classes())} classes")
    if category_names and arguments.memory:
        _name_categories(arguments.memory, category_names)
    elif category_names:
        print(f"To keep the names of {len(category_names)} categories too, add --memory FILE")
    return source.status


def _category_names(scenes: list["Scene"]) -> dict[int, str]:
    return {
        found.category: name
        for scene in scenes
        for found in scene.objects
        if found.category is not None and isinstance(name := found.extra.get("category_name"), str)
    }


def _name_categories(memory: Path, names: dict[int, str]) -> None:
    from spatial_context.discovery import edit_memory

    with edit_memory(memory) as catalogue:
        for category, name in names.items():
            catalogue.name(category, name)
    print(f"{memory}: named {len(names)} categories")
