"""Categories, identity from frame to frame, and the cost of a long life."""

import resource
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import fmean, mean, median

import numpy as np

from benchmarks import workloads
from benchmarks.tables import at_least, at_most, print_table, run_sections
from benchmarks.timing import CLOCK_NAME, timed
from spatial_context import simulation
from spatial_context.context import Labeller
from spatial_context.discovery import Discovery
from spatial_context.evaluation import datasets
from spatial_context.evaluation.category_trials import MatchedFrame, RealObject, Trial
from spatial_context.evaluation.discovery_experiments import SCORES, methods
from spatial_context.geometry.arrays import Ints
from spatial_context.geometry.scene import SceneObject
from spatial_context.pipeline import Detection, Pipeline, detect
from spatial_context.segmentation import SegmentationParameters
from spatial_context.settings import Settings

DESK, ROOM = Settings(), Settings(SegmentationParameters(preset="room"))
HEADER = ("Measure", "Figure", "Target")
SEEDS = (1000, 1001, 1002)
SHUFFLES = 5
LIFE, FRAMES = 10_000, 50


def life(data: Path) -> None:
    """First, so that the process's peak memory is this section's."""
    detections = []
    for scan in islice(datasets.washington(data), 20, 20 + FRAMES):
        detect(scan.cloud, DESK)
        detection, ms = timed(lambda cloud=scan.cloud: detect(cloud, DESK))
        detections.append(replace(detection, milliseconds=ms))
    there_and_back = (detections + detections[::-1]) * (LIFE // (2 * FRAMES) + 1)
    streams = {
        "Washington frames, back and forth": there_and_back,
        "The same, each stretched at random so that all is new": _stretched(there_and_back),
    }
    print_table(
        f"Scan {LIFE:,} against scan 100, with a memory file ({CLOCK_NAME}, medians of 100 scans)",
        ("Stream", "ms at 100", f"ms at {LIFE:,}", "Ratio", "Target", "Exemplars", "File, MB"),
        ((name, *_live(stream)) for name, stream in streams.items()),
    )
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print_table("Memory", HEADER, [("Peak of the process, MB", megabytes, at_most(megabytes, 500))])


def washington(data: Path) -> None:
    ours, published = Trial.of_methods(datasets.washington(data), DESK)
    online = ours.online()
    shuffled = [ours.shuffled(seed) for seed in range(SHUFFLES)]
    in_any_order = [trial.v_measure(trial.online()) for trial in shuffled]
    colorless = replace(ours, frames=[_without_color(frame) for frame in ours.frames])
    rows = [
        _at_least("V, in order", ours.v_measure(online), 0.92),
        *(
            (f"Both {kind}s have one category, their own", _shared(ours, online, kind), "yes")
            for kind in ("coffee_mug", "cap")
        ),
        _at_least(f"V, shuffled and untracked, worst of {SHUFFLES}", min(in_any_order), 0.8),
        _gap("in order", ours.v_measure(online), ours),
        _gap("shuffled", mean(in_any_order), shuffled[0]),
        _at_least("Identity, without poses", ours.identity(), 0.9),
        ("V, in order, without colour", colorless.v_measure(colorless.online()), ""),
        ("Identity, without poses or colour", colorless.identity(), ""),
    ]
    print_table("Washington", HEADER, rows)
    header = ("Memory", "Mugs labelled Mug", "Their mean score for it", "Other things labelled Mug")
    print_table("Washington, a second run", header, _naming_one_mug(ours))
    # Other clutter is unlabelled there, so precision would mean nothing.
    rows = [(name, *scores[1:]) for name, *scores in methods(ours, published)]
    print_table("Washington, by method", ("Method", *SCORES[1:]), rows)


def laser(_: Path) -> None:
    trials = [Trial.of_methods(simulation.office_scans(seed, 60), ROOM) for seed in SEEDS]
    tables = [list(methods(*pair)) for pair in trials]
    plain = mean(ours.v_measure(ours.online(furniture_metric="plain")) for ours, _ in trials)
    untracked = mean(ours.v_measure(replace(ours, tracked=False).online()) for ours, _ in trials)
    means = {
        rows[0][0]: np.mean([row[1:] for row in rows], axis=0) for rows in zip(*tables, strict=True)
    }
    title = f"60 simulated laser scans, mean of the seeds {', '.join(map(str, SEEDS))}"
    print_table(title, ("Method", *SCORES), [(name, *row.tolist()) for name, row in means.items()])
    online, _, batch, *rivals = (float(row[2]) for row in means.values())
    rows = [
        _at_least("V", online, 0.85),
        ("V of each seed", ", ".join(f"{table[0][3]:.3f}" for table in tables), ""),
        ("V with `furniture_metric: plain`", plain, ""),
        ("V without tracking", untracked, ""),
        _at_least("Lead over plain clustering and the published method", online - max(rivals), 0),
        ("Online against our batch", abs(online - batch), at_most(abs(online - batch), 0.03)),
    ]
    print_table("Simulated laser scans", HEADER, rows)


def drive(_: Path) -> None:
    drives = (simulation.drive_scans(seed, 100) for seed in SEEDS)
    kept = [Trial.of_methods(scans, DESK, ["online"])[0].identity() for scans in drives]
    (desks,) = Trial.of_methods(simulation.desk_scans(SEEDS[0], 30), DESK, ["online"])
    rows = [
        _at_least("Identity on drives of 100 frames, with poses", mean(kept), 0.98),
        ("Identity on each", ", ".join(f"{share:.3f}" for share in kept), ""),
        ("V on 30 unrelated desks", desks.v_measure(desks.online()), ""),
    ]
    print_table("Simulated RGB-D", HEADER, rows)


def speed(data: Path) -> None:
    scans = {"mOSD test": workloads.mosd(data), "Washington": datasets.washington(data)}
    rows = []
    for name, frames in scans.items():
        found = [(one.parts, one.grouping) for one in (detect(s.cloud, DESK) for s in frames)]
        for _ in range(2):  # The first pass loads the kernels.
            discovery = Discovery()
            ms = [timed(lambda it=it, d=discovery: d.observe(*it))[1] for it in found]
        rows.append((name, mean(len(it[1].objects) for it in found), median(ms), max(ms)))
    header = ("Frames", "Objects a frame", "Median ms", "Worst ms")
    print_table(f"Discovery.observe ({CLOCK_NAME})", header, rows)


def _live(stream: Iterable[Detection]) -> tuple[object, ...]:
    """Detection depends on no other scan, so each frame's is timed once and added."""
    with tempfile.TemporaryDirectory() as folder:
        memory = Path(folder, "memory.sqlite")
        with Pipeline(memory=memory) as pipeline:
            ms = [
                timed(lambda it=it: pipeline.interpret(it))[1] + it.milliseconds
                for it in islice(stream, LIFE + 50)
            ]
            examples = len(pipeline.discovery.catalogue.examples)
        megabytes = memory.stat().st_size / 1e6
    early, late = median(ms[50:150]), median(ms[-100:])
    return early, late, late / early, at_most(late / early, 1.5), examples, megabytes


def _stretched(detections: Iterable[Detection]) -> Iterator[Detection]:
    random = np.random.default_rng(0)
    for detection in detections:
        scale = np.exp(random.uniform(-1, 1, 2))[[0, 0, 1]]
        objects = tuple(
            replace(
                one,
                box=replace(
                    one.box, center=(*one.box.center * scale,), size=(*one.box.size * scale,)
                ),
            )
            for one in detection.grouping.objects
        )
        yield replace(
            detection,
            parts=replace(detection.parts, points=detection.parts.points * scale),
            grouping=replace(detection.grouping, objects=objects),
        )


def _shared(trial: Trial, categories: Ints, kind: str) -> str:
    """Whether the instances of a class have one commonest category, which no other has."""
    counts = defaultdict[RealObject, Counter[int]](Counter)
    for real, category in trial.found(categories):
        counts[real][category] += 1
    commonest = {real: count.most_common(1)[0][0] for real, count in counts.items()}
    own = [category for real, category in commonest.items() if real.category == kind]
    others = {category for real, category in commonest.items() if real.category != kind}
    return "yes" if len(own) == 2 and own[0] == own[1] not in {0, *others} else "**no**"


def _naming_one_mug(trial: Trial) -> Iterator[tuple[str, float, float, float]]:
    """Labels from the built-in knowledge, before and after one mug's category has a name."""
    discovery = Discovery()

    def run() -> list[tuple[bool, SceneObject]]:
        discovery.reset()
        labeller, found = Labeller(None), []
        for frame in trial.frames:
            objects = labeller.observe(discovery.observe(frame.parts, frame.grouping)).objects
            found += [(it.category == "coffee_mug", objects[i]) for i, it in frame.truth.items()]
        return found

    *_, last_mug = (one for is_mug, one in run() if is_mug and one.category)
    for memory, name in (("No names", ""), ("One mug's category named", "Mug")):
        discovery.name(last_mug.category, name)
        found = run()
        mugs = [one for is_mug, one in found if is_mug]
        yield (
            memory,
            fmean(one.label == "Mug" for one in mugs),
            fmean(dict([(one.label, one.score), *one.runners_up]).get("Mug", 0) for one in mugs),
            fmean(one.label == "Mug" for is_mug, one in found if not is_mug),
        )


def _without_color(frame: MatchedFrame) -> MatchedFrame:
    return replace(frame, parts=replace(frame.parts, colors=frame.parts.colors[:0]))


def _at_least(measure: str, figure: float, target: float) -> tuple[str, float, str]:
    return measure, figure, at_least(figure, target)


def _gap(order: str, online: float, trial: Trial) -> tuple[str, float, str]:
    gap = abs(online - trial.v_measure(trial.batch()))
    return f"Online against our batch, {order}", gap, at_most(gap, 0.03)


if __name__ == "__main__":
    run_sections(__doc__, {f.__name__: f for f in (life, washington, laser, drive, speed)})
