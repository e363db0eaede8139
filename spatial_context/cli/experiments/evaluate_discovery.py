"""``spatial-context evaluate discovery``: the discovery paper's experiments, on labelled scans."""

import argparse
from dataclasses import replace
from pathlib import Path

from spatial_context.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "scans",
        type=Path,
        metavar="FOLDER",
        help="scans as `simulate` writes them, or the Washington frames with their boxes.csv",
    )
    parser.add_argument("--preset", choices=("desk", "room"), help="default: desk")
    parser.add_argument("--params", type=Path, metavar="YAML", help="the nodes' parameter file")


def main(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from spatial_context.evaluation import datasets
    from spatial_context.evaluation.categories import Trial
    from spatial_context.evaluation.categories_experiments import experiments
    from spatial_context.settings import Settings, read_settings

    settings = read_settings(arguments.params) if arguments.params else Settings()
    if arguments.preset:
        segmentation = replace(settings.segmentation, preset=arguments.preset)
        settings = replace(settings, segmentation=segmentation)
    folder = arguments.scans
    boxed = (folder / "boxes.csv").exists()
    scans = datasets.washington(folder.parent, folder.name) if boxed else datasets.simulated(folder)
    trials = Trial.of_methods(tqdm(scans, unit=" scans", leave=False, disable=None), settings)
    if not any(frame.truth for frame in trials[0].frames):
        raise InputError(f"{arguments.scans}: no labelled object was found; try another --preset")
    for title, header, rows in experiments(*trials):
        print(f"### {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
        for row in rows:
            cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
            print(f"| {' | '.join(cells)} |")
        print(flush=True)
    return 0
