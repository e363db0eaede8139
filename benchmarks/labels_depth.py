"""Names from real depth frames, through the whole pipeline, with built-in knowledge."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.tables import at_least, at_most, print_table
from spatial_context.evaluation.datasets import washington
from spatial_context.evaluation.objects import match_image_boxes
from spatial_context.formats.clouds import read_cloud
from spatial_context.formats.depth import Intrinsics
from spatial_context.formats.options import ReadOptions
from spatial_context.geometry.scene import UNKNOWN, SceneObject
from spatial_context.pipeline import Pipeline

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
    yield f"Washington: share of {len(mugs)} found mugs named `Mug`", share, at_least(share, 0.7)
    for category in ("cap", "bowl"):
        scores = [found.score for found in seen[category] if found.label != UNKNOWN]
        measure = f"Washington: highest score of a desk label on {len(seen[category])} {category}s"
        yield measure, max(scores, default=0.0), at_most(max(scores, default=0.0), 0.8)


def print_tables(data: Path) -> None:
    rows = [*tum_desk(data), *washington_table(data)]
    print_table("Real depth, built-in knowledge", ("Measure", "Result", "Target"), rows)
