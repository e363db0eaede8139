"""Tables with things on them sampled from a mesh: exact, and with every face."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from trimesh import Trimesh, creation, sample, util

from spatial_context.geometry import Box, Cloud, LabelledScan, Scene, SceneObject
from spatial_context.geometry.rigid import rigid, rotation_about_z
from spatial_context.simulation.scenarios import layout_random

POINTS = (40_000, 300_000)
CELL = 0.3  # m. Each thing has a square of the table to itself.
LEG = 0.05  # m


def mesh_tables(seed: int = 0, count: int = 10) -> Iterator[LabelledScan]:
    """Blocks and cylinders on a slab, which may have legs. The table is optional."""
    for index in range(count):
        random = layout_random(seed, index)
        solids = list(_solids(random))
        meshes = [_mesh(box, round_) for _, box, round_ in solids]
        whole = util.concatenate(meshes)
        points, faces = sample.sample_surface(whole, random.integers(*POINTS), seed=index)
        truth = np.repeat([id_ for id_, _, _ in solids], [len(it.faces) for it in meshes])[faces]
        boxes = {id_: box for id_, box, _ in reversed(solids)}
        classes = {id_: "Table" if id_ == 1 else "Block" for id_ in boxes}
        objects = tuple(SceneObject(boxes[id_], id_, label=classes[id_]) for id_ in sorted(boxes))
        name, cloud = f"drawn{index + 1}", Cloud(np.asarray(points, np.float32))
        scene = Scene(objects, name=name, group=name)
        yield LabelledScan(name, cloud, truth.astype(np.int32), classes, frozenset({1}), scene)


def _solids(random: Generator) -> Iterator[tuple[int, Box, bool]]:
    """The instance of each, its box, and whether it is round."""
    length, width, thickness, top = random.uniform((0.7, 0.6, 0.01, 0.4), (2, 1, 0.06, 0.9))
    yield 1, Box((0, 0, top - thickness / 2), (length, width, thickness)), False
    if random.random() < 0.5:
        for x, y in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            place = x * (length / 2 - LEG), y * (width / 2 - LEG), (top - thickness) / 2
            yield 1, Box(place, (LEG, LEG, top - thickness)), False
    cells = np.array([length // CELL, width // CELL], int)
    taken = random.permutation(list(np.ndindex(*cells)))[: random.integers(2, 8)]
    for id_, (x, y) in enumerate((taken - (cells - 1) / 2) * CELL, 2):
        sides, round_ = random.uniform(0.03, (0.22, 0.2, 0.35)), random.random() < 0.25
        size = sides[0], sides[0 if round_ else 1], sides[2]
        yaw = random.choice([0, 3]) * random.random()
        yield id_, Box((x, y, top + size[2] / 2), size, yaw), round_


def _mesh(box: Box, round_: bool) -> Trimesh:
    pose = rigid(rotation_about_z(box.yaw), box.center)
    if round_:
        return creation.cylinder(box.size[0] / 2, box.size[2], transform=pose)
    return creation.box(box.size, pose)
