"""``spatial-context describe``, ``search`` and ``anomalies``: questions about scene files."""

import json
import textwrap
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from typing import Any

from spatial_context.cli.scenes.scene_input import SceneInput
from spatial_context.cli.terminal import complain
from spatial_context.context import Bank, Labeller
from spatial_context.context.queries import Description, Questions, Search
from spatial_context.errors import InputError
from spatial_context.geometry import Scene
from spatial_context.settings import read_settings


def describe(arguments: Namespace) -> int:
    with scene_queries(arguments) as queries:

        def ask(scene: Scene) -> Description:
            if arguments.object is None:
                return queries.questions.describe(scene, side=arguments.side)
            return queries.questions.describe_called(scene, arguments.object, arguments.side)

        return queries.answer(ask)


def search(arguments: Namespace) -> int:
    arguments.json |= arguments.maps
    with scene_queries(arguments) as queries:
        if arguments.picture and len(queries.scenes) > 1:
            count = len(queries.scenes)
            raise InputError(f"--picture draws one scene: choose one of the {count} with --scene")

        def ask(scene: Scene) -> Search:
            found = queries.questions.search(scene, arguments.label, arguments.count)
            if arguments.picture:
                from spatial_context.report.heat import draw_search

                draw_search(arguments.picture, scene, found)
            return found if arguments.maps else replace(found, maps=())

        return queries.answer(ask)


def anomalies(arguments: Namespace) -> int:
    with scene_queries(arguments) as queries:
        return queries.answer(queries.questions.anomalies)


class SceneQueries:
    """The scenes to ask about. A bad file or box is reported, and the rest goes on."""

    def __init__(self, arguments: Namespace, questions: Questions) -> None:
        self.questions = questions
        self._json, self._input = arguments.json, SceneInput()
        scenes = [scene for path in arguments.scenes for scene in self._input.read(path)]
        scenes = [replace(scene, name=scene.name or str(n)) for n, scene in enumerate(scenes)]
        self.scenes = scenes if arguments.scene is None else _chosen(scenes, arguments.scene)

    def answer(self, ask: Callable[[Scene], Any]) -> int:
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
def scene_queries(arguments: Namespace) -> Iterator[SceneQueries]:
    parameters = read_settings(arguments.params).context if arguments.params else None
    with Bank(arguments.bank) if arguments.bank else nullcontext() as bank:
        yield SceneQueries(arguments, Questions(Labeller(bank, parameters)))


def _chosen(scenes: list[Scene], wanted: str) -> list[Scene]:
    if named := [scene for scene in scenes if scene.name == wanted]:
        return named
    if wanted.isdecimal() and int(wanted) < len(scenes):
        return [scenes[int(wanted)]]
    first = f"; the first is {scenes[0].name!r}" if scenes else ""
    raise InputError(f"no scene {wanted!r} among the {len(scenes)} that were read{first}")
