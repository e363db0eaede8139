"""Names from depth frames, through the whole pipeline, with built-in knowledge."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from spatial_context.context.models.builtin import builtin_classes

from benchmarks.tables import at_least, at_most, print_table
from spatial_context.evaluation.datasets import washington
from spatial_context.evaluation.labels import Outcome
from spatial_context.evaluation.objects import match_image_boxes, match_points
from spatial_context.formats.clouds import read_cloud
from spatial_context.formats.files.depth import Intrinsics
from spatial_context.formats.read_options import ReadOptions
from spatial_context.geometry.scene import UNKNOWN, Scene, SceneObject
from spatial_context.pipeline import Pipeline
from spatial_context.simulation import desk_scans

SIMULATION_SEED, SIMULATED_DESKS = 1000, 40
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


def simulated_desks() -> Iterator[tuple[object, ...]]:
    """Every box on a table. One that is no whole object of a built-in class should be unknown."""
    truth, answers = [], []
    for simulated in desk_scans(SIMULATION_SEED, SIMULATED_DESKS):
        with Pipeline() as pipeline:
            scan = pipeline.process(simulated.cloud)
        matches = match_points(scan.point_ids, simulated)
        tables = {support.id for support in scan.scene.supports if not support.floor}
        for found in (found for found in scan.scene.objects if found.support in tables):
            true = simulated.classes.get(matches.get(found.id))
            truth.append(replace(found, label=true if true in builtin_classes() else UNKNOWN))
            answers.append(found)
    outcome = Outcome([Scene(tuple(truth))], [Scene(tuple(answers))])
    right = float(np.mean(outcome.labels == outcome.true_labels))
    yield f"Simulated desks: share of {len(truth)} boxes named rightly", right, ""
    yield "Simulated desks: expected calibration error", outcome.calibration_error, ""


def print_tables(data: Path) -> None:
    rows = [*tum_desk(data), *washington_table(data), *simulated_desks()]
    print_table("From depth, built-in knowledge", ("Measure", "Result", "Target"), rows)
