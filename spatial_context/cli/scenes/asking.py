"""``spatial-context describe``, ``search`` and ``anomalies``: questions about scene files."""

import json
import textwrap
from argparse import Namespace
from collections.abc import Callable
from contextlib import nullcontext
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
    def ask(questions: Questions, scene: Scene) -> Description:
        if arguments.object is None:
            return questions.describe(scene, side=arguments.side)
        return questions.describe_called(scene, arguments.object, arguments.side)

    return _answer(arguments, ask)


def search(arguments: Namespace) -> int:
    def ask(questions: Questions, scene: Scene) -> Search:
        found = questions.search(scene, arguments.label, arguments.count)
        if arguments.picture:
            from spatial_context.report.heat import draw_search

            draw_search(arguments.picture, scene, found)
        return found if arguments.maps else replace(found, maps=())

    arguments.json |= arguments.maps
    return _answer(arguments, ask, pictured=bool(arguments.picture))


def anomalies(arguments: Namespace) -> int:
    return _answer(arguments, Questions.anomalies)


def _answer(
    arguments: Namespace, ask: Callable[[Questions, Scene], Any], *, pictured: bool = False
) -> int:
    """Print the answer for each scene. A bad file or box is reported, and the rest goes on."""
    parameters = read_settings(arguments.params).context if arguments.params else None
    with Bank(arguments.bank) if arguments.bank else nullcontext() as bank:
        questions, source = Questions(Labeller(bank, parameters)), SceneInput()
        scenes = [scene for path in arguments.scenes for scene in source.read(path)]
        scenes = [replace(scene, name=scene.name or str(n)) for n, scene in enumerate(scenes)]
        if arguments.scene is not None:
            scenes = _chosen(scenes, arguments.scene)
        if pictured and len(scenes) > 1:
            count = len(scenes)
            raise InputError(f"--picture draws one scene: choose one of the {count} with --scene")
        for scene in scenes:
            try:
                labelled = questions.labelled(scene)
            except InputError as error:
                source.fail(f"scene {scene.name!r}: {error}")
                continue
            answer = ask(questions, labelled)
            if arguments.json:
                fields = {"scene": scene.name, **asdict(answer)}
                print(json.dumps(fields, default=lambda array: array.tolist()))
            elif len(scenes) > 1:
                print(scene.name, textwrap.indent(answer.text, "  "), sep="\n")
            else:
                print(answer.text)
    if not scenes and not source.status:
        complain("there are no scenes to ask about")
    return source.status


def _chosen(scenes: list[Scene], wanted: str) -> list[Scene]:
    if named := [scene for scene in scenes if scene.name == wanted]:
        return named
    if wanted.isdecimal() and int(wanted) < len(scenes):
        return [scenes[int(wanted)]]
    first = f"; the first is {scenes[0].name!r}" if scenes else ""
    raise InputError(f"no scene {wanted!r} among the {len(scenes)} that were read{first}")
