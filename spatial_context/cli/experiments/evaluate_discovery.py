"""``spatial-context evaluate discovery``: the discovery paper's experiments, on labelled scans."""

import argparse
from pathlib import Path

from spatial_context.cli.experiments.evaluate_objects import print_table
from spatial_context.cli.finding import add_finding_arguments, settings_of
from spatial_context.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "scans",
        type=Path,
        metavar="FOLDER",
        help="scans as `simulate` writes them, or the Washington frames with their boxes.csv",
    )
    add_finding_arguments(parser)


def main(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from spatial_context.evaluation import datasets
    from spatial_context.evaluation.category_trials import Trial
    from spatial_context.evaluation.discovery_experiments import experiments

    settings = settings_of(arguments)
    folder = arguments.scans
    boxed = (folder / "boxes.csv").exists()
    scans = datasets.washington(folder.parent, folder.name) if boxed else datasets.simulated(folder)
    trials = Trial.of_methods(tqdm(scans, unit=" scans", leave=False, disable=None), settings)
    if not any(frame.truth for frame in trials[0].frames):
        raise InputError(f"{arguments.scans}: no labelled object was found; try another --preset")
    for table in experiments(*trials):
        print_table(*table)
    return 0
