"""The shipped classifier fits the grouping, and fitting learns what the examples show."""

from dataclasses import replace

import numpy as np
import pytest

from spatial_context.context import BUILTIN_CLASSES, Labeller
from spatial_context.context.builtin.builtin_model import load_builtin_model
from spatial_context.discovery.description.shape_classifier import load_shape_classifier
from spatial_context.geometry.scene import UNKNOWN
from spatial_context.pipeline import Pipeline
from spatial_context.simulation import Camera, desk_scans
from spatial_context.training.naming.detected_scans import detected
from spatial_context.training.naming.knowledge_fit import Sources, fit_knowledge
from spatial_context.training.naming.scene_variants import DrawnBoxes


@pytest.fixture(scope="module")
def scans():
    return list(desk_scans(1000, 5, Camera(320, 240)))


def test_the_pipeline_scores_each_object_by_its_shape(scans):
    with Pipeline() as pipeline:
        scan = pipeline.process(scans[0].cloud)
    for found in scan.scene.objects:
        assert found.shape_scores, "the shape classifier must be fitted to this grouping"
        assert set(found.shape_scores) <= {*BUILTIN_CLASSES, UNKNOWN}
    monitor = next(key for key, name in scans[0].classes.items() if name == "Monitor")
    owner = np.bincount(scan.point_ids[scans[0].truth == monitor]).argmax()
    (found,) = (it for it in scan.scene.objects if it.id == owner)
    assert next(iter(found.shape_scores)) == found.label == "Monitor"


def test_a_new_fit_learns_its_examples_and_can_be_saved(scans, office, tmp_path):
    def swapped(seed):
        objects = office(seed).objects
        names = ["Keyboard", "Monitor", *(it.label for it in objects[2:])]
        pairs = zip(objects, names, strict=True)
        return replace(office(seed), objects=tuple(replace(it, label=name) for it, name in pairs))

    random = np.random.default_rng(0)
    desks = [(str(seed), DrawnBoxes.of(swapped(seed))) for seed in range(40)]
    found = [it for n, scan in enumerate(scans) for it in detected(scan, str(n), 1, random)]
    shapes, model = fit_knowledge(Sources(desks, desks * 3, found), passes=25)
    shapes.save(tmp_path / "shapes.npz")
    model.save(tmp_path / "rooms.npz")
    assert load_shape_classifier(tmp_path / "shapes.npz").classes == shapes.classes
    labelled = Labeller(builtin=load_builtin_model(tmp_path / "rooms.npz")).label(office(99))
    assert [it.label for it in labelled.objects[:2]] == ["Keyboard", "Monitor"]
