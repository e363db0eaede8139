from dataclasses import replace

import pytest

from benchmarks.map_measures import box_overlap
from spatial_context.mapping import Keyframe, ObjectMap
from spatial_context.pipeline import Pipeline, detect
from spatial_context.simulation import Camera
from spatial_context.simulation.patrols import lounge_scans


@pytest.fixture(scope="session")
def lounge():
    """The scans of two visits. By the second, the chair has moved and the box is gone."""
    return [list(lounge_scans(1000, visit, 10, Camera(320, 240))) for visit in (0, 1)]


@pytest.fixture(scope="session")
def keyframes_of():
    def keyframes_of(clouds, **fields):
        with Pipeline() as pipeline:
            found = [detect(replace(it, **fields), pipeline.settings) for it in clouds]
            scenes = [pipeline.interpret(it).scene for it in found]
        return [
            Keyframe.of(it.parts, it.grouping.object_of_part, scene)
            for it, scene in zip(found, scenes, strict=True)
        ]

    return keyframes_of


@pytest.fixture(scope="session")
def visits(lounge, keyframes_of):
    return [keyframes_of(scan.cloud for scan in scans) for scans in lounge]


@pytest.fixture(scope="session")
def visit():
    def visit(path, views):
        with ObjectMap(path, create=True) as object_map:
            for view in views:
                object_map.add(view)
        return ObjectMap(path, writable=False)

    return visit


@pytest.fixture
def map_file(tmp_path, visit, visits):
    """After the first visit."""
    visit(tmp_path / "map.sqlite", visits[0]).close()
    return tmp_path / "map.sqlite"


@pytest.fixture(scope="session")
def record_of(lounge):
    """The record of the first visit's thing with a true label."""

    def record_of(object_map, label):
        box = next(it.box for scan in lounge[0] for it in scan.scene.objects if it.label == label)
        record = max(object_map.records(), key=lambda it: box_overlap(it.box, box))
        assert box_overlap(record.box, box) > 0.4
        return record

    return record_of
