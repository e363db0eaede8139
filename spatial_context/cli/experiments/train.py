"""``spatial-context train``: fit the grouping to labelled scans."""

import argparse
import io
from pathlib import Path

from spatial_context.cli.experiments.labelled_input import add_labelled_input, intrinsics_of
from spatial_context.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_labelled_input(parser, "--leave-out", "fit without the rooms of these folds")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="FILE", help="the model to write"
    )


def main(arguments: argparse.Namespace) -> int:
    from spatial_context.discovery.grouping.model import load_model
    from spatial_context.training.grouping.fitting import train

    out = arguments.out
    if not out.parent.is_dir():
        raise InputError(f"{out.parent}: no such folder")
    if out.exists():
        try:
            load_model(str(out), any_release=True)
        except InputError:
            raise InputError(f"{out}: it exists and is no model, so it is not replaced") from None
    model = train(arguments.scans, intrinsics_of(arguments), arguments.folds)
    model.save(written := io.BytesIO())
    out.write_bytes(written.getvalue())
    print(f"{out}: fitted to {model.source}")
    return 0
