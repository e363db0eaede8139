"""A scene: boxes on support surfaces. One line of a scene file holds one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from spatial_context.geometry.arrays import Bytes, Floats, Vector2
from spatial_context.geometry.box import Box
from spatial_context.geometry.embeddings import Embedding

UNKNOWN = "unknown"
DEFAULT_FRONT: Vector2 = (0.0, -1.0)


@dataclass(frozen=True, slots=True, eq=False)
class Support:
    """A level surface that things stand on.

    Attributes:
        id: Positive, and unique in the scene.
        height: Its z.
        front: The horizontal direction from the surface toward whoever uses it.
        outline: (N, 2) corners of the part that was seen, counter-clockwise.
        floor: True for the floor, False for tables and shelves.
        object: The id of the object whose top or shelf it is.
    """

    id: int
    height: float
    front: Vector2 | None = None
    outline: Floats | None = None
    floor: bool = False
    object: int | None = None


@dataclass(frozen=True)
class SceneObject:
    """A box, and what each stage has said of it.

    Attributes:
        id: Positive and unique in the scene. Discovery keeps it from scan to scan.
        support: The id of the surface that it stands on.
        truncated: The edge of the view cuts it off, so it is larger than its box.
        local_class: Shared by objects of one kind within this scan.
        category: Shared by objects of one kind across scans. None until seen twice.
        evidence: Class scores from appearance.
        shape_scores: The likeliest built-in classes by its shape and colour, with probabilities.
        label: Its class, or `UNKNOWN`.
        score: The probability of ``label``. None where a person gave the label.
        runners_up: The next likeliest classes with their probabilities, best first.
        confirmed: A person vouches for ``label``.
        extra: Fields of a scene file that mean nothing here, kept to be written back.
        embedding: What an image model made of it in this scan.
        crop: (rows, columns, 3) uint8 RGB of it and a margin, from this scan's photo.
    """

    box: Box
    id: int | None = None
    support: int | None = None
    truncated: bool = False
    local_class: int | None = None
    category: int | None = None
    evidence: Mapping[str, float] = field(default_factory=dict)
    embedding: Embedding | None = field(default=None, compare=False, kw_only=True)
    crop: Bytes | None = field(default=None, compare=False, repr=False, kw_only=True)
    label: str | None = None
    score: float | None = None
    runners_up: tuple[tuple[str, float], ...] = ()
    confirmed: bool = False
    extra: Mapping[str, Any] = field(default_factory=dict)
    shape_scores: Mapping[str, float] = field(default_factory=dict)

    def replaced(self, **changes: Any) -> "SceneObject":
        """`dataclasses.replace` without its checks, in a tenth of the time."""
        copy = object.__new__(SceneObject)
        vars(copy).update(vars(self), **changes)
        return copy


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    """Objects and their supports in one upright frame.

    Attributes:
        name: Teaching a name again replaces that scene.
        front: Stands in for supports that have none. `DEFAULT_FRONT` if None.
        group: Which desk this is, for folds that hold whole desks out.
        sensor_pose: 4x4 matrix from the sensor's frame to this one, if a sensor saw it.
        anchored: This frame stays put from scan to scan.
        stamp: Nanoseconds, if the source has a clock.
        extra: Further fields of a scene file, kept to be written back.
        frame: The name of the tf frame that it is anchored in, such as ``map``, if it has one.
    """

    objects: tuple[SceneObject, ...] = ()
    supports: tuple[Support, ...] = ()
    name: str = ""
    front: Vector2 | None = None
    group: str | None = None
    sensor_pose: Floats | None = None
    anchored: bool = False
    stamp: int | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)
    frame: str = ""
