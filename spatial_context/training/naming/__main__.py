"""Fit the shape classifier and the built-in knowledge of rooms again, in about six minutes."""

import argparse
from pathlib import Path

from spatial_context.context.builtin.builtin_model import SHIPPED_KNOWLEDGE
from spatial_context.discovery.description.shape_classifier import SHIPPED_SHAPES
from spatial_context.evaluation.datasets import FOLDS
from spatial_context.training.naming.knowledge_fit import (
    ROOM_BOXES,
    SCANS,
    TABLE_VIDEO,
    Sources,
    fit_knowledge,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="the folder of public data sets")
    add("--out", type=Path, metavar="FOLDER", help="default: replace the package's own files")
    add("--leave-out", nargs="+", type=int, choices=range(FOLDS), default=(), help="folds of rooms")
    add(
        "--without",
        nargs="+",
        choices=(*ROOM_BOXES, *SCANS, TABLE_VIDEO),
        default=(),
        help="data sets",
    )
    arguments = parser.parse_args()
    if set(ROOM_BOXES) <= set(arguments.without):
        parser.error("rooms need boxes: put a scene file of your own in the place of one set")
    paths = [SHIPPED_SHAPES, SHIPPED_KNOWLEDGE]
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
        paths = [arguments.out / path.name for path in paths]
    shapes, knowledge = fit_knowledge(
        Sources.at(arguments.data, arguments.leave_out, arguments.without)
    )
    shapes.save(paths[0])
    knowledge.save(paths[1])
    print("wrote", *paths)


if __name__ == "__main__":
    main()
