"""``spatial-context evaluate``: score on labelled data, or rerun the papers' experiments."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spatial_context.cli.experiments import (
    evaluate_discovery,
    evaluate_labels,
    evaluate_names,
    evaluate_objects,
)

_SUBJECTS = {
    "objects": (evaluate_objects, "things found and named, in labelled scans (their default)"),
    "labels": (evaluate_labels, "context labelling, on labelled scene files (their default)"),
    "names": (evaluate_names, "the built-in knowledge or a bank, on labelled scene files"),
    "discovery": (evaluate_discovery, "object discovery and categories, on labelled scans"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subjects = parser.add_subparsers(metavar="SUBJECT", dest="subject", required=True)
    for name, (command, summary) in _SUBJECTS.items():
        command.add_arguments(subjects.add_parser(name, help=summary, description=summary))
    parse = parser.parse_known_args

    # argparse has no default subcommand.
    def parse_by_input(words: Sequence[str], namespace: Any = None) -> Any:
        explicit = not words or words[0] in (*_SUBJECTS, "-h", "--help")
        subject = "objects" if any(map(_names_scans, words)) else "labels"
        return parse(words if explicit else [subject, *words], namespace)

    parser.parse_known_args = parse_by_input  # type: ignore[method-assign,assignment]


def _names_scans(word: str) -> bool:
    return word.endswith(("_depth.png", ".ply", ".pcd")) or any(Path(word).glob("*_truth.*"))


def main(arguments: argparse.Namespace) -> int:
    return int(_SUBJECTS[arguments.subject][0].main(arguments))
