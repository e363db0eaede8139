"""From arguments to settings, for the commands that find objects."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.settings import Settings, read_settings


def settings_of(arguments: Namespace) -> Settings:
    """The parameter file's, overridden by the arguments."""
    settings = read_settings(arguments.params) if arguments.params else Settings()
    discovery = given(arguments, "model", "appearance_model", "granularity")
    return replace(
        settings,
        segmentation=replace(settings.segmentation, **given(arguments, "preset")),
        discovery=replace(settings.discovery, **discovery),
        appearance=arguments.appearance or arguments.image_model is not None,
        image_model=replace(settings.image_model, **given(arguments, "image_model")),
        words=replace(settings.words, **given(arguments, "classes", "words_model")),
    )


def given(arguments: Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that the command line has."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def intrinsics_of(arguments: Namespace) -> Intrinsics | None:
    return Intrinsics(*arguments.intrinsics) if arguments.intrinsics else None
