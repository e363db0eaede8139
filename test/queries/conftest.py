import math
from dataclasses import replace

import pytest

from spatial_context.context.queries import Questions
from spatial_context.geometry.box import Box
from spatial_context.geometry.scene import Scene, SceneObject

# Where each thing stands on a tidy desk, and its size.
THINGS = {
    "Monitor": ((0.0, 0.28), (0.55, 0.2, 0.48)),
    "Keyboard": ((0.0, 0.0), (0.45, 0.15, 0.04)),
    "Mouse": ((0.31, -0.02), (0.07, 0.12, 0.04)),
    "Mug": ((-0.45, 0.15), (0.11, 0.1, 0.11)),
    "Papers": ((0.7, 0.05), (0.23, 0.3, 0.03)),
    "Stapler": ((-0.5, -0.1), (0.04, 0.15, 0.06)),
}


@pytest.fixture(scope="session")
def desk():
    """A tidy desk. Keywords put a thing at another place, or with None take it away."""

    def make(name="desk", **places):
        places = {label: place for label, (place, _) in THINGS.items()} | {"Stapler": None} | places
        objects = tuple(
            SceneObject(Box((*place, THINGS[label][1][2] / 2), THINGS[label][1]), label=label)
            for label, place in places.items()
            if place is not None
        )
        return Scene(objects, name=name)

    return make


@pytest.fixture(scope="session")
def motion():
    """Gives what a turn and a shift do to a point, and to a scene without supports."""

    def make(turn, shift):
        cos, sin = math.cos(turn), math.sin(turn)

        def point(at):
            x, y, z = at
            return cos * x - sin * y + shift[0], sin * x + cos * y + shift[1], z + shift[2]

        def scene(old):
            objects = tuple(
                replace(each, box=Box(point(each.box.center), each.box.size, each.box.yaw + turn))
                for each in old.objects
            )
            return replace(old, objects=objects, front=(sin, -cos))

        return point, scene

    return make


@pytest.fixture(scope="session")
def questions():
    return Questions()
