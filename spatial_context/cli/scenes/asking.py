"""What ``describe``, ``search`` and ``anomalies`` share: their input, and how they answer."""

import argparse
import json
import textwrap
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spatial_context.cli.main import complain
from spatial_context.cli.scenes.scene_input import SceneInput, add_scenes_argument
from spatial_context.errors import InputError

if TYPE_CHECKING:
    from spatial_context.context.queries import Questions
    from spatial_context.geometry import Scene


def add_scene_arguments(parser: argparse.ArgumentParser) -> None:
    add_scenes_argument(parser)
    parser.add_argument(
        "--scene", metavar="NAME", help="only the scene with this name, or this number from 0"
    )
    parser.add_argument(
        "--bank", type=Path, metavar="FILE", help="default: the built-in knowledge alone"
    )
    parser.add_argument("--params", type=Path, metavar="YAML", help="a parameter file of the nodes")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each scene")


class SceneQueries:
    """The scenes to ask about. A bad file or box is reported, and the rest goes on."""

    def __init__(self, arguments: argparse.Namespace, questions: "Questions") -> None:
        self.questions = questions
        self._json, self._input = arguments.json, SceneInput()
        scenes = [scene for path in arguments.scenes for scene in self._input.read(path)]
        scenes = [replace(scene, name=scene.name or str(n)) for n, scene in enumerate(scenes)]
        self.scenes = scenes if arguments.scene is None else _chosen(scenes, arguments.scene)

    def answer(self, ask: Callable[["Scene"], Any]) -> int:
        """Print the answer for each labelled scene, a dataclass with ``text``; give the status."""
        for scene in self.scenes:
            try:
                labelled = self.questions.labelled(scene)
            except InputError as error:
                self._input.fail(f"scene {scene.name!r}: {error}")
                continue
            answer = ask(labelled)
            if self._json:
                fields = {"scene": scene.name, **asdict(answer)}
                print(json.dumps(fields, default=lambda array: array.tolist()))
            elif len(self.scenes) > 1:
                print(scene.name, textwrap.indent(answer.text, "  "), sep="\n")
            else:
                print(answer.text)
        if not self.scenes and not self._input.status:
            complain("there are no scenes to ask about")
        return self._input.status


@contextmanager
def scene_queries(arguments: argparse.Namespace) -> Iterator[SceneQueries]:
    from spatial_context.context import Bank, Labeller
    from spatial_context.context.queries import Questions
    from spatial_context.settings import read_settings

    parameters = read_settings(arguments.params).context if arguments.params else None
    with ExitStack() as stack:
        bank = stack.enter_context(Bank(arguments.bank)) if arguments.bank else None
        yield SceneQueries(arguments, Questions(Labeller(bank, parameters)))


def _chosen(scenes: list["Scene"], wanted: str) -> list["Scene"]:
    if named := [scene for scene in scenes if scene.name == wanted]:
        return named
    if wanted.isdecimal() and int(wanted) < len(scenes):
        return [scenes[int(wanted)]]
    first = f"; the first is {scenes[0].name!r}" if scenes else ""
    raise InputError(f"no scene {wanted!r} among the {len(scenes)} that were read{first}")
