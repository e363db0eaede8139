"""``spatial-context describe``: where things are, and why they have their labels."""

import argparse
from typing import TYPE_CHECKING

from spatial_context.cli.scenes.asking import add_scene_arguments, scene_queries

if TYPE_CHECKING:
    from spatial_context.context.queries import Description
    from spatial_context.geometry import Scene


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scene_arguments(parser)
    parser.add_argument(
        "--object",
        metavar="CLASS_OR_NUMBER",
        help="tell of this alone, and why it has its label; a number is an id, or else an index",
    )
    parser.add_argument(
        "--side",
        choices=("viewer", "object"),
        default="viewer",
        help="whose left and right: the viewer's (default), or each landmark's own",
    )


def main(arguments: argparse.Namespace) -> int:
    with scene_queries(arguments) as queries:

        def ask(scene: "Scene") -> "Description":
            if arguments.object is None:
                return queries.questions.describe(scene, side=arguments.side)
            return queries.questions.describe_called(scene, arguments.object, arguments.side)

        return queries.answer(ask)
