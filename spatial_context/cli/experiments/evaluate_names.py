"""``spatial-context evaluate names``: how well the knowledge as it is names labelled boxes."""

import argparse
from contextlib import ExitStack
from pathlib import Path

from spatial_context.cli.scenes.scene_input import SceneInput, add_scenes_argument
from spatial_context.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scenes_argument(parser)
    parser.add_argument("--bank", type=Path, metavar="FILE", help="default: built-in knowledge")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw the scores' reliability")


def main(arguments: argparse.Namespace) -> int:
    from spatial_context.context import Bank, Labeller
    from spatial_context.evaluation.naming.name_measures import names_given, reliability_png
    from spatial_context.evaluation.naming.protocol import ground_truth

    source = SceneInput()
    scenes = ground_truth([scene for path in arguments.scenes for scene in source.read(path)])
    with ExitStack() as stack:
        bank = stack.enter_context(Bank(arguments.bank)) if arguments.bank else None
        names = names_given(Labeller(bank), scenes)
    if not len(names.truth):
        raise InputError("no box has a label from a person, other than walls, floors and the like")
    print(f"{len(names.truth)} boxes in {len(scenes)} scenes")
    for measure, value in names.measures().items():
        print(f"{value:.3f}  {measure}")
    if arguments.plot:
        arguments.plot.write_bytes(reliability_png({"all boxes": names}))
    return source.status
