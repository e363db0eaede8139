"""The arguments that say how objects are found, for the commands that find them."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spatial_context.settings import Settings


def add_finding_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--preset",
        choices=("all", "desk", "room"),
        help="all (the default) reports every thing; desk, those on tables; room, furniture",
    )
    add("--model", metavar="FILE", help="group with this model, which `train` wrote")
    add("--granularity", type=float, help="from -3 to 3: above 0 splits more, below merges more")
    add("--appearance", action="store_true", help="use an image model too; needs its extra")
    add("--image-model", metavar="FOLDER", help="for that, a DINOv2's folder or name on the hub")
    add("--appearance-model", metavar="FILE", help="for that, what `train --appearance` wrote")
    add("--classes", metavar="NAMES", help='also name things by these words: "cap, soda can"')
    add("--words-model", metavar="FOLDER", help="for that, a SigLIP's folder or name on the hub")
    add("--params", type=Path, metavar="YAML", help="the parameter file that the nodes take")


def settings_of(arguments: argparse.Namespace) -> "Settings":
    """The parameter file's, overridden by the arguments."""
    from spatial_context.settings import Settings, read_settings

    def given(*names: str) -> dict:
        return {name: value for name in names if (value := getattr(arguments, name)) is not None}

    settings = read_settings(arguments.params) if arguments.params else Settings()
    return replace(
        settings,
        segmentation=replace(settings.segmentation, **given("preset")),
        discovery=replace(settings.discovery, **given("model", "appearance_model", "granularity")),
        appearance=arguments.appearance or arguments.image_model is not None,
        image_model=replace(settings.image_model, **given("image_model")),
        words=replace(settings.words, **given("classes", "words_model")),
    )
