"""``spatial-context evaluate objects``: things found and named in labelled scans."""

from argparse import Namespace
from contextlib import nullcontext

from tqdm import tqdm

from spatial_context.cli.finding import intrinsics_of, settings_of
from spatial_context.cli.terminal import markdown_table
from spatial_context.context import Bank
from spatial_context.errors import InputError
from spatial_context.evaluation.datasets import labelled_files
from spatial_context.evaluation.objects import FATES, count_things


def main(arguments: Namespace) -> None:
    files = labelled_files(arguments.scans)
    files = [file for file in files if file.fold in (arguments.folds or [file.fold])]
    if not files:
        raise InputError("no room is in those folds")
    scans = (file.read(intrinsics_of(arguments)) for file in tqdm(files, leave=False, disable=None))
    with Bank(arguments.bank) if arguments.bank else nullcontext() as bank:
        counts = count_things(scans, settings_of(arguments), bank)
    overall = markdown_table(
        f"{counts.fates.total()} things in {len(files)} scans",
        ["F", "Precision", "Recall", "Found and named", "Names right"],
        [[counts.f, counts.precision, counts.recall, counts.found_and_named, counts.names_right]],
    )
    rows = [[name, *(counts.fates[name, fate] for fate in FATES)] for name in counts.classes()]
    print(overall, markdown_table("By class", ["Class", *map(str.title, FATES)], rows), sep="\n")
