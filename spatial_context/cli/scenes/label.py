"""``spatial-context label``: name the boxes in scene files."""

import argparse
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from spatial_context.cli.main import complain
from spatial_context.cli.scenes.scene_input import SceneInput, add_scenes_argument, files_at
from spatial_context.errors import InputError

_CHOICES = {
    "features": ("all", "ifrc"),
    "inference": ("joint", "approximate"),
    "builtin": ("auto", "always", "never"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scenes_argument(parser)
    parser.add_argument(
        "--bank", type=Path, metavar="FILE", help="default: the built-in knowledge alone"
    )
    meanings = {
        "features": "all (default): size, height and context; ifrc: the paper's relations alone",
        "inference": "joint (default): labels are settled together; approximate: one by one",
        "builtin": "use built-in knowledge beside the bank; auto (default): yes, but not with ifrc",
    }
    for name, choices in _CHOICES.items():
        parser.add_argument(f"--{name}", choices=choices, help=meanings[name])
    parser.add_argument("--params", type=Path, metavar="YAML", help="the nodes' parameter file")


def main(arguments: argparse.Namespace) -> int:
    from spatial_context.context import Bank, ContextParameters, Labeller
    from spatial_context.formats.scene_files import scene_to_json

    parameters = ContextParameters()
    if arguments.params:
        from spatial_context.settings import read_settings

        parameters = read_settings(arguments.params).context
    chosen = {name: value for name in _CHOICES if (value := getattr(arguments, name))}
    source = SceneInput()
    with ExitStack() as stack:
        bank = stack.enter_context(Bank(arguments.bank)) if arguments.bank else None
        labeller = Labeller(bank, replace(parameters, **chosen))
        for path in (file for given in arguments.scenes for file in files_at(given)):
            labeller.reset()
            for scene in source.read(path):
                try:
                    # Scans are labelled as `run` labelled them: each in the light of the last.
                    step = labeller.label if scene.sensor_pose is None else labeller.observe
                    labelled = step(scene)
                except InputError as error:
                    source.fail(f"{path}: scene {scene.name!r}: {error}")
                    continue
                if labelled.extra.get("unproven"):
                    complain(f"{path}: scene {scene.name!r}: the best labelling found is unproven")
                print(scene_to_json(labelled))
    return source.status
