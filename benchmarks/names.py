"""Names from real depth frames, through the whole pipeline: built in, and taught from one view."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.tables import at_least, print_table, run_sections
from spatial_context.context import Bank, Labeller
from spatial_context.evaluation.datasets import washington
from spatial_context.evaluation.matching import match_image_boxes
from spatial_context.formats.clouds import read_cloud
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.geometry.box import Box
from spatial_context.geometry.rigid import rotation_about_z
from spatial_context.geometry.scene import Scene, SceneObject
from spatial_context.pipeline import Pipeline

WALK = ReadOptions(intrinsics=Intrinsics(495.57, 495.48, 269.50, 169.19))
# The frame that shows the whole sofa, and a row and column on it. Model-labelled.
SOFA_FRAME, SOFA_PIXEL = 168, (150, 290)
PADDING, NAME = 0.15, "Taught"
TUM = ReadOptions(intrinsics=Intrinsics(521, 521, 325, 250), depth_scale=5000)
# The column and row of a pixel on each object in each frame. Model-labelled, from the pictures.
TUM_PIXELS = (
    {"Monitor": (310, 180), "Keyboard": (290, 290), "Mouse": (395, 343), "Mug": (458, 330)},
    {"Monitor": (290, 190), "Keyboard": (270, 308), "Mouse": (356, 350), "Mug": (418, 335)},
)


def tum_desk(data: Path) -> Iterator[tuple[object, ...]]:
    with Pipeline() as pipeline:
        frames = sorted((data / "tum_desk").glob("*_depth.png"))
        for path, pixels in zip(frames, TUM_PIXELS, strict=False):
            scan = pipeline.process(read_cloud(path, TUM))
            objects = {found.id: found for found in scan.scene.objects}
            for name, (column, row) in pixels.items():
                found = objects.get(scan.point_ids[row, column])
                label, score = (found.label, found.score) if found else ("no box", None)
                verdict = "met" if label == name else "**missed**"
                yield (
                    f"TUM {path.stem}: {name.lower()} is {label}, score",
                    score,
                    f"named, {verdict}",
                )


def washington_table(data: Path) -> Iterator[tuple[object, ...]]:
    seen: dict[str, list[SceneObject]] = defaultdict(list)
    with Pipeline() as pipeline:
        for frame in washington(data):
            scan = pipeline.process(frame.cloud)
            objects = {found.id: found for found in scan.scene.objects}
            for box, key in zip(
                frame.boxes, match_image_boxes(scan.point_ids, frame.boxes), strict=True
            ):
                if key:
                    seen[box.category].append(objects[key])
    mugs = seen["coffee_mug"]
    share = float(np.mean([found.label == "Mug" for found in mugs]))
    yield f"Washington: share of {len(mugs)} found mugs named `Mug`", share, at_least(share, 0.99)
    for category, objects in seen.items():
        counts = Counter(found.label for found in objects).most_common(3)
        yield f"Washington: {category}", ", ".join(f"{n} {name}" for name, n in counts), ""


def is_within(box: Box, whole: Box) -> bool:
    """Whether a box is a view of the whole: amid it, and not much smaller."""
    offset = np.subtract(box.center, whole.center) @ rotation_about_z(whole.yaw)
    amid = (np.abs(offset) <= np.array(whole.size) / 2 + PADDING).all()
    return bool(amid and 0.4 <= max(box.size) / max(whole.size) <= 2.5)


def uses(scenes: list[Scene], frame: int, shown: SceneObject, whole: Box) -> tuple[int, int, int]:
    """In the other frames: right uses of the name, all its uses, and views of the thing."""
    objects = (replace(it, label=NAME if it is shown else None) for it in scenes[frame].objects)
    right = given = views = 0
    with Bank() as bank:
        confirmed = tuple(replace(it, confirmed=bool(it.label)) for it in objects)
        bank.correct([replace(scenes[frame], objects=confirmed)])
        labeller = Labeller(bank)
        for scene in scenes[:frame] + scenes[frame + 1 :]:
            answers = labeller.observe(scene).objects
            named = [is_within(it.box, whole) for it in answers if it.label == NAME]
            right, given = right + sum(named), given + len(named)
            views += any(is_within(it.box, whole) for it in answers)
    return right, given, views


def taught_once(scenes: list[Scene], sofa: SceneObject) -> Iterator[tuple[object, ...]]:
    of_sofa = [
        (frame, found, sofa.box)
        for frame, scene in enumerate(scenes)
        for found in scene.objects
        if is_within(found.box, sofa.box) and max(found.box.size) > 0.7 * max(sofa.box.size)
    ]
    largest = [
        (frame, found, found.box)
        for frame in range(5, len(scenes), 18)
        for found in sorted(scenes[frame].objects, key=lambda it: -np.prod(it.box.size))[:1]
    ]
    for title, cases in (("The sofa", of_sofa[::4]), ("The largest thing in a frame", largest)):
        right, given, views = np.sum([uses(scenes, *case) for case in cases], axis=0).tolist()
        precision, recall = right / max(given, 1), right / views
        yield title, len(cases), precision, at_least(precision, 0.9), recall, at_least(recall, 0.5)


def walk(data: Path) -> tuple[list[Scene], SceneObject]:
    """Its scenes, and the sofa."""
    with Pipeline() as pipeline:
        frames = sorted((data / "walk").glob("*_depth.png"))
        scans = (pipeline.process(read_cloud(path, WALK)) for path in frames)
        scenes, ids = zip(*((it.scene, it.point_ids[SOFA_PIXEL]) for it in scans), strict=True)
    return [*scenes], next(it for it in scenes[SOFA_FRAME].objects if it.id == ids[SOFA_FRAME])


def desks(data: Path) -> None:
    rows = [*tum_desk(data), *washington_table(data)]
    print_table("From depth, built-in knowledge", ("Measure", "Result", "Target"), rows)


def once(data: Path) -> None:
    header = ("Taught", "Trials", "Uses that are right", "Target", "Views recognised", "Target")
    print_table("A name taught from one view of the walk", header, taught_once(*walk(data)))


if __name__ == "__main__":
    run_sections(__doc__, {"desks": desks, "once": once})
