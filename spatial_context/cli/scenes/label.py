"""``spatial-context label``: name the boxes in scene files."""

from argparse import Namespace
from contextlib import nullcontext
from dataclasses import replace

from spatial_context.cli.scenes.scene_input import SceneInput, files_at
from spatial_context.cli.terminal import complain
from spatial_context.context import Bank, ContextParameters, Labeller
from spatial_context.errors import InputError
from spatial_context.formats.scene_files import scene_to_json

_PARAMETERS = ("features", "inference", "builtin")


def main(arguments: Namespace) -> int:
    parameters = ContextParameters()
    if arguments.params:
        from spatial_context.settings import read_settings

        parameters = read_settings(arguments.params).context
    chosen = {name: value for name in _PARAMETERS if (value := getattr(arguments, name))}
    source = SceneInput()
    with Bank(arguments.bank) if arguments.bank else nullcontext() as bank:
        labeller = Labeller(bank, replace(parameters, **chosen))
        for path in files_at(*arguments.scenes):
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
