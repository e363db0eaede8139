"""The relations of a scene, in words.

From a landmark's own side they are its IFRC fields. A viewer pays no heed to how the landmark
is turned, so their four fields lie along their line of sight, and meet on the diagonals.
"""

from dataclasses import dataclass, replace

import numpy as np

from spatial_context.context import ifrc
from spatial_context.context.arrangement import ELEVATION, HEIGHT, LENGTH, WIDTH, YAW, X, Y
from spatial_context.context.examples import MOST_PARTNERS
from spatial_context.context.names import is_class
from spatial_context.context.queries.offsets import FLAT
from spatial_context.context.queries.words import coordinates, is_plural, object_names, to_be
from spatial_context.context.surfaces import Surface, surfaces_of
from spatial_context.errors import InputError
from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.geometry.scene import Scene, SceneObject

SIDES = {
    "viewer": "from the viewer's side",
    "object": "from each landmark's own side, as it faces its user",
}

# In the order of `ifrc.FIELDS`. A thing that faces someone has its own left on their right.
_DIRECTIONS = {
    "viewer": ("behind", "in front of", "left of", "right of", "at"),
    "object": ("behind", "in front of", "right of", "left of", "at"),
}
# Degrees from which a relation is stated outright, or with "mostly"; below, with "partly".
_WHOLLY, _MOSTLY = 0.85, 0.6
_NEAR, _FAR = 0.7, 0.3
# Metres by which a box may sink into the one that it stands on.
_SINKING = 0.02
# People place small things by large ones that they can name, seldom the other way round.
_UNNAMED_LANDMARK = 0.5
# Spots spread over a footprint, as shares of its length and width.
_LATTICE = np.mgrid[-0.4:0.4:5j, -0.4:0.4:5j].reshape(2, -1)
# Every spot against every landmark would take gigabytes on a crowded surface.
_LANDMARKS_AT_ONCE = 32


@dataclass(frozen=True)
class Relation:
    """Where one object is, as seen from another.

    Attributes:
        subject: Index into the scene's objects, as is ``landmark``.
        direction: "left of", "right of", "in front of", "behind", "on", "under" or "at".
        degree: The share of the subject's footprint that lies in that direction.
        nearness: 1 if they touch, falling toward 0 as the gap outgrows their sizes.
        side: Whose left and right are meant: a key of `SIDES`.
    """

    subject: int
    landmark: int
    direction: str
    degree: float
    nearness: float
    side: str
    text: str


def strongest_relations(scene: Scene, side: str = "viewer") -> tuple[Relation, ...]:
    """For each object, the relation that places it best. No pair is stated both ways.

    Those of named objects come first, and within each surface the strongest.
    """
    relations = []
    for surface in _shared_surfaces(scene, side):
        pairs = _Pairs(scene, surface, side)
        best = pairs.strength.argmax(axis=0)
        stated = set()
        for subject in np.argsort(-pairs.strength.max(axis=0), kind="stable").tolist():
            landmark = int(best[subject])
            if (landmark, subject) not in stated:
                stated.add((subject, landmark))
                relations.append(pairs.relation(subject, landmark))
    return tuple(
        sorted(relations, key=lambda each: not is_class(scene.objects[each.subject].label))
    )


def relations_of(
    scene: Scene, subject: int, side: str = "viewer", count: int = 3
) -> tuple[Relation, ...]:
    """The relations that place one object best, best first."""
    for surface in _shared_surfaces(scene, side):
        if subject not in surface.members:
            continue
        distances = np.hypot(*(surface.rows[:, :2] - scene.objects[subject].box.center[:2]).T)
        distances[surface.members.index(subject)] = -1
        pairs = _Pairs(scene, surface, side, np.argsort(distances)[:MOST_PARTNERS])
        own = pairs.members.index(subject)
        ranked = np.argsort(-pairs.strength[:, own], kind="stable")[:-1]
        return tuple(pairs.relation(own, landmark) for landmark in ranked[:count].tolist())
    return ()


def whereabouts(scene: Scene, found: SceneObject, index: int) -> str:
    """Where ``found`` would be as object ``index``, or as a new last one. Needs supports."""
    supposed = replace(scene, objects=(*scene.objects[:index], found, *scene.objects[index + 1 :]))
    words = [
        _placed(each, scene, object_names(scene)) for each in relations_of(supposed, index, count=1)
    ]
    return ", ".join([f"at {coordinates(found.box.center)}", *words])


def _shared_surfaces(scene: Scene, side: str) -> list[Surface]:
    if side not in SIDES:
        raise InputError(f"side must be one of {', '.join(SIDES)}, not {side!r}")
    return [surface for surface in surfaces_of(scene) if len(surface.members) > 1]


class _Pairs:
    """The relations among ``rows`` of one surface. Arrays are indexed by landmark, then subject."""

    def __init__(
        self, scene: Scene, surface: Surface, side: str, rows: Ints | slice = slice(None)
    ) -> None:
        self.members: list[int] = np.array(surface.members)[rows].tolist()
        self._scene, self._side, self._names = scene, side, object_names(scene)
        layout = _seen_layout(scene, surface) if side == "viewer" else surface.layout()
        self._layout = layout[rows]
        vectors = ifrc.relations(self._layout)
        self._fields, self._nearness = vectors[..., ifrc.FIELDS], vectors[..., ifrc.NEAR_PROJECTED]
        if side == "viewer":
            outside = 1 - vectors[..., ifrc.OVERLAP, None]
            self._fields[..., :-1] = _viewer_fields(self._layout) * outside

        extent = np.hypot(self._layout[:, LENGTH], self._layout[:, WIDTH])
        named = np.array([is_class(scene.objects[index].label) for index in self.members])
        prominence = np.minimum(extent[:, None] / extent, 2) ** 0.5
        prominence *= np.where(named, 1, _UNNAMED_LANDMARK)[:, None]
        self.strength = self._fields.max(axis=2) ** 0.5 * self._nearness**2 * prominence
        np.fill_diagonal(self.strength, -1)

    def relation(self, subject: int, landmark: int) -> Relation:
        field = int(self._fields[landmark, subject].argmax())
        degree = float(self._fields[landmark, subject, field])
        nearness = float(self._nearness[landmark, subject])
        direction = _DIRECTIONS[self._side][field]
        if direction == "at":
            direction = _stacking(self._layout[subject], self._layout[landmark])
        subject, landmark = self.members[subject], self.members[landmark]
        relation = Relation(subject, landmark, direction, degree, nearness, self._side, "")
        verb = to_be(self._scene.objects[subject].label)
        where = _placed(relation, self._scene, self._names)
        return replace(relation, text=f"{self._names[subject]} {verb} {where}")


def _placed(relation: Relation, scene: Scene, names: list[str]) -> str:
    """A relation without its subject: "right of the keyboard, and near it"."""
    hedge = (
        "" if relation.degree >= _WHOLLY else "mostly " if relation.degree >= _MOSTLY else "partly "
    )
    text = f"{hedge}{relation.direction} {names[relation.landmark]}"
    it = "them" if is_plural(scene.objects[relation.landmark].label) else "it"
    if relation.direction in ("on", "under", "at") or _FAR <= relation.nearness < _NEAR:
        return text
    return f"{text}, and near {it}" if relation.nearness >= _NEAR else f"{text}, but far from {it}"


def _seen_layout(scene: Scene, surface: Surface) -> Floats:
    """The layout for someone at the sensor; without one, for whoever uses the surface."""
    if scene.sensor_pose is None:
        return surface.layout()
    x, y = scene.sensor_pose[:2, 3] - surface.rows[:, :2].mean(axis=0)
    return replace(surface, support=replace(surface.support, front=(x, y))).layout()


def _viewer_fields(layout: Floats) -> Floats:
    """(N, N, 4): each subject's shares behind, in front, left and right of each landmark."""
    turn = np.exp(1j * layout[:, YAW, None])
    along, across = layout[:, LENGTH, None] * turn, layout[:, WIDTH, None] * turn * 1j
    centres = layout[:, X, None] + 1j * layout[:, Y, None]
    spots = centres + _LATTICE[0] * along + _LATTICE[1] * across
    reach_x, reach_y = np.hypot(along.real, across.real) / 2, np.hypot(along.imag, across.imag) / 2
    shares = np.empty((len(layout), len(layout), 4))
    for start in range(0, len(layout), _LANDMARKS_AT_ONCE):
        some = slice(start, start + _LANDMARKS_AT_ONCE)
        offsets = spots - centres[some, None]
        beyond_x = np.abs(offsets.real) - reach_x[some, None]
        beyond_y = np.abs(offsets.imag) - reach_y[some, None]
        field = np.where(beyond_x > beyond_y, 2 + (offsets.real > 0), offsets.imag < 0)
        shares[some] = np.stack([(field == each).mean(axis=2) for each in range(4)], axis=2)
    return shares


def _stacking(subject: Floats, landmark: Floats) -> str:
    """The word for boxes whose footprints overlap."""
    on_flat = landmark[HEIGHT] < FLAT and subject[ELEVATION] >= landmark[ELEVATION] - _SINKING
    smaller = subject[LENGTH] * subject[WIDTH] < landmark[LENGTH] * landmark[WIDTH]
    if (on_flat and smaller) or subject[ELEVATION] > landmark[ELEVATION] + landmark[HEIGHT] / 2:
        return "on"
    return "under" if landmark[ELEVATION] > subject[ELEVATION] + subject[HEIGHT] / 2 else "at"
