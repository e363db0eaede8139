"""The arguments that name labelled scans, for the commands that fit to them or score on them."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spatial_context.formats.rgbd.pinhole import Intrinsics


def add_labelled_input(parser: argparse.ArgumentParser, folds_option: str, folds_help: str) -> None:
    add = parser.add_argument
    add(
        "scans",
        nargs="+",
        type=Path,
        metavar="FOLDER",
        help="scans with NAME_truth files beside them, or as `simulate` writes them",
    )
    add(
        "--intrinsics",
        nargs=4,
        type=float,
        metavar=("FX", "FY", "CX", "CY"),
        help="of depth images, if no file beside them gives them (a Kinect's at 640x480)",
    )
    add(
        folds_option,
        dest="folds",
        nargs="+",
        type=int,
        choices=range(5),
        default=(),
        metavar="FOLD",
        help=f"{folds_help}; each room is in one of 0 to 4",
    )


def intrinsics_of(arguments: argparse.Namespace) -> "Intrinsics | None":
    from spatial_context.formats.rgbd.pinhole import Intrinsics

    return Intrinsics(*arguments.intrinsics) if arguments.intrinsics else None
