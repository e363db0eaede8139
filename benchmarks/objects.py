"""Finding objects: accuracy and speed beside PCL and Open3D, each on one thread."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np

from benchmarks import peers, workloads
from benchmarks.overlap import Overlap, overlap
from benchmarks.tables import at_least, at_most, print_table, run_sections
from benchmarks.timing import CLOCK_NAME, median_ms, peak_megabytes, timed
from benchmarks.workloads import REPORTING_SEED
from spatial_context import simulation
from spatial_context.evaluation import datasets
from spatial_context.evaluation.datasets import labelled_files
from spatial_context.evaluation.matching import match_image_boxes, match_points
from spatial_context.evaluation.objects import Tally, tally
from spatial_context.formats.clouds import read_cloud
from spatial_context.formats.read_options import ReadOptions
from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.geometry.box import box_rows
from spatial_context.geometry.cloud import Cloud, has_return
from spatial_context.geometry.truth import LabelledScan
from spatial_context.pipeline import Pipeline, detect
from spatial_context.segmentation import SegmentationParameters
from spatial_context.settings import Settings

TIMING_ROUNDS = 3
ALL = Settings()
DESK = Settings(SegmentationParameters(preset="desk"))
ROOM = Settings(SegmentationParameters(preset="room"))

OURS, PCL, LCCP, OPEN3D = "Ours", "PCL, plane and Euclidean", "PCL, plane and LCCP", "Open3D"
ORGANISED = "PCL, organised planes and components"
PEERS = {PCL: peers.pcl_euclidean, LCCP: peers.pcl_lccp, OPEN3D: peers.open3d_dbscan}
SCORES = ["Overlap F", "Found", "Precision", "Recall"]

Peer = Callable[[Cloud], peers.Clustering]
Finder = Callable[[Cloud], Ints]
Row = Sequence[object]


def mosd(data: Path) -> None:
    organised = list(workloads.mosd(data, "test"))
    shuffled = [_shuffled(scan) for scan in organised]
    finders = {OURS: _ours(DESK), **{name: _theirs(peer) for name, peer in PEERS.items()}}
    scores = {name: _scores(finder, organised) for name, finder in finders.items()}
    of_all = _scores(_ours(ALL), organised)
    shuffled_scores = _scores(finders[OURS], shuffled)
    print_table(
        f"mOSD, {len(organised)} test frames",
        ["Method", *SCORES, "Target for F", "Target for found"],
        [
            [OURS, *scores[OURS], at_least(scores[OURS][0], 0.95), ""],
            ["Ours, preset all", *of_all, "", at_least(of_all[1], 0.93)],
            [
                "Ours, shuffled and colourless",
                *shuffled_scores,
                at_least(shuffled_scores[0], 0.9),
                "",
            ],
            *([name, *scores[name], "", ""] for name in PEERS),
        ],
    )


def speed(data: Path) -> None:
    tables = list(workloads.mosd(data, "test"))
    rooms = [file.read(datasets.NYU_CAMERA) for file in labelled_files([data / "nyu"])[::20]]
    trials = [
        ("mOSD, desk", tables, DESK, PCL, (6, 4)),
        ("mOSD, desk", tables, DESK, OPEN3D, ()),
        ("mOSD shuffled, desk", list(map(_shuffled, tables)), DESK, PCL, ()),
        ("NYU, all", rooms, ALL, ORGANISED, (4, 5)),
    ]

    def row(
        name: str, scans: list[LabelledScan], settings: Settings, peer: str, targets: Row
    ) -> Row:
        *ours, theirs = _times(scans, settings, {**PEERS, ORGANISED: peers.pcl_organised}[peer])
        ratios = [theirs / ms for ms in ours]
        return [name, *ours, peer, theirs, *ratios, "; ".join(map(at_least, ratios, targets))]

    print_table(
        f"Median ms a frame, {CLOCK_NAME}, one thread each",
        ["Frames", "Boxes", "Names", "Peer", "Its ms", "Boxes, times as fast", "Names", "Targets"],
        (row(*trial) for trial in trials),
    )


def washington(data: Path) -> None:
    found = defaultdict(list)
    for scan in datasets.washington(data):
        matches = match_image_boxes(detect(scan.cloud, ALL).point_ids, scan.boxes)
        for box, match in zip(scan.boxes, matches, strict=True):
            found[box.category].append(match > 0)
    every = [hit for hits in found.values() for hit in hits]
    rows = [[name, len(hits), float(mean(hits)), ""] for name, hits in sorted(found.items())]
    rows.append(["all", len(every), float(mean(every)), at_least(mean(every), 0.95)])
    print_table("Washington", ["Category", "Boxes", "Found", "Target"], rows)


def offices(_: Path) -> None:
    scans = list(simulation.office_scans(REPORTING_SEED, 60))

    def rows() -> Iterator[Row]:
        scores = _scores(_ours(ROOM), scans)
        yield [OURS, *scores, at_least(scores[2], 0.88), at_least(scores[3], 0.85)]
        yield ["Ours, preset all", *_scores(_ours(ALL), scans), "", ""]
        yield [PCL, *_scores(_theirs(partial(PEERS[PCL], recipe=peers.ROOM)), scans), "", ""]

    print_table(
        f"Simulated: 60 laser scans of four offices, seed {REPORTING_SEED}",
        ["Method", *SCORES, "Target for precision", "Target for recall"],
        rows(),
    )
    _print_recall_by_class("Simulated offices, by class", _ours(ROOM), scans)


def desks(_: Path) -> None:
    scans = list(simulation.desk_scans(REPORTING_SEED, 30))
    title = f"Simulated: 30 desks, seed {REPORTING_SEED}"
    print_table(title, ["Method", *SCORES], [[OURS, *_scores(_ours(DESK), scans)]])
    _print_recall_by_class("Simulated desks, by class", _ours(DESK), scans)


def bare_rooms(_: Path) -> None:
    def row(sensor: simulation.Sensor) -> Row:
        scans = simulation.bare_room_scans(REPORTING_SEED, 40, sensor)
        false = float(mean(len(detect(scan.cloud, DESK).grouping.objects) for scan in scans))
        return [type(sensor).__name__, false, at_most(false, 0.1)]

    print_table(
        f"Simulated: 40 bare rooms, desk preset, seed {REPORTING_SEED}",
        ["Sensor", "False objects a frame", "Target"],
        map(row, [simulation.Camera(), simulation.Laser()]),
    )


def hall(_: Path) -> None:
    room = simulation.fused_room(REPORTING_SEED, 200_000)
    length = float(np.ptp(room.cloud.points[:, 0])) + 0.3

    def row(rooms: int) -> Row:
        shifts = np.arange(rooms, dtype=np.float32)[:, None, None] * np.float32([length, 0, 0])
        colors = np.tile(room.cloud.colors, (rooms, 1))
        cloud = Cloud((room.cloud.points + shifts).reshape(-1, 3), colors)
        ids = detect(cloud, ALL).point_ids.reshape(rooms, -1)
        found = [len(match_points(of_room, room)) for of_room in ids]
        ms = median_ms(partial(detect, cloud, ALL), 1) / rooms
        return [round(rooms * length), float(mean(found)), min(found), ms]

    print_table(
        f"Simulated: one fused office of {len(room.classes)} things, repeated along a hall",
        ["Metres", "Found in a room", "In the worst room", "ms a room"],
        (row(max(round(metres / length), 1)) for metres in (0, 50, 150, 215)),
    )


def steadiness(data: Path) -> None:
    desks = list(simulation.desk_scans(REPORTING_SEED, 10))
    clouds = {
        "test56.pcd": [read_cloud(data / "pcd" / "test56.pcd", ReadOptions())] * 10,
        "mOSD": [scan.cloud for scan in workloads.mosd(data, "test")],
        "Simulated desks": [scan.cloud for scan in desks],
        "The same, 5,000 points": [Cloud(_shuffled(scan).cloud.points[:5000]) for scan in desks],
        "NYU": [file.read().cloud for file in labelled_files([data / "nyu"])[::20]],
        "ScanNet": [file.read().cloud for file in labelled_files([data / "scannet"])],
    }
    random = np.random.default_rng(0)

    def row(name: str) -> Row:
        pairs = ((_boxes(it), _boxes(_without_some_points(it, random))) for it in clouds[name])
        moves = np.concatenate([abs(a[:, None] - b).max(2).min(1, initial=9) for a, b in pairs])
        near, far = (float(np.mean(moves < metres)) for metres in (0.02, 0.1))
        return [name, len(moves), near, far, at_least(near, 0.9)]

    print_table(
        "Centres and sizes after dropping 1% of the points",
        ["Input", "Boxes", "Within 2 cm", "Within 10 cm", "Target"],
        map(row, clouds),
    )


def scaling(_: Path) -> None:
    def desk(scale: float) -> LabelledScan:
        camera = simulation.Camera(round(640 * scale**0.5), round(480 * scale**0.5))
        return next(simulation.desk_scans(REPORTING_SEED, 1, camera))

    def room(scale: int) -> LabelledScan:
        return simulation.fused_room(REPORTING_SEED, 500_000 * scale)

    def row(name: str, make: Callable[[int], LabelledScan], settings: Settings) -> Row:
        calls = [partial(detect, make(scale).cloud, settings) for scale in (1, 10)]
        cells: list[object] = [name]
        for small, large in (map(median_ms, calls), map(peak_megabytes, calls)):
            cells += [small, large, large / small, at_most(large / small, 12)]
        return cells

    print_table(
        f"Simulated: ten times the points, {CLOCK_NAME}",
        ["Input", "ms", "ms at 10×", "Ratio", "Target", "MB", "MB at 10×", "Ratio", "Target"],
        [
            row("Desk, 640×480", desk, DESK),
            row("The same, shuffled", lambda scale: _shuffled(desk(scale)), DESK),
            row("Fused room, 500,000 points", room, ALL),
        ],
    )


def odd_clouds(_: Path) -> None:
    organised = next(simulation.desk_scans(REPORTING_SEED, 1)).cloud.points
    points = organised[has_return(organised)]
    clouds = {
        "A desk, unorganised": points,
        "With one point a kilometre away": np.vstack([points, np.float32([[0, 0, 1000]])]),
        "In map coordinates": points + np.array([500_000.0, 6_500_000.0, 100.0]),
        "All points equal": np.ones_like(points),
        "A single plane": points * np.float32([1, 1, 0]) + np.float32([0, 0, 1]),
        "Three points": points[:3],
    }
    calls = {name: partial(detect, Cloud(cloud), DESK) for name, cloud in clouds.items()}
    rows = (
        [name, len(call().grouping.objects), median_ms(call), peak_megabytes(call)]
        for name, call in calls.items()
    )
    print_table(f"Simulated: odd clouds, {CLOCK_NAME}", ["Cloud", "Objects", "ms", "MB"], rows)


def _ours(settings: Settings) -> Finder:
    return lambda cloud: detect(cloud, settings).point_ids


def _theirs(peer: Peer) -> Finder:
    return lambda cloud: peer(cloud).point_ids(cloud)


def _scores(finder: Finder, scans: Sequence[LabelledScan]) -> list[float]:
    point_ids = [finder(scan.cloud) for scan in scans]
    overall = Overlap.mean(map(overlap, point_ids, scans))
    pooled = sum(map(tally, point_ids, scans), Tally())
    return [overall.f, overall.found, pooled.precision, pooled.recall]


def _print_recall_by_class(title: str, finder: Finder, scans: Sequence[LabelledScan]) -> None:
    seen, found = Counter[str](), Counter[str]()
    for scan in scans:
        matched = set(match_points(finder(scan.cloud), scan).values())
        for instance in scan.classes.keys() - scan.optional:
            seen[scan.classes[instance]] += 1
            found[scan.classes[instance]] += instance in matched
    rows = ([name, seen[name], found[name] / seen[name]] for name in sorted(seen))
    print_table(title, ["Class", "In view", "Recall"], rows)


def _times(scans: Sequence[LabelledScan], settings: Settings, peer: Peer) -> list[float]:
    """To boxes, through names, and the peer's. They take turns, so all meet cold caches."""
    times = []
    for _ in range(TIMING_ROUNDS):
        with Pipeline(settings) as pipeline:
            for scan in scans:
                detection, boxes = timed(partial(detect, scan.cloud, settings))
                names = boxes + timed(partial(pipeline.interpret, detection))[1]
                times.append((boxes, names, peer(scan.cloud).milliseconds))
    return list(map(median, zip(*times, strict=True)))


def _boxes(cloud: Cloud) -> Floats:
    return box_rows([found.box for found in detect(cloud, ALL).grouping.objects])[:, :6]


def _without_some_points(cloud: Cloud, random: np.random.Generator) -> Cloud:
    kept = random.random(cloud.points.shape[:-1]) > 0.01
    if cloud.organised:
        return replace(cloud, points=np.where(kept[..., None], cloud.points, np.float32("nan")))
    return Cloud(cloud.points[kept], None if cloud.colors is None else cloud.colors[kept])


def _shuffled(scan: LabelledScan) -> LabelledScan:
    """The returns alone, unorganised, colourless and in random order."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(has_return(scan.cloud.points)))
    cloud = Cloud(scan.cloud.points.reshape(-1, 3)[order])
    return LabelledScan(scan.name, cloud, scan.truth.ravel()[order])


if __name__ == "__main__":
    sections = (
        mosd,
        speed,
        washington,
        offices,
        desks,
        bare_rooms,
        hall,
        steadiness,
        scaling,
        odd_clouds,
    )
    run_sections(__doc__, {section.__name__: section for section in sections})
