"""``spatial-context train``: fit the grouping to labelled scans."""

from argparse import Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path

from spatial_context.appearance import ImageModelParameters, image_model
from spatial_context.cli.finding import intrinsics_of
from spatial_context.discovery.grouping import load_appearance_model, load_model
from spatial_context.discovery.grouping.model import GroupingModel
from spatial_context.errors import InputError
from spatial_context.evaluation.datasets import labelled_files
from spatial_context.training.appearance.appearance_fitting import fit_appearance
from spatial_context.training.grouping.fitting import fit_model, segmented_variants


def main(arguments: Namespace) -> None:
    out, intrinsics = arguments.out, intrinsics_of(arguments)
    _check_replaceable(out, arguments.appearance)
    files = [file for file in labelled_files(arguments.scans) if file.fold not in arguments.folds]
    if not files:
        raise InputError("every room is in a fold that is left out")
    model: GroupingModel
    if arguments.appearance:
        geometric = load_model(arguments.model)
        name = arguments.image_model or ImageModelParameters.image_model
        model = fit_appearance(
            files, intrinsics, geometric, image_model(ImageModelParameters(image_model=name))
        )
    else:
        model = fit_model(segmented_variants(files, intrinsics))
    sizes = Counter(file.data_set for file in files)
    source = ", ".join(f"{size} scans of {name}" for name, size in sizes.items())
    replace(model, source=source).save(out)
    print(f"{out}: fitted to {source}")


def _check_replaceable(out: Path, appearance: bool) -> None:
    """Before the long fit, and so that nothing but a model of the same kind is overwritten."""
    if not out.parent.is_dir():
        raise InputError(f"{out.parent}: no such folder")
    load = load_appearance_model if appearance else load_model
    try:
        if out.exists():
            load(str(out), any_release=True)
    except InputError:
        raise InputError(
            f"{out}: it exists and is no model of this kind, so it is not replaced"
        ) from None
