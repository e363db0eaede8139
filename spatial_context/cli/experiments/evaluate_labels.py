"""``spatial-context evaluate labels``: the context paper's experiments, on any labelled scenes."""

from argparse import Namespace
from pathlib import Path

from tqdm import tqdm

from spatial_context.cli.arguments import CURVES, SPLITS, USUAL_CLASSES
from spatial_context.cli.scenes.scene_input import SceneInput
from spatial_context.cli.terminal import markdown_table
from spatial_context.context.labels.vocabulary import known_class
from spatial_context.errors import InputError
from spatial_context.evaluation.naming import experiment_report as report
from spatial_context.evaluation.naming.context_experiments import Experiments, Point
from spatial_context.evaluation.naming.protocol import by_frequency, ground_truth
from spatial_context.geometry import Scene

# Lists what an earlier evaluation wrote, which is all that a later one may replace.
_MANIFEST = ".evaluation"


def main(arguments: Namespace) -> int:
    if arguments.subsets < 1 or arguments.seed < 0:
        raise InputError("--subsets must be 1 or more, and --seed 0 or more")
    source = SceneInput()
    scenes = ground_truth(source.read(*arguments.scenes))
    if source.status and not scenes:
        return source.status
    classes = _classes(scenes, arguments.classes)
    grouped = len({scene.group for scene in scenes}) > 1
    splits = arguments.splits or [split for split in SPLITS if grouped or split != "desk"]
    write = _Writer(arguments.out)

    tables = ""
    every: dict[str, list[Point]] = {split: [] for split in splits}
    for name in dict.fromkeys(arguments.experiments):
        curves = {}
        on_every_split = arguments.splits or name in ("classes", "confusion")
        for split in splits if on_every_split else splits[:1]:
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
            text = "\n".join(markdown_table(*table) for table in report.tables(points, split))
            print(text, flush=True)
            tables += text + "\n"
        if any(curves.values()):
            write(f"{name}.png", report.curves_png(curves))
            write("tables.md", tables.encode())
            write("figures.csv", report.points_csv(every).encode())
    print(f"Tables and plots are in {arguments.out}")
    return source.status


def _classes(scenes: list[Scene], chosen: list[str] | None) -> list[str]:
    present = by_frequency(scenes)
    classes = [known_class(name, present) for name in chosen or present[:USUAL_CLASSES]]
    if len(set(classes)) < 2 or len(scenes) < 2:
        raise InputError("evaluation needs at least two labelled scenes and two classes")
    return list(dict.fromkeys(classes))


class _Writer:
    """Writes into a folder, and refuses one in which it could replace the user's own files."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._manifest = folder, folder / _MANIFEST
        folder.mkdir(parents=True, exist_ok=True)
        self._ours = set(self._manifest.read_text().split() if self._manifest.exists() else ())
        patterns = ("tables.md", "figures.csv", "confusion_*", *(f"{c}.png" for c in CURVES))
        for path in (path for pattern in patterns for path in folder.glob(pattern)):
            if path.name not in self._ours:
                raise InputError(f"{path} was not written by `evaluate`; choose another --out")

    def __call__(self, name: str, content: bytes) -> None:
        self._ours.add(name)
        self._manifest.write_text("\n".join(sorted(self._ours)))
        (self._folder / name).write_bytes(content)
