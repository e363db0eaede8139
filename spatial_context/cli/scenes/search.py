"""``spatial-context search``: where an object of a class is likely to be."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from spatial_context.cli.scenes.asking import add_scene_arguments, scene_queries
from spatial_context.errors import InputError

if TYPE_CHECKING:
    from spatial_context.context.queries import Search
    from spatial_context.geometry import Scene


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("label", metavar="CLASS", help="what to look for, such as Mouse")
    add_scene_arguments(parser)
    parser.add_argument("--count", type=int, default=5, metavar="N", help="places (default: 5)")
    parser.add_argument(
        "--picture", type=Path, metavar="FILE", help="draw one scene's heat map, as .png or .jpg"
    )
    parser.add_argument("--maps", action="store_true", help="put the heat maps into the JSON")


def main(arguments: argparse.Namespace) -> int:
    arguments.json |= arguments.maps
    with scene_queries(arguments) as queries:
        if arguments.picture and len(queries.scenes) > 1:
            count = len(queries.scenes)
            raise InputError(f"--picture draws one scene: choose one of the {count} with --scene")

        def ask(scene: "Scene") -> "Search":
            search = queries.questions.search(scene, arguments.label, arguments.count)
            if arguments.picture:
                from spatial_context.report.heat import draw_search

                draw_search(arguments.picture, scene, search)
            return search if arguments.maps else replace(search, maps=())

        return queries.answer(ask)
