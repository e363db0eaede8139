"""``spatial-context evaluate objects``: things found and named in labelled scans."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

from spatial_context.cli.experiments.labelled_input import add_labelled_input, intrinsics_of
from spatial_context.cli.finding import add_finding_arguments, settings_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_labelled_input(parser, "--folds", "score only the rooms of these folds")
    add_finding_arguments(parser)
    parser.add_argument("--bank", type=Path, metavar="FILE", help="name from this knowledge bank")


def main(arguments: argparse.Namespace) -> int:
    from contextlib import nullcontext

    from tqdm import tqdm

    from spatial_context.context import Bank
    from spatial_context.errors import InputError
    from spatial_context.evaluation.labelled_files import labelled_files
    from spatial_context.evaluation.things import FATES, count_things

    files = labelled_files(arguments.scans)
    files = [file for file in files if file.fold in (arguments.folds or [file.fold])]
    if not files:
        raise InputError("no room is in those folds")
    scans = (file.read(intrinsics_of(arguments)) for file in tqdm(files, leave=False, disable=None))
    with Bank(arguments.bank) if arguments.bank else nullcontext() as bank:
        counts = count_things(scans, settings_of(arguments), bank)
    print_table(
        f"{counts.fates.total()} things in {len(files)} scans",
        ["F", "Precision", "Recall", "Found and named", "Names right"],
        [[counts.f, counts.precision, counts.recall, counts.found_and_named, counts.names_right]],
    )
    rows = [[name, *(counts.fates[name, fate] for fate in FATES)] for name in counts.classes()]
    print_table("By class", ["Class", *map(str.title, FATES)], rows)
    return 0


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"### {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |")
    print(flush=True)
