"""Finding things in real rooms, by a grouping that is fitted anew without them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.tables import print_table, run_sections
from benchmarks.workloads import command, scratch
from spatial_context.discovery.grouping import GroupingParameters, group_by_scorers
from spatial_context.evaluation.datasets import NYU_CAMERA, LabelledFile, labelled_files
from spatial_context.evaluation.objects import ThingCounts
from spatial_context.geometry.parts import PART_CUES, SALIENCY_CUES, Parts
from spatial_context.geometry.truth import LabelledScan
from spatial_context.segmentation import SegmentationParameters, segment
from spatial_context.training.grouping.augmentation import as_raw_depth
from spatial_context.training.grouping.fitting import fit_model, segmented_variants

# What docs/training.md has the simulator add to the real scans.
SIMULATED = (
    "desks --scans 60 --seed 1",
    "desks --scans 40 --seed 2 --size 160 120",
    "desks --scans 20 --seed 3 --size 320 240",
    "offices --scans 40 --seed 1",
    "offices --scans 40 --seed 2",
    "offices --scans 32 --seed 3 --sensor camera",
    "drawn-tables --scans 30 --seed 1",
    "bare-rooms --scans 16 --seed 1",
)
# ScanNet has only nine rooms here, so more of its folds are held out.
HELD_OUT = {"nyu": (0,), "scannet": (1, 3)}
BACKGROUND_CUES = (*SALIENCY_CUES, "above_support", "plane_clearance", "wall_clearance")
ABLATIONS = {
    "All cues": (),
    "Without saliency": SALIENCY_CUES,
    "Nor the distances that it is made of": BACKGROUND_CUES,
}


def held_out(data: Path) -> None:
    nyu, scannet = (labelled_files([data / name]) for name in HELD_OUT)
    tests = {
        "NYU": [file.read(NYU_CAMERA) for file in nyu if _is_held_out(file)],
        "ScanNet": [file.read() for file in scannet if _is_held_out(file)],
    }
    random = np.random.default_rng(0)
    tests["NYU with simulated holes and noise"] = [as_raw_depth(it, random) for it in tests["NYU"]]
    tests["NYU without colour"] = [
        replace(scan, cloud=replace(scan.cloud, colors=None)) for scan in tests["NYU"]
    ]

    def rows() -> Iterator[Sequence[object]]:
        with scratch() as folder:
            others = [*_simulated(folder), *sorted((data / "mosd").glob("learn*_depth.png"))]
            seen = [file for file in nyu + scannet if not _is_held_out(file)]
            examples = segmented_variants(seen + labelled_files(others))
            for name, cues in ABLATIONS.items():
                model = fit_model([replace(it, parts=_without(it.parts, cues)) for it in examples])
                model.save(path := folder / f"{name}.npz")
                yield [name, *(_scores(scans, path, cues) for scans in tests.values())]
        theirs = ThingCounts()
        for scan in tests["NYU"]:
            theirs.add(peers.pcl_organised(scan.cloud).point_ids(scan.cloud), scan)
        yield ["PCL, organised planes and components", _cell(theirs), "", "", ""]

    titles = (f"{name}, {len(scans)} scans" for name, scans in tests.items())
    print_table("F (precision, recall) in rooms that were not fitted to", ["", *titles], rows())


def _is_held_out(file: LabelledFile) -> bool:
    return file.fold in HELD_OUT[file.stem.parent.name]


def _simulated(folder: Path) -> Iterator[Path]:
    for number, words in enumerate(SIMULATED):
        command("simulate", *words.split(), "--out", folder / str(number))
        yield folder / str(number)


def _without(parts: Parts, cues: Sequence[str]) -> Parts:
    return replace(parts, cues=parts.cues * ~np.isin(PART_CUES, cues))


def _scores(scans: Iterable[LabelledScan], model: Path, left_out: Sequence[str]) -> str:
    counts, parameters = ThingCounts(), GroupingParameters(model=str(model))
    for scan in scans:
        segmentation = segment(scan.cloud, SegmentationParameters())
        grouping = group_by_scorers(_without(segmentation.parts, left_out), parameters)
        counts.add(segmentation.spread(grouping.object_of_part), scan)
    return _cell(counts)


def _cell(counts: ThingCounts) -> str:
    return f"{counts.f:.3f} ({counts.precision:.2f}, {counts.recall:.2f})"


if __name__ == "__main__":
    run_sections(__doc__, {"held_out": held_out})
