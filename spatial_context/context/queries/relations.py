"""The relations of a scene, in words.

From a landmark's own side they are its IFRC fields. A viewer pays no heed to how the landmark
is turned, so their four fields lie along their line of sight, and meet on the diagonals.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from spatial_context.context.labels.class_names import is_class
from spatial_context.context.layout import ifrc
from spatial_context.context.layout.arrangement import (
    ELEVATION,
    HEIGHT,
    LENGTH,
    WIDTH,
    YAW,
    X,
    Y,
    usable,
)
from spatial_context.context.layout.neighbours import MOST_NEIGHBOURS
from spatial_context.context.layout.surfaces import Surface, surfaces_of
from spatial_context.context.queries.offsets import FLAT
from spatial_context.context.queries.room_layout import NO_CARRIER, carriers_in
from spatial_context.context.queries.wording import coordinates, is_plural, object_names, to_be
from spatial_context.errors import InputError
from spatial_context.geometry import Floats, Scene, SceneObject
from spatial_context.geometry.box import box_rows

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
# Metres. Over a wider gap than the first, a box is above another, not on it. What is alone on
# its surface, as a picture is, is placed by things within the second.
_HOVERING, _WITHIN_REACH = 0.2, 1.5
# People place small things by large ones that they can name, seldom the other way round.
_UNNAMED_LANDMARK = 0.5
# Spots spread over a footprint, as shares of its length and width.
_LATTICE = np.mgrid[-0.4:0.4:5j, -0.4:0.4:5j].reshape(2, -1)
# Every spot against every landmark would take gigabytes on a crowded surface.
_LANDMARKS_AT_ONCE = 32
# How many boxes around a supposed one are looked at.
_NEAREST = 200


@dataclass(frozen=True)
class Relation:
    """Where one object is, as seen from another.

    Attributes:
        subject: Index into the scene's objects, as is ``landmark``.
        direction: "left of", "right of", "in front of", "behind", "on", "above", "under"
            or "at".
        degree: The share of the subject's footprint that lies in that direction.
        nearness: 1 if they touch, falling toward 0 as the gap outgrows their sizes.
        side: Whose left and right are meant: a key of `SIDES`.
        carrier: The index of the furniture that the subject is on, if any.
    """

    subject: int
    landmark: int
    direction: str
    degree: float
    nearness: float
    side: str
    text: str
    carrier: int | None = None


def strongest_relations(scene: Scene, side: str = "viewer") -> tuple[Relation, ...]:
    """For each object, the relation that places it best. No pair is stated both ways.

    Those of named objects come first, and within each surface the strongest.
    """
    relations, best = SceneRelations(scene, side), []
    # From the top down, so that a picture is placed by the sofa, and not the sofa by the picture.
    for surface in sorted(relations.surfaces, key=lambda it: -it.support.height):
        if len(surface.members) == 1:
            best += relations.of(surface.members[0], 1)
        elif surface.members:
            pairs = _Pairs(relations, surface)
            landmarks = pairs.strength.argmax(axis=0).tolist()
            for subject in np.argsort(-pairs.strength.max(axis=0), kind="stable").tolist():
                best.append(pairs.relation(subject, landmarks[subject]))
    stated: dict[frozenset[int], Relation] = {}
    for it in best:
        stated.setdefault(frozenset((it.subject, it.landmark)), it)
    named = [is_class(found.label) for found in scene.objects]
    return tuple(sorted(stated.values(), key=lambda it: not named[it.subject]))


def whereabouts(scene: Scene, found: SceneObject, index: int) -> str:
    """Where ``found`` would be as object ``index``, or as a new last one. Needs supports."""
    names = [*object_names(scene), ""]
    objects = (*scene.objects[:index], found, *scene.objects[index + 1 :])
    # Only what is near can place it, and a scene at the limit has no room for one more box.
    distances = [math.dist(each.box.center, found.box.center) for each in objects]
    kept = [index, *(row for row in np.argsort(distances).tolist() if row != index)][:_NEAREST]
    near = replace(scene, objects=tuple(objects[row] for row in kept))
    relations = SceneRelations(near, "viewer", [names[row] for row in kept])
    words = [relations.placed(each) for each in relations.of(0, 1)]
    return ", ".join([f"at {coordinates(found.box.center)}", *words])


class SceneRelations:
    """A scene, with its surfaces, what carries each object, and what each is called."""

    def __init__(self, scene: Scene, side: str, names: list[str] | None = None) -> None:
        if side not in SIDES:
            raise InputError(f"side must be one of {', '.join(SIDES)}, not {side!r}")
        self.scene, self.side, self.names = scene, side, names or object_names(scene)
        self.surfaces, self.carriers = surfaces_of(scene), carriers_in(scene)
        self._rows = box_rows([found.box for found in scene.objects])

    def of(self, subject: int, count: int) -> list[Relation]:
        """The best that place it: by others on its surface, its carrier, or else what is near."""
        surface = next((it for it in self.surfaces if subject in it.members), None)
        if surface is None:
            return []
        members, rows = np.array(surface.members), self._rows
        if len(members) == 1 and (carrier := self.carriers[subject]) != NO_CARRIER:
            return [self.relation(subject, carrier, "on", 1.0, 1.0)]
        with np.errstate(all="ignore"):  # An impossible box is near nothing.
            distances = np.linalg.norm(rows[:, :3] - rows[subject, :3], axis=1)
            gaps = distances - rows[:, 3:5].max(axis=1) / 2
        if len(members) == 1:
            members = np.flatnonzero(usable(rows) & (gaps < _WITHIN_REACH))
        distances[subject] = -1
        members = members[np.argsort(distances[members])[:MOST_NEIGHBOURS]]
        pairs = _Pairs(self, replace(surface, members=members.tolist(), rows=rows[members]))
        ranked = np.argsort(-pairs.strength[:, 0], kind="stable")[:-1]
        return [pairs.relation(0, landmark) for landmark in ranked[:count].tolist()]

    def relation(
        self, subject: int, landmark: int, direction: str, degree: float, nearness: float
    ) -> Relation:
        carrier = None if self.carriers[subject] == NO_CARRIER else self.carriers[subject]
        relation = Relation(subject, landmark, direction, degree, nearness, self.side, "", carrier)
        verb = to_be(self.scene.objects[subject].label)
        return replace(relation, text=f"{self.names[subject]} {verb} {self.placed(relation)}")

    def placed(self, relation: Relation) -> str:
        """A relation without its subject: "on the table, right of the keyboard, and near it"."""
        degree, nearness = relation.degree, relation.nearness
        hedge = "" if degree >= _WHOLLY else "mostly " if degree >= _MOSTLY else "partly "
        text = f"{hedge}{relation.direction} {self.names[relation.landmark]}"
        if relation.carrier is not None and relation.carrier != relation.landmark:
            text = f"on {self.names[relation.carrier]}, {text}"
        it = "them" if is_plural(self.scene.objects[relation.landmark].label) else "it"
        if relation.direction in ("on", "above", "under", "at") or _FAR <= nearness < _NEAR:
            return text
        return f"{text}, and near {it}" if nearness >= _NEAR else f"{text}, but far from {it}"


class _Pairs:
    """The relations on one surface. Arrays are indexed by landmark, then subject."""

    def __init__(self, relations: SceneRelations, surface: Surface) -> None:
        self.members, self._relations = surface.members, relations
        scene, side = relations.scene, relations.side
        self._layout = _seen_layout(scene, surface) if side == "viewer" else surface.layout()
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
        direction = _DIRECTIONS[self._relations.side][field]
        one, other = self._layout[subject], self._layout[landmark]
        if direction == "at":
            direction = _stacking(one, other)
        elif nearness >= _NEAR and one[ELEVATION] > other[ELEVATION] + other[HEIGHT] + _HOVERING:
            direction = "above"
        subject, landmark = self.members[subject], self.members[landmark]
        return self._relations.relation(subject, landmark, direction, degree, nearness)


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
    if subject[ELEVATION] > landmark[ELEVATION] + landmark[HEIGHT] + _HOVERING:
        return "above"
    if (on_flat and smaller) or subject[ELEVATION] > landmark[ELEVATION] + landmark[HEIGHT] / 2:
        return "on"
    return "under" if landmark[ELEVATION] > subject[ELEVATION] + subject[HEIGHT] / 2 else "at"
