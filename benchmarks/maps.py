"""The map of objects: a real walk, simulated patrols, changed and rescanned rooms, and speed."""

import csv
import itertools
import math
import tempfile
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import mean, median

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree

from benchmarks.map_measures import Counts, count_changes, count_things
from benchmarks.maps_patrol import Patrol
from benchmarks.tables import at_least, at_most, print_table, run_sections
from benchmarks.timing import clock
from spatial_context.context import Labeller
from spatial_context.evaluation.datasets import labelled_files
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.formats.scans import find_recordings
from spatial_context.geometry.box import Box
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.rigid import transformed
from spatial_context.map_questions import MapQuestions
from spatial_context.mapping import Keyframe, ObjectMap
from spatial_context.pipeline import Pipeline, Scan, detect
from spatial_context.settings import Settings
from spatial_context.simulation import Camera
from spatial_context.simulation.raycasting.world import FEWEST_RETURNS
from spatial_context.streams.shared_up import SharedUp

WALK = Intrinsics(495.57, 495.48, 269.50, 169.19)
# Model-labelled, from the pictures: a pixel on each thing, and a guess at its longest side.
WALK_THINGS = Path(__file__).with_name("walk_things.csv")
PATROLS, PATROL_SCANS = range(1000, 1005), 110
MANY_THINGS = 5000


def keyframe_of(pipeline: Pipeline, cloud: Cloud) -> tuple[Keyframe, Scan]:
    detection = detect(cloud, pipeline.settings)
    scan = pipeline.interpret(detection)
    return Keyframe.of(scan.parts, detection.grouping.object_of_part, scan.scene), scan


def walk_clouds(data: Path) -> Iterator[tuple[str, Cloud]]:
    """Each frame's number and cloud, posed in one upright world."""
    (recording,) = find_recordings([data / "walk"], ReadOptions(intrinsics=WALK), print)
    shared = SharedUp(Settings().segmentation)
    return ((it.name[:5], shared.oriented(it.load())) for it in recording.scans())


@cache
def walk_keyframes(data: Path, appearance: bool = False) -> list[Keyframe]:
    with Pipeline(Settings(appearance=appearance)) as pipeline:
        views = []
        for _, cloud in walk_clouds(data):
            pipeline.reset()  # So that no frame of one visit helps to name those of another.
            views.append(keyframe_of(pipeline, cloud)[0])
    return views


def visited(*visits: Iterable[Keyframe], object_map: ObjectMap | None = None) -> ObjectMap:
    object_map = object_map or ObjectMap(label=Labeller().label)
    for views in visits:
        object_map.begin_visit()
        for view in views:
            object_map.add(view)
        object_map.restart()
    return object_map


def boxes_of(object_map: ObjectMap) -> list[Box]:
    return [it.box for it in object_map.records()]


def walk(data: Path, appearance: bool = False) -> None:
    views = walk_keyframes(data, appearance)
    even, odd = views[::2], views[1::2]
    first = visited(even)
    ids, boxes = {it.id for it in first.records()}, boxes_of(first)
    both = visited(odd, object_map=first)
    kept = 100 * len(ids & {it.id for it in both.records()}) / len(ids)
    changed = 100 * len(both.changes()) / len(both.records())
    agreeing = 100 * count_things(boxes, boxes_of(visited(odd[::-1]))).f
    whole = visited(views)
    found, named = against_list(whole, data, views)
    print_table(
        f"walk/, {'with' if appearance else 'without'} the image model",
        ("Measure", "Figure", "Target"),
        [
            ("Even, then odd frames: ids kept, %", kept, at_least(kept, 90)),
            ("Things reported as changed, %", changed, at_most(changed, 5)),
            ("Even, and odd in reverse: records that agree, %", agreeing, at_least(agreeing, 75)),
            ("All frames: records", found.reported, None),
            (f"Against {found.true} model-labelled things: precision", found.precision, None),
            ("Recall", found.recall, None),
            (
                "Of those found: given a name; the right one",
                f"{named.reported}; {named.right}",
                None,
            ),
        ],
    )


def against_list(object_map: ObjectMap, data: Path, views: list[Keyframe]) -> tuple[Counts, Counts]:
    """A record is a listed thing if it has a point near its pixel's, and about its size."""
    things, records = (
        list(csv.DictReader(WALK_THINGS.read_text().splitlines())),
        object_map.records(),
    )
    costs = np.ones((len(things), len(records)))
    for (frame, cloud), view in zip(walk_clouds(data), views, strict=True):
        for thing, row in zip(things, costs, strict=True):
            if thing["frame"] != frame:
                continue
            y, x = int(thing["row"]), int(thing["column"])
            patch = cloud.points[y - 8 : y + 9, x - 8 : x + 9].reshape(-1, 3)
            if len(patch := patch[patch[:, 2] > 0]):
                place = transformed(view.sensor_pose, np.median(patch, axis=0))
                for index, record in enumerate(records):
                    gap = np.linalg.norm(record.points - place, axis=1).min()
                    misfit = abs(math.log2(max(record.box.size) / float(thing["metres"])))
                    row[index] = gap + 0.1 * misfit if gap < 0.15 and misfit < 1 else 1
    pairs = [it for it in zip(*linear_sum_assignment(costs), strict=True) if costs[it] < 1]
    names = [
        (things[i]["class"], records[j].label) for i, j in pairs if records[j].label != "unknown"
    ]
    right = sum(true == given for true, given in names)
    return Counts(len(pairs), len(records), len(things)), Counts(right, len(names), len(pairs))


def patrols(_: Path) -> None:
    things = changes = Counts()
    for seed in PATROLS:
        patrol, object_map = Patrol(seed), ObjectMap()
        for visit, world in enumerate(patrol.worlds):
            views, sightings = [], np.zeros(len(world.objects) + 1, int)
            with Pipeline() as pipeline:
                for scan in patrol.scans(visit, PATROL_SCANS, Camera(320, 240)):
                    views.append(keyframe_of(pipeline, scan.cloud)[0])
                    returns = np.bincount(scan.truth.ravel(), minlength=len(sightings))
                    sightings += returns >= FEWEST_RETURNS
            visited(views, object_map=object_map)
            seen, unseen = (
                [it.box for id_, it in world.objects.items() if (sightings[id_] >= 3) == wanted]
                for wanted in (True, False)
            )
            things += count_things(boxes_of(object_map), seen, unseen)
            true = [
                (it.before and it.before.box, it.after and it.after.box) for it in patrol.changes
            ]
            changes += count_changes(object_map.changes(), true if visit else [])
    rows = (
        ("Records against true things, F", things.f),
        ("Changes: precision", changes.precision),
        ("Changes: recall", changes.recall),
    )
    print_table(
        f"{len(PATROLS)} simulated patrols of two visits, with {changes.true} changes",
        ("Measure", "Figure", "Target"),
        [(name, figure, at_least(figure, 0.9)) for name, figure in rows],
    )


def changed_scan(cloud: Cloud, scan: Scan, seed: int) -> tuple[Cloud, list] | None:
    """One found thing on the floor goes to the freest of some places, and any other is removed."""
    random, ids, points = np.random.default_rng(seed), scan.point_ids, cloud.points.copy()
    floor = min(it.height for it in scan.scene.supports)
    found = [it for it in scan.scene.objects if (ids == it.id).sum() >= 100]
    movable = [it for it in found if max(it.box.size) < 1.6 and it.box.bottom < floor + 0.15]
    if not movable or len(found) < 2:
        return None
    moved = movable[random.integers(len(movable))]
    removed = [it for it in found if it is not moved][random.integers(len(found) - 1)]
    upright = transformed(scan.scene.sensor_pose, points)
    shifts = random.choice(upright[upright[:, 2] < floor + 0.05], 300) - moved.box.center
    shifts[:, 2] = 0
    shifts = shifts[np.linalg.norm(shifts, axis=1) > 1]
    obstacles = cKDTree(upright[(upright[:, 2] > floor + 0.12) & (ids != removed.id), :2])
    if not len(shifts):
        return None
    shift = shifts[obstacles.query((shifts + moved.box.center)[:, :2])[0].argmax()]
    points[ids == moved.id] += shift @ scan.scene.sensor_pose[:3, :3]
    kept, after = ids != removed.id, replace(moved.box, center=tuple(moved.box.center + shift))
    colors = None if cloud.colors is None else cloud.colors[kept]
    return Cloud(points[kept], colors), [(moved.box, after), (removed.box, None)]


def scans(data: Path) -> None:
    files, views, changes, trials = labelled_files([data / "scannet"]), [], Counts(), 0
    with Pipeline() as pipeline:
        for file in files:
            view, scan = keyframe_of(pipeline, cloud := file.read().cloud)
            views.append(view)
            for changed, true in filter(None, (changed_scan(cloud, scan, it) for it in range(3))):
                object_map = visited([view], [keyframe_of(pipeline, changed)[0]])
                changes, trials = changes + count_changes(object_map.changes(), true), trials + 1
    joined: dict[bool, list[bool]] = {True: [], False: []}
    for (a, first), (b, second) in itertools.permutations(zip(files, views, strict=True), 2):
        if a.room == b.room or (a.stem.name.endswith("00") and b.stem.name.endswith("00")):
            joined[a.room == b.room].append(len(visited([first], [second]).submaps) == 1)
    reported, others = 100 * changes.recall, (changes.reported - changes.right) / trials
    print_table(
        f"scannet/: {trials} trials with one found thing moved and one removed; and rescans",
        ("Measure", "Figure", "Target"),
        [
            ("Reported, %", reported, at_least(reported, 80)),
            ("Other changes in a room", others, at_most(others, 1)),
            (
                "Rescans in another frame: recognised",
                f"{sum(joined[True])} of {len(joined[True])}",
                None,
            ),
            (
                "Other rooms: kept apart",
                f"{joined[False].count(False)} of {len(joined[False])}",
                None,
            ),
        ],
    )


def multiplied(object_map: ObjectMap, things: int) -> None:
    """Fill the map with copies of its room, in a grid of 15 m."""
    submap, state = object_map.submap, object_map.state
    surfels, records = submap.surfels.table[submap.surfels.rows()], object_map.records()
    copies = math.ceil(things / len(records))
    for copy in range(1, copies):
        shift, added = np.array([*divmod(copy, 12), 0]) * 15.0, surfels.copy()
        first, submap.next_owner = submap.next_owner, submap.next_owner + surfels["owner"].max() + 1
        added["point"] += shift
        added["owner"][added["owner"] > 0] += first
        submap.surfels.assign(submap.surfels.add(added), added["owner"])
        for record in map(deepcopy, records):
            record.id, record.owner, record.on = state.next_id, record.owner + first, None
            record.box = replace(record.box, center=tuple((record.box.center + shift).tolist()))
            record.points, record.rest = record.points + shift, record.box.center
            submap.records[record.owner] = record
            state.add(record)
    submap.next_owner = int(submap.next_owner)


def speed(data: Path) -> None:
    views, labeller = walk_keyframes(data), Labeller()

    def row(things: int) -> tuple[object, ...]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "map.sqlite")
            with ObjectMap(path, create=True, label=labeller.label) as object_map:
                multiplied(visited(views[::2], object_map=object_map), things)
                object_map.save()
                frames, questions, finds = [], MapQuestions(object_map, labeller), []
                for index, view in enumerate(views[1::2]):
                    start = clock()
                    object_map.add(replace(view))  # Without what the view has cached.
                    if index % 12 == 11:  # As at 30 Hz, where every fifth frame is a keyframe.
                        object_map.update()
                        object_map.save()
                    frames.append(1000 * (clock() - start))
                label = max(object_map.records(), key=lambda it: it.label != "unknown").label
                for words in [label, "Toy"] * 10:
                    start = clock()
                    questions.find(words)
                    finds.append(1000 * (clock() - start))
                count = len(object_map.records())
            frame, find = mean(frames), median(finds[::2])
            figures = (
                median(frames),
                frame,
                frame / 5,
                at_most(frame / 5, 5),
                find,
                at_most(find, 10),
            )
            return count, *figures, median(finds[1::2]), path.stat().st_size / 1e6

    print_table(
        "A second visit of walk/, in a map with copies of its room; ms",
        (
            "Things", "Keyframe, median", "Mean, with naming and saving", "A frame at 30 Hz",
            "Target", "find", "Target", "find, by guesses", "File, MB",
        ),
        map(row, (1, MANY_THINGS)),
    )  # fmt: skip


if __name__ == "__main__":
    run_sections(
        __doc__,
        {
            "walk": walk,
            "patrols": patrols,
            "scans": scans,
            "speed": speed,
            "appearance": lambda data: walk(data, appearance=True),
        },
    )
