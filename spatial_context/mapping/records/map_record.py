"""What the map holds of one thing, and what happened to it."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from spatial_context.geometry import UNKNOWN, Box, Bytes, Floats, SceneObject, Vector3
from spatial_context.mapping.records.pooled_views import PooledViews

MOVED, NEW, GONE = "moved", "new", "gone"
RESTING_GAP = 0.12  # m at most between a thing and the surface that it stands on.
_SMALLEST_PIECE = 0.4  # A piece's name passes to a whole if it has this share of its diagonal.


@dataclass(frozen=True)
class Change:
    """``center`` is where the thing is now, or was last; ``was`` is where it moved from."""

    change: str
    id: int
    label: str
    center: Vector3
    was: Vector3 | None
    time: float
    visit: int


@dataclass(eq=False)
class MapRecord:
    """One thing, in the frame of its submap. Times are seconds since 1970, by the scans' stamps.

    Attributes:
        owner: The number that its surfels have.
        points: (N, 3) on its surface, from all sides that were seen.
        colors: (N, 3) RGB, or (0, 3) if no view of it had colour.
        on: The id of the thing that it stands on.
        score: The probability of ``label``.
        confirmed: A person gave the label.
        forgotten: A person had it forgotten. It keeps its surfels, so that it does not return.
        arrived, present: By the map's clock, when its surface was first and last seen.
        rest: Its centre at the start of the visit, or after its last move. None before its box.
        vacated: The share of its surface that has been found empty since.
        history: Its latest changes, oldest first.
    """

    id: int
    submap: int
    owner: int
    views: PooledViews
    first_seen: float
    last_seen: float
    box: Box = field(default_factory=lambda: Box((0, 0, 0), (0, 0, 0)))
    points: Floats = field(default_factory=lambda: np.empty((0, 3)))
    colors: Bytes = field(default_factory=lambda: np.empty((0, 3), np.uint8))
    on: int | None = None
    label: str = UNKNOWN
    score: float = 0.0
    runners_up: tuple[tuple[str, float], ...] = ()
    confirmed: bool = False
    gone: bool = False
    forgotten: bool = False
    arrived: float = 0.0
    present: float = 0.0
    rest: Vector3 | None = None
    vacated: float = 0.0
    history: tuple[Change, ...] = ()

    @property
    def on_floor(self) -> bool:
        return self.on is None and self.views.on_floor

    @property
    def crop(self) -> bytes:
        """Its best picture as JPEG. Empty if the scans came without crops."""
        return self.views.crop

    def confirm(self, label: str) -> None:
        self.label, self.score, self.runners_up, self.confirmed = label, 1.0, (), True

    def absorb(self, piece: "MapRecord") -> None:
        """Take over what is known of a piece of this thing."""
        if piece.confirmed and not self.confirmed:
            self.confirm(piece.label)
            self.forgotten = False
        self.views.absorb(piece.views)
        self.first_seen = min(self.first_seen, piece.first_seen)
        if piece.arrived < self.arrived:
            self.history = (*(replace(it, id=self.id) for it in piece.history), *self.history)

    def changes(self) -> list[Change]:
        """Its history under today's name. The last change leads to today's box."""
        changes = [replace(it, label=self.label) for it in self.history]
        return changes[:-1] + [replace(it, center=self.box.center) for it in changes[-1:]]

    def may_join(self, whole: "MapRecord") -> bool:
        """Not if a person's name for it would be lost, or pass from a mug to its table."""
        if not self.confirmed or self.label == whole.label:
            return True
        share = math.hypot(*self.box.size) / (math.hypot(*whole.box.size) + 1e-9)
        return not whole.confirmed and share > _SMALLEST_PIECE

    def scene_object(self) -> SceneObject:
        times = {"first_seen": round(self.first_seen, 3), "last_seen": round(self.last_seen, 3)}
        return SceneObject(
            self.box,
            self.id,
            label=self.label,
            score=self.score,
            runners_up=self.runners_up,
            confirmed=self.confirmed,
            extra=times | ({"on": self.on} if self.on else {}),
        )
