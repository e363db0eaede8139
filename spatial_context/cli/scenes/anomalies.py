"""``spatial-context anomalies``: what is out of place, and what is missing."""

import argparse

from spatial_context.cli.scenes.asking import add_scene_arguments, scene_queries


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scene_arguments(parser)


def main(arguments: argparse.Namespace) -> int:
    with scene_queries(arguments) as queries:
        return queries.answer(queries.questions.anomalies)
