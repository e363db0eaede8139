"""``spatial-context evaluate discovery``: the discovery paper's experiments, on labelled scans."""

from argparse import Namespace

from tqdm import tqdm

from spatial_context.cli.finding import settings_of
from spatial_context.cli.terminal import markdown_table
from spatial_context.errors import InputError
from spatial_context.evaluation import datasets
from spatial_context.evaluation.category_trials import Trial
from spatial_context.evaluation.discovery_experiments import experiments


def main(arguments: Namespace) -> None:
    settings = settings_of(arguments)
    folder = arguments.scans
    boxed = (folder / "boxes.csv").exists()
    scans = datasets.washington(folder.parent, folder.name) if boxed else datasets.simulated(folder)
    trials = Trial.of_methods(tqdm(scans, unit=" scans", leave=False, disable=None), settings)
    if not any(frame.truth for frame in trials[0].frames):
        raise InputError(f"{arguments.scans}: no labelled object was found; try another --preset")
    for table in experiments(*trials):
        print(markdown_table(*table), flush=True)
