from dataclasses import replace

import numpy as np
import pytest

from spatial_context.geometry.box import Box
from spatial_context.geometry.scene import Scene, SceneObject

# label: x, y, length, width, height
OFFICE = {
    "Monitor": (0.0, 0.28, 0.55, 0.2, 0.47),
    "Keyboard": (0.0, 0.0, 0.45, 0.15, 0.05),
    "Mouse": (0.33, 0.0, 0.075, 0.125, 0.05),
    "Mug": (-0.5, 0.05, 0.13, 0.105, 0.11),
    "Pen": (0.6, -0.05, 0.025, 0.15, 0.025),
}
# The fork and the knife differ in nothing but their side of the plate.
DINNER = {
    "plate": (0.0, 0.0, 0.26, 0.26, 0.03),
    "fork": (-0.19, 0.0, 0.025, 0.2, 0.02),
    "knife": (0.19, 0.0, 0.025, 0.2, 0.02),
    "glass": (0.2, 0.22, 0.07, 0.07, 0.14),
}
# The jar is about as large as a mug.
SHELF = {"Jar": (0.0, 0.0, 0.1, 0.1, 0.13), "Cactus": (0.4, 0.0, 0.14, 0.14, 0.25)}


def arranged(plan, seed, name):
    random = np.random.default_rng(seed)
    objects = []
    for label, (x, y, *size) in plan.items():
        size = (size * random.uniform(0.95, 1.05, 3)).tolist()
        x, y, yaw = random.normal((x, y, 0), (0.012, 0.012, 0.06)).tolist()
        objects.append(SceneObject(Box((x, y, size[2] / 2), tuple(size), yaw), label=label))
    return Scene(tuple(objects), name=f"{name}{seed}", group=f"group{seed % 5}")


@pytest.fixture(scope="session")
def office():
    """A labelled desk, a little different for each seed."""
    return lambda seed=0: arranged(OFFICE, seed, "office")


@pytest.fixture(scope="session")
def dinner():
    """A labelled place setting, a little different for each seed."""
    return lambda seed=0: arranged(DINNER, seed, "dinner")


@pytest.fixture(scope="session")
def shelf():
    return lambda seed=0: arranged(SHELF, seed, "shelf")


@pytest.fixture(scope="session")
def edited():
    """A scene with these fields of one object changed."""

    def edit(scene, index, **fields):
        objects = list(scene.objects)
        objects[index] = replace(objects[index], **fields)
        return replace(scene, objects=tuple(objects))

    return edit


@pytest.fixture(scope="session")
def moved():
    """A scene turned about the origin, front and all, and then shifted."""

    def move(scene, shift=(0, 0, 0), angle=0.0):
        turn = np.exp(1j * angle)

        def box(old):
            place = complex(*old.center[:2]) * turn
            center = np.add((place.real, place.imag, old.center[2]), shift)
            return Box(tuple(center.tolist()), old.size, old.yaw + angle)

        front = complex(*(scene.front or (0, -1))) * turn
        objects = tuple(replace(found, box=box(found.box)) for found in scene.objects)
        return replace(scene, objects=objects, front=(front.real, front.imag))

    return move
