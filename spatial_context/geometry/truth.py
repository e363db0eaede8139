"""A scan together with what is really in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from spatial_context.geometry.arrays import Ints
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.scene import Scene


@dataclass(frozen=True, eq=False)
class LabelledScan:
    """A scan with the true object of every point.

    Attributes:
        truth: The instance of each point, in the cloud's shape; 0 for none or no return.
        classes: The class of each instance in view, where known.
        optional: Instances that need not be found, and are not false if they are.
        scene: The whole true boxes of the instances in view, where known.
        structure: Instances that are walls, floors and the like.
        partial: A truth of 0 means "not labelled", and not "no object".
    """

    name: str
    cloud: Cloud
    truth: Ints
    classes: Mapping[int, str] = field(default_factory=dict)
    optional: frozenset[int] = frozenset()
    scene: Scene | None = None
    structure: frozenset[int] = frozenset()
    partial: bool = False


@dataclass(frozen=True)
class ImageBox:
    """An object's pixel bounds, counted from 0 and inclusive.

    ``category`` and ``instance`` together identify the object across frames.
    """

    category: str
    instance: int
    top: int
    bottom: int
    left: int
    right: int


@dataclass(frozen=True, eq=False)
class BoxedScan:
    """An organised scan in which some objects, not all, have image boxes."""

    name: str
    cloud: Cloud
    boxes: tuple[ImageBox, ...]
