"""From arguments to settings, for the commands that find objects."""

from argparse import Namespace
from dataclasses import replace

from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.settings import Settings, read_settings


def settings_of(arguments: Namespace) -> Settings:
    """The parameter file's, overridden by the arguments."""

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


def intrinsics_of(arguments: Namespace) -> Intrinsics | None:
    return Intrinsics(*arguments.intrinsics) if arguments.intrinsics else None
