"""``spatial-context train``: fit the grouping to labelled scans."""

import io
from argparse import Namespace

from spatial_context.appearance import ImageModelParameters, image_model
from spatial_context.cli.finding import intrinsics_of
from spatial_context.discovery.grouping.by_appearance.appearance_model import load_appearance_model
from spatial_context.discovery.grouping.model import GroupingModel, load_model
from spatial_context.errors import InputError
from spatial_context.training.appearance.appearance_fitting import train_appearance
from spatial_context.training.grouping.fitting import train, training_files


def main(arguments: Namespace) -> None:
    out = arguments.out
    if not out.parent.is_dir():
        raise InputError(f"{out.parent}: no such folder")
    if out.exists():
        try:
            (load_appearance_model if arguments.appearance else load_model)(
                str(out), any_release=True
            )
        except InputError:
            raise InputError(
                f"{out}: it exists and is no model of this kind, so it is not replaced"
            ) from None
    intrinsics = intrinsics_of(arguments)
    if arguments.appearance:
        files, geometric = (
            training_files(arguments.scans, arguments.folds),
            load_model(arguments.model),
        )
        source = arguments.image_model or ImageModelParameters.image_model
        dense = image_model(ImageModelParameters(image_model=source))
        model: GroupingModel = train_appearance(files, intrinsics, geometric, dense)
    else:
        model = train(arguments.scans, intrinsics, arguments.folds)
    model.save(written := io.BytesIO())
    out.write_bytes(written.getvalue())
    print(f"{out}: fitted to {model.source}")
