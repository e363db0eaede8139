"""``spatial-context evaluate labels``: the context paper's experiments, on any labelled scenes."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from spatial_context.cli.scenes.scene_input import SceneInput, add_scenes_argument
from spatial_context.errors import InputError

if TYPE_CHECKING:
    from spatial_context.evaluation.naming.context_experiments import Point
    from spatial_context.geometry import Scene

_CURVES = ("classes", "subsets", "ghosts", "noise", "grid")
_SPLITS = ("paper", "random", "desk")
_USUAL_CLASSES = 12
# Lists what an earlier evaluation wrote, which is all that a later one may replace.
_MANIFEST = ".evaluation"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scenes_argument(parser)
    parser.add_argument(
        "--out", type=Path, default=Path("evaluation"), metavar="DIR", help="default: evaluation"
    )
    experiments = (*_CURVES, "confusion")
    parser.add_argument(
        "--experiments", nargs="+", choices=experiments, default=experiments, help="default: all"
    )
    parser.add_argument(
        "--splits",
        nargs="+",
        choices=_SPLITS,
        help="the paper's sampling, five random folds, or five folds by group; default: all that "
        "the scenes allow for classes and confusion, and the paper's for the rest",
    )
    parser.add_argument(
        "--classes",
        nargs="+",
        metavar="NAME",
        help=f"in the order in which they join; default: the {_USUAL_CLASSES} commonest",
    )
    parser.add_argument("--subsets", type=int, default=30, metavar="N", help="default: 30")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")


def main(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from spatial_context.evaluation.naming import experiment_report as report
    from spatial_context.evaluation.naming.context_experiments import Experiments
    from spatial_context.evaluation.naming.protocol import ground_truth

    if arguments.subsets < 1 or arguments.seed < 0:
        raise InputError("--subsets must be 1 or more, and --seed 0 or more")
    source = SceneInput()
    scenes = ground_truth([scene for path in arguments.scenes for scene in source.read(path)])
    if source.status and not scenes:
        return source.status
    classes = _classes(scenes, arguments.classes)
    grouped = len({scene.group for scene in scenes}) > 1
    splits = arguments.splits or [split for split in _SPLITS if grouped or split != "desk"]
    write = _Writer(arguments.out)

    tables = ""
    every: dict[str, list[Point]] = {split: [] for split in splits}
    for name in dict.fromkeys(arguments.experiments):
        curves = {}
        for split in splits if arguments.splits or name in ("classes", "confusion") else splits[:1]:
            run = Experiments(
                scenes, classes, split, seed=arguments.seed, subsets=arguments.subsets
            )
            if name == "confusion":
                counts = run.confusion()
                write(f"confusion_{split}.csv", report.confusion_csv(counts, classes).encode())
                write(f"confusion_{split}.png", report.confusion_png(counts, classes, split))
                continue
            progress = tqdm(getattr(run, name)(), f"{name}, {split}", leave=False, disable=None)
            curves[split] = points = list(progress)
            every[split] += points
            print(text := report.markdown(points, split), flush=True)
            tables += text + "\n"
        if any(curves.values()):
            write(f"{name}.png", report.curves_png(curves))
            write("tables.md", tables.encode())
            write("figures.csv", report.points_csv(every).encode())
    print(f"Tables and plots are in {arguments.out}")
    return source.status


def _classes(scenes: list["Scene"], chosen: list[str] | None) -> list[str]:
    from spatial_context.context.labels.vocabulary import known_class
    from spatial_context.evaluation.naming.protocol import by_frequency

    present = by_frequency(scenes)
    classes = [known_class(name, present) for name in chosen or present[:_USUAL_CLASSES]]
    if len(set(classes)) < 2 or len(scenes) < 2:
        raise InputError("evaluation needs at least two labelled scenes and two classes")
    return list(dict.fromkeys(classes))


class _Writer:
    def __init__(self, folder: Path) -> None:
        self._folder, self._manifest = folder, folder / _MANIFEST
        folder.mkdir(parents=True, exist_ok=True)
        self._ours = set(self._manifest.read_text().split() if self._manifest.exists() else ())
        patterns = ("tables.md", "figures.csv", "confusion_*", *(f"{c}.png" for c in _CURVES))
        for path in (path for pattern in patterns for path in folder.glob(pattern)):
            if path.name not in self._ours:
                raise InputError(f"{path} was not written by `evaluate`; choose another --out")

    def __call__(self, name: str, content: bytes) -> None:
        self._ours.add(name)
        self._manifest.write_text("\n".join(sorted(self._ours)))
        (self._folder / name).write_bytes(content)
