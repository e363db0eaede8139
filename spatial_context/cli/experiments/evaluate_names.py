"""``spatial-context evaluate names``: how well the knowledge as it is names labelled boxes."""

from argparse import Namespace
from contextlib import nullcontext

from spatial_context.cli.scenes.scene_input import SceneInput
from spatial_context.context import Bank, Labeller
from spatial_context.errors import InputError
from spatial_context.evaluation.naming.name_measures import names_given
from spatial_context.evaluation.naming.protocol import ground_truth


def main(arguments: Namespace) -> int:
    source = SceneInput()
    scenes = ground_truth(source.read(*arguments.scenes))
    with Bank(arguments.bank) if arguments.bank else nullcontext() as bank:
        names = names_given(Labeller(bank), scenes)
    if not len(names.truth):
        raise InputError("no box has a label from a person, other than walls, floors and the like")
    print(f"{len(names.truth)} boxes in {len(scenes)} scenes")
    for measure, value in names.measures().items():
        print(f"{value:.3f}  {measure}")
    if arguments.plot:
        from spatial_context.evaluation.naming.experiment_report import reliability_png

        arguments.plot.write_bytes(reliability_png({"all boxes": names}))
    return source.status
