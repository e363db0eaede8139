"""What the camera adds: finding, names, words, teaching, a detector, and their speed."""

import csv
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.ndimage import find_objects

from benchmarks.tables import at_least, at_most, print_table, run_sections
from benchmarks.timing import SPATIAL_CONTEXT, median_ms, median_ms_over, run_command
from benchmarks.true_detections import with_true_boxes
from spatial_context.appearance import WordParameters, WordScorer
from spatial_context.appearance.models.checkpoints import DINOV2
from spatial_context.appearance.models.dinov2 import TOKENS, Dinov2
from spatial_context.context import Bank, Labeller, builtin_class
from spatial_context.context.labels.vocabulary import word_key
from spatial_context.evaluation import datasets
from spatial_context.evaluation.category_trials import MatchedFrame, Trial
from spatial_context.evaluation.datasets import labelled_files
from spatial_context.evaluation.objects import ThingCounts
from spatial_context.geometry.scene import Scene
from spatial_context.geometry.truth import LabelledScan
from spatial_context.pipeline import Pipeline, detect
from spatial_context.settings import Settings

APPEARANCE = Settings(appearance=True)
UNSEEN_FOLD = 0  # No shipped model was fitted to its rooms.
# The kinds of the RGB-D Object Dataset, from which Washington's six come, but for "food cup".
NAMES = (
    "apple, ball, banana, bell pepper, binder, bowl, calculator, camera, cap, cell phone,"
    " cereal box, coffee mug, comb, dry battery, flashlight, food bag, food box, food can,"
    " food jar, garlic, glue stick, greens, hand towel, instant noodles, keyboard, kleenex, lemon,"
    " lightbulb, lime, marker, mushroom, notebook, onion, orange, peach, pear, pitcher, plate,"
    " pliers, potato, rubber eraser, scissors, shampoo, soda can, sponge, stapler, tomato,"
    " toothbrush, toothpaste, water bottle"
)
TRIALS = 10


def nyu(data: Path) -> Iterator[LabelledScan]:
    files = labelled_files([data / "nyu"])
    return (file.read(datasets.NYU_CAMERA) for file in files if file.fold == UNSEEN_FOLD)


def rooms(data: Path) -> None:
    counts: dict[str, ThingCounts] = defaultdict(ThingCounts)
    random, labeller = np.random.default_rng(0), Labeller()
    for scan in nyu(data):
        boxed = with_true_boxes(scan, 0.2, random).cloud
        for name, cloud, settings in (
            ("Geometry", scan.cloud, Settings()),
            ("Appearance and context", scan.cloud, APPEARANCE),
            ("True image boxes, a fifth dropped", boxed, Settings()),
        ):
            with Pipeline(settings) as pipeline:
                found = pipeline.process(cloud)
            objects = found.scene.objects
            labels = {name: [it.label for it in objects]}
            if settings.appearance:
                blind = replace(
                    found.scene, objects=tuple(replace(it, evidence={}) for it in objects)
                )
                labels["Those objects, by context alone"] = [
                    it.label for it in labeller.label(blind).objects
                ]
                labels["Those objects, by appearance alone"] = [
                    next((it for it in one.evidence if one.evidence[it] >= 0.5), None)
                    for one in objects
                ]
            for row, names in labels.items():
                by_id = {it.id or 0: name for it, name in zip(objects, names, strict=True)}
                counts[row].add(found.point_ids, scan, by_id, builtin_class)
    print_table(
        "NYU frames of rooms that nothing was fitted to",
        ["With", "F", "Found and named", "Names right"],
        [[name, it.f, it.found_and_named, it.names_right] for name, it in counts.items()],
    )
    both, boxes = counts["Appearance and context"], counts["True image boxes, a fifth dropped"]
    print_table(
        "Targets",
        ["F", "Found and named", "Names right", "F with boxes"],
        [[at_least(both.f, 0.64), at_least(both.found_and_named, 0.5),
          at_least(both.names_right, 0.85), at_least(boxes.f, 0.7)]],
    )  # fmt: skip


class View:
    """A Washington frame's objects, before they are named.

    Attributes:
        kinds: By index, the kind of each object that matches a whole labelled box.
        within: Likewise, the kinds of all the boxes that it lies mostly in.
    """

    def __init__(
        self, frame: MatchedFrame, scene: Scene, point_ids: np.ndarray, boxes: list[dict]
    ) -> None:
        self.frame, self.scene, self.within = frame, scene, defaultdict(set)
        self.kinds = {index: it.category.replace("_", " ") for index, it in frame.truth.items()}
        for index, window in enumerate(find_objects(point_ids)):
            for box in boxes if window else ():
                rows, columns = (
                    slice(int(box[a]) - 1, int(box[b]))
                    for a, b in (("top", "bottom"), ("left", "right"))
                )
                if (
                    2 * (point_ids[rows, columns] == index + 1).sum()
                    > (point_ids[window] == index + 1).sum()
                ):
                    self.within[index].add(box["category"].replace("_", " "))


@cache
def washington(data: Path) -> list[View]:
    with (data / "washington/boxes.csv").open(newline="") as file:
        boxes = list(csv.DictReader(file))
    views = []
    with Pipeline(APPEARANCE) as pipeline:
        for scan in datasets.washington(data):
            found = detect(scan.cloud, APPEARANCE)
            frame = MatchedFrame.matched(found.parts, found.grouping, found.point_ids, scan)
            scene = pipeline.discovery.observe(found.parts, found.grouping)
            own = [box for box in boxes if box["frame"] == scan.name]
            views.append(View(frame, replace(scene, name=scan.name), found.point_ids, own))
    return views


def tally(views: Iterable[View], scenes: Iterable[Scene], kinds: Sequence[str]) -> np.ndarray:
    """Found objects of these kinds; those named so; uses of the names; and wrong uses."""
    counts, keys = np.zeros(4), {word_key(kind): kind for kind in kinds}
    for view, scene in zip(views, scenes, strict=True):
        for index, found in enumerate(scene.objects):
            kind, name = view.kinds.get(index), keys.get(word_key(found.label or ""))
            wrong = name is not None and name not in ({kind} if kind else view.within[index])
            counts += kind in kinds, kind in kinds and name == kind, name is not None, wrong
    return counts


def words(data: Path) -> None:
    views, scorer, labeller = (
        washington(data),
        WordScorer(WordParameters(classes=NAMES)),
        Labeller(),
    )
    kinds = sorted({kind for view in views for kind in view.kinds.values()})
    scenes = (labeller.observe(scorer.observe(view.scene)) for view in views)
    found, right, uses, wrong = tally(views, scenes, kinds)
    print_table(
        f"Washington's kinds among {len(scorer.names)} names",
        ["Boxes found", "Of those, named right", "Target", "Wrong uses of the six names"],
        [[found / sum(view.frame.labelled for view in views), right / found,
          at_least(right / found, 0.9), wrong / uses]],
    )  # fmt: skip


def taught(views: Sequence[View], kinds: Sequence[str], seed: int) -> np.ndarray:
    """Each kind from one view of one of its objects, in the first half of the recording."""
    random, counts, last = np.random.default_rng(seed), np.zeros(4), 0
    with Bank() as bank:
        for kind in kinds:
            sightings = [
                (number, index)
                for number, view in enumerate(views[: len(views) // 2])
                for index in view.kinds
                if view.kinds[index] == kind
            ]
            number, index = sightings[random.integers(len(sightings))]
            objects, last = list(views[number].scene.objects), max(last, number)
            objects[index] = replace(objects[index], label=kind, confirmed=True)
            bank.correct([replace(views[number].scene, objects=tuple(objects))])
        labeller, later = Labeller(bank), views[last + 1 :]
        counts += tally(later, (labeller.observe(view.scene) for view in later), kinds)
    return counts


def teaching(data: Path) -> None:
    views = washington(data)
    kinds = sorted({kind for view in views for kind in view.kinds.values()})
    blind = [View.__new__(View) for _ in views]
    for copy, view in zip(blind, views, strict=True):
        objects = tuple(replace(it, embedding=None) for it in view.scene.objects)
        vars(copy).update(vars(view), scene=replace(view.scene, objects=objects))
    trials = {
        "All six, by embeddings and boxes": [taught(views, kinds, seed) for seed in range(TRIALS)],
        "One kind at a time": [taught(views, [it], seed) for it in kinds for seed in range(2)],
        "All six, by boxes alone": [taught(blind, kinds, seed) for seed in range(TRIALS)],
    }
    totals = {name: np.sum(counts, axis=0).tolist() for name, counts in trials.items()}
    print_table(
        "Washington's kinds, each taught from one view",
        ["Taught", "Recognised later", "Target", "Wrong uses", "Target"],
        [
            [
                name,
                right / found,
                at_least(right / found, 0.9),
                wrong / uses,
                at_most(wrong / uses, 0.05),
            ]
            for name, (found, right, uses, wrong) in totals.items()
        ],
    )


def categories(data: Path) -> None:
    frames, rows = [view.frame for view in washington(data)], []
    blind = [replace(it, parts=replace(it.parts, embedding=None)) for it in frames]
    for name, chosen in (("Shape", blind), ("Shape and embeddings", frames)):
        trial = Trial(chosen, APPEARANCE.discovery)
        shuffled = trial.shuffled(0)
        rows.append(
            [
                name,
                trial.v_measure(trial.online()),
                shuffled.v_measure(shuffled.online()),
                trial.identity(),
            ]
        )
    print_table("Washington's same objects", ["By", "V", "V, shuffled", "Ids kept"], rows)


def models(data: Path) -> None:
    image = next(nyu(data)).cloud.colors
    assert image is not None
    exact, rows = Dinov2(DINOV2, exact=True), []
    for bits, threads in ((32, 2), (8, 1), (8, 2)):
        model = Dinov2(DINOV2, threads, exact=bits == 32)
        for tokens in (TOKENS // 4, 432, TOKENS, 1200):
            a, b = (it(image, tokens) for it in (model, exact))
            cosine = ((a * b).sum(2) / np.linalg.norm(a, axis=2) / np.linalg.norm(b, axis=2)).mean()
            size = f"{14 * a.shape[1]}×{14 * a.shape[0]}"
            rows.append(
                [
                    bits,
                    threads,
                    size,
                    median_ms(lambda m=model, t=tokens: m(image, t), 3),
                    float(cosine),
                ]
            )
    print_table("DINOv2-small", ["Bits", "Threads", "Input", "ms", "Cosine to 32 bits"], rows)


def speed(data: Path) -> None:
    scans, random = list(islice(nyu(data), 30)), np.random.default_rng(0)
    boxed = [with_true_boxes(scan, 0.2, random).cloud for scan in scans]
    rows = []
    for name, settings, clouds in (
        ("Geometry", Settings(), [scan.cloud for scan in scans]),
        ("With detections", Settings(), boxed),
        ("With appearance", APPEARANCE, [scan.cloud for scan in scans]),
    ):
        with Pipeline(settings) as pipeline:
            rows.append([name, median_ms_over(pipeline.process, clouds)])
    print_table("The library, on NYU frames", ["Pipeline", "ms"], rows)

    lens, rows = ("--intrinsics", 495.57, 495.48, 269.5, 169.19), []
    frames = len(list((data / "walk").glob("*_depth.png")))
    for options in ((), ("--classes", "fridge, kettle, mug", "--stride", 8)):
        with tempfile.TemporaryDirectory() as out:
            started = time.perf_counter()
            usage = run_command(
                [
                    *SPATIAL_CONTEXT,
                    "run",
                    data / "walk",
                    *lens,
                    "--out",
                    out,
                    "--appearance",
                    *options,
                ]
            )
            rate = frames / (8 if options else 1) / (time.perf_counter() - started)
        target = None if options else at_least(rate, 3)
        rows.append(
            [
                "--classes" * bool(options),
                rate,
                target,
                usage.megabytes,
                at_most(usage.megabytes, 1500),
            ]
        )
    print_table(
        "`run --appearance` on the walk, start-up included",
        ["With", "Frames/s", "Target", "MB", "Target"],
        rows,
    )


if __name__ == "__main__":
    sections = (rooms, words, teaching, categories, models, speed)
    run_sections(__doc__, {section.__name__: section for section in sections})
