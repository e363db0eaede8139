"""The built-in knowledge in rooms that it has not seen, and what each part adds. It fits twice."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.tables import argument_parser, at_least, print_table
from spatial_context.context import ContextParameters, Labeller, builtin_class
from spatial_context.context.builtin import room_features
from spatial_context.context.builtin.builtin_model import BuiltinModel
from spatial_context.discovery.description.shape_classifier import ShapeClassifier
from spatial_context.evaluation.datasets import NYU_CAMERA, fold_of, labelled_files
from spatial_context.evaluation.naming.experiment_report import reliability_png
from spatial_context.evaluation.naming.name_measures import Names, names_given
from spatial_context.evaluation.naming.protocol import ground_truth
from spatial_context.evaluation.objects import ThingCounts
from spatial_context.formats.scene_files import read_scenes
from spatial_context.geometry.scene import UNKNOWN
from spatial_context.pipeline import Pipeline
from spatial_context.training.naming.knowledge_fit import (
    ROOM_BOXES,
    TABLE_VIDEO,
    Sources,
    fit_knowledge,
)

FOLD = 0
TARGETS = (0.78, 0.70, 0.80, 0.60, 0.70, 0.70, 0.18)
HEADER = (
    *("ScanNet: accuracy", "Mean recall", "Names right", "Listed named right"),
    *("ARKitScenes: accuracy", "NYU: names right", "Found and named"),
)


class UnseenRooms:
    """The boxes and frames of the fold that is left out, and all of ARKitScenes."""

    def __init__(self, data: Path, shapes: ShapeClassifier) -> None:
        scannet, self.arkit = (ground_truth(read_scenes(data / name)) for name in ROOM_BOXES)
        self.scannet = [scene for scene in scannet if fold_of(scene.group) == FOLD]
        self.frames = []
        for file in (it for it in labelled_files([data / "nyu"]) if it.fold == FOLD):
            with Pipeline() as pipeline:
                pipeline.discovery.shape_classifier = shapes
                found = pipeline.process((scan := file.read(NYU_CAMERA)).cloud)
            self.frames.append((scan, found.point_ids, found.scene))

    def row(self, labeller: Labeller, **blanked: object) -> list[float]:
        """With these fields of each detected object blanked."""
        boxes, other = (names_given(labeller, it).measures() for it in (self.scannet, self.arkit))
        counts = self.counts(labeller, **blanked)[0]
        accuracy = other["best guess's accuracy"]
        return [*[*boxes.values()][:4], accuracy, counts.names_right, counts.found_and_named]

    def counts(self, labeller: Labeller, **blanked: object) -> tuple[ThingCounts, Names]:
        counts, answers, truth = ThingCounts(), [], []
        for scan, point_ids, scene in self.frames:
            objects = tuple(replace(found, **blanked) for found in scene.objects)
            named = labeller.label(replace(scene, objects=objects)).objects
            counts.add(point_ids, scan, {it.id: it.label for it in named}, builtin_class)
            labelled = scan.truth > 0
            ids, true_ids = point_ids[labelled], scan.truth[labelled]
            for found in named:
                if len(under := true_ids[ids == found.id]):
                    answers.append(found)
                    name = scan.classes.get(np.bincount(under).argmax(), "")
                    truth.append(builtin_class(name) or UNKNOWN)
        return counts, Names.of(answers, truth)


def rows(rooms: UnseenRooms, model: BuiltinModel) -> Iterator[tuple[object, ...]]:
    labeller = Labeller(builtin=model)
    whole = rooms.row(labeller)
    yield "All", *whole
    yield "Targets", *map(at_least, whole, TARGETS)
    yield "Without shape and colour", *rooms.row(labeller, shape_scores={})
    yield "Without the class graph", *rooms.row(labeller, category=None, local_class=None)
    one_round = Labeller(None, ContextParameters(inference="approximate"), builtin=model)
    yield "One round of inference", *rooms.row(one_round)
    with patch.dict("spatial_context.context.knowledge.ROUNDS", joint=0):
        yield "No joint inference: the neighbours' labels are not used", *rooms.row(labeller)


def without_ifrc():
    """Every pair is then far apart, in no direction. Sizes, heights and likeness remain."""
    return patch.object(
        room_features.ifrc, "pair_relations", lambda _, pairs, __: np.zeros((len(pairs), 7))
    )


def plot(rooms: UnseenRooms, model: BuiltinModel) -> bytes:
    labeller = Labeller(builtin=model)
    curves = {
        "NYU, detected boxes": rooms.counts(labeller)[1],
        "ScanNet, drawn boxes": names_given(labeller, rooms.scannet),
        "ARKitScenes, not fitted to": names_given(labeller, rooms.arkit),
    }
    return reliability_png(curves)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw the scores' reliability")
    arguments = parser.parse_args()
    sources = Sources.at(arguments.data, [FOLD], [ROOM_BOXES[1], TABLE_VIDEO])
    shapes, model = fit_knowledge(sources)
    rooms = UnseenRooms(arguments.data, shapes)
    if arguments.plot:
        arguments.plot.write_bytes(plot(rooms, model))
    with without_ifrc():
        blind = "Fitted without IFRC", *rooms.row(Labeller(builtin=fit_knowledge(sources)[1]))
    print_table("Unseen rooms", ("Knowledge", *HEADER), [*rows(rooms, model), blind])


if __name__ == "__main__":
    main()
