"""``spatial-context evaluate``: rerun the experiments of either paper."""

import argparse
from collections.abc import Sequence
from typing import Any

from spatial_context.cli.experiments import evaluate_discovery, evaluate_labels

_SUBJECTS = {
    "labels": (evaluate_labels, "context labelling, on labelled scene files (the default)"),
    "discovery": (evaluate_discovery, "object discovery and categories, on labelled scans"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subjects = parser.add_subparsers(metavar="SUBJECT", dest="subject", required=True)
    for name, (command, summary) in _SUBJECTS.items():
        command.add_arguments(subjects.add_parser(name, help=summary, description=summary))
    parse = parser.parse_known_args

    # argparse has no default subcommand.
    def parse_as_labels(words: Sequence[str], namespace: Any = None) -> Any:
        explicit = not words or words[0] in (*_SUBJECTS, "-h", "--help")
        return parse(words if explicit else ["labels", *words], namespace)

    parser.parse_known_args = parse_as_labels  # type: ignore[method-assign,assignment]


def main(arguments: argparse.Namespace) -> int:
    return int(_SUBJECTS[arguments.subject][0].main(arguments))
