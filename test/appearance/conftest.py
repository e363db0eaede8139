from dataclasses import replace

import numpy as np
import pytest

from benchmarks.true_detections import true_detections
from spatial_context.simulation import Camera, desk_scans


@pytest.fixture(scope="session")
def desk():
    """A simulated view, with no pose."""
    return next(desk_scans(1000, 1, Camera(320, 240)))


@pytest.fixture(scope="session")
def things(desk):
    """Its instances that are large enough to be found, the largest first."""
    sizes = np.bincount(desk.truth.ravel())
    return [int(it) for it in np.argsort(-sizes) if it and sizes[it] > 300]


@pytest.fixture(scope="session")
def detected(desk, things):
    """The cloud, with the true boxes under names that nothing else knows."""
    names = {thing: f"widget {thing}" for thing in things}
    return replace(desk.cloud, detections=true_detections(desk.truth, things, names))


@pytest.fixture(scope="session")
def named_right(desk, things):
    """The share of the things whose points mostly belong to an object of their widget name."""

    def named_right(scene, point_ids):
        labels = {found.id: found.label for found in scene.objects}
        owners = [
            np.bincount(point_ids.ravel()[desk.truth.ravel() == thing]).argmax() for thing in things
        ]
        return np.mean(
            [labels.get(o) == f"widget {t}" for o, t in zip(owners, things, strict=True)]
        )

    return named_right
