"""Every command on scenes, from 2 to 200 boxes, and with banks of 10 to 50,000 scenes."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.labels import kth
from benchmarks.labels_speed import grown, of_size
from benchmarks.tables import print_table, run_sections
from benchmarks.timing import CLOCK_NAME, Usage
from benchmarks.workloads import REPORTING_SEED, command, scratch
from spatial_context.formats.scene_files import write_scenes

BOXES = (2, 10, 200)
BANKS = (10, 1000, 50_000)
QUESTIONS = (("label",), ("describe",), ("search", "Mouse"), ("anomalies",))

Row = Sequence[object]


def boxes(data: Path) -> None:
    scenes = kth(data)

    def rows(folder: Path) -> Iterator[Row]:
        files = [folder / f"{count}.jsonl" for count in BOXES]
        for path, count in zip(files, BOXES, strict=True):
            write_scenes(path, [next(of_size(scenes, count))])
        files.append(data / "kth" / "scenes.jsonl")
        for words in (*QUESTIONS, ("label", "--features", "ifrc")):
            command(*words, files[1])  # compiles, if need be
            yield f"`{' '.join(words)}`", *(_cost(command(*words, path)) for path in files)

    with scratch() as folder:
        header = ["Command", *(f"{count} boxes" for count in BOXES), f"{len(scenes)} scenes"]
        print_table(f"Built-in knowledge ({CLOCK_NAME})", header, rows(folder))


def banks(data: Path) -> None:
    scenes, random = kth(data), np.random.default_rng(REPORTING_SEED)

    def column(folder: Path, size: int) -> Iterator[tuple[str, Usage]]:
        bank, one, many = ("--bank", folder / "bank.db"), folder / "one.jsonl", folder / "all.jsonl"
        write_scenes(one, [next(of_size(scenes, 10))])
        write_scenes(many, grown(scenes, size, random))
        yield "`learn` them all", command("learn", many, *bank)
        yield "`learn` one more", command("learn", one, *bank)
        for words in (*QUESTIONS, ("label", "--features", "ifrc")):
            yield f"`{' '.join(words)}`", command(*words, one, *bank)
        for words in (
            ("classes",),
            ("export",),
            ("rename-class", "Mug", "Cup"),
            ("prune", size // 2),
        ):
            yield f"`bank {words[0]}`", command("bank", *words, *bank)

    columns = []
    for size in (BANKS[0], *BANKS):  # the first compiles, if need be
        with scratch() as folder:
            columns.append(dict(column(folder, size)))
    rows = ([name, *(_cost(usages[name]) for usages in columns[1:])] for name in columns[0])
    header = ["Command", *(f"{size:,} scenes" for size in BANKS)]
    print_table(f"One scene of 10 boxes, by the size of the bank ({CLOCK_NAME})", header, rows)


def _cost(usage: Usage) -> str:
    return f"{usage.seconds:.2f} s, {usage.megabytes:.0f} MB"


if __name__ == "__main__":
    run_sections(__doc__, {"boxes": boxes, "banks": banks})
