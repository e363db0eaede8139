"""Salient parts: all that segmentation tells discovery about a scan."""

from dataclasses import dataclass, replace

import numpy as np

from spatial_context.geometry.arrays import Bools, Bytes, Floats, Ints
from spatial_context.geometry.embeddings import DetectionOverlaps, Embedding
from spatial_context.geometry.scene import Support


@dataclass(frozen=True)
class Preset:
    """Which objects are sought. All that a preset changes follows from this."""

    furniture: bool
    desk_things: bool
    length_unit: float  # m. The published method was made for furniture, and shrinks for desks.

    @property
    def exhaustive(self) -> bool:
        return self.furniture and self.desk_things


PRESETS = {
    "all": Preset(furniture=True, desk_things=True, length_unit=0.2),
    "desk": Preset(furniture=False, desk_things=True, length_unit=0.2),
    "room": Preset(furniture=True, desk_things=False, length_unit=1.0),
}
WAYS = 16  # Of the compass, in which an outline has its corners.

PART_CUES = (
    # Saliency: Eq. 1 in spacings; the same against walls and supports; Eq. 2; and their blend.
    "protrusion", "local_saliency", "global_saliency", "blended_saliency",
    # Metres from the background, and whether the part is a piece of it.
    "above_support", "beside_support", "plane_clearance", "wall_clearance", "floor", "support",
    # The vertical plane that the part is a piece of.
    "plane_area", "plane_length", "plane_top", "plane_behind",
    # How well it was seen. A veil is only mixed pixels, strung out behind an edge.
    "spacing", "tolerance", "bend", "facing", "cut_above", "veil",
)  # fmt: skip
SALIENCY_CUES = PART_CUES[:4]

# Each run begins with metres of shared boundary, and goes on with sums along those metres.
CONTACT_CUES = (
    "touching", "concavity", "convexity", "turn", "curvature", "alignment", "ledge", "gap",
    "contrast", "rise", "lean", "relief",
    "occluding", "jump", "jump_contrast", "in_front",
    "resumed", "hidden",
)  # fmt: skip
TOUCHING, OCCLUDING, RESUMED = map(CONTACT_CUES.index, ("touching", "occluding", "resumed"))
# These tell of the first part against the second, and so change sign if the two are swapped.
DIRECTED_CUES = ("rise", "lean", "relief", "in_front")


@dataclass(frozen=True, eq=False)
class Parts:
    """P nearly flat surface patches, thinned to M samples in all, in an upright frame.

    Attributes:
        points: (M, 3) float64 samples, part after part.
        normals: (M, 3) float32 unit vectors, facing the sensor where there is one.
        colors: (M, 3) uint8 RGB, or (0, 3) if the scan has no colour.
        starts: (P + 1,) int32. Part p has the samples ``starts[p]:starts[p + 1]``.
        areas: (P,) float32 square metres.
        outlines: (P, 16, 2) float64 corners seen from above, one for each way of the compass.
        spans: (P, 2) float64 bottom and top.
        saliency: (P,) float32, from 0 to 1.
        piece_of: (P,) int32 id of the support that each part is a piece of, 0 for none.
        truncated: (P,) whether the part reaches the edge of the view.
        cues: (P, len(PART_CUES)) float32.
        contacts: (C, 2) int32 pairs of parts that touch, hide one another or continue one plane.
        contact_cues: (C, len(CONTACT_CUES)) float32.
        supports: The level surfaces of the scan, lowest first.
        preset: The name of one of `PRESETS`.
        sensor_pose: 4x4 matrix from the input's frame to the upright one.
        anchored: The upright frame stays put from scan to scan.
        stamp: The cloud's.
        notes: What the user should know of this scan, such as why it is empty, in sentences.
            The words before a sentence's first colon name its kind, and hold no figures.
        frame: The cloud's.
        photo: (rows, columns, 3) uint8 RGB, if a camera saw the scan.
        pixels: (M, 2) int16 column and row of each sample in ``photo``; -1 where it is not seen.
        embedding: From an image model, if it has run on ``photo``.
        overlaps: From the user's detector, if it has run on this view.
    """

    points: Floats
    normals: Floats
    colors: Bytes
    starts: Ints
    areas: Floats
    outlines: Floats
    spans: Floats
    saliency: Floats
    piece_of: Ints
    truncated: Bools
    cues: Floats
    contacts: Ints
    contact_cues: Floats
    supports: tuple[Support, ...]
    preset: str
    sensor_pose: Floats
    anchored: bool
    stamp: int | None
    notes: tuple[str, ...] = ()
    frame: str = ""
    photo: Bytes | None = None
    pixels: Ints | None = None
    embedding: Embedding | None = None
    overlaps: DetectionOverlaps | None = None

    @classmethod
    def empty(cls, preset: str, sensor_pose: Floats, anchored: bool, stamp: int | None) -> "Parts":
        return cls(
            points=np.empty((0, 3)),
            normals=np.empty((0, 3), np.float32),
            colors=np.empty((0, 3), np.uint8),
            starts=np.zeros(1, np.int32),
            areas=np.empty(0, np.float32),
            outlines=np.empty((0, WAYS, 2)),
            spans=np.empty((0, 2)),
            saliency=np.empty(0, np.float32),
            piece_of=np.empty(0, np.int32),
            truncated=np.empty(0, np.bool_),
            cues=np.empty((0, len(PART_CUES)), np.float32),
            contacts=np.empty((0, 2), np.int32),
            contact_cues=np.empty((0, len(CONTACT_CUES)), np.float32),
            supports=(),
            preset=preset,
            sensor_pose=sensor_pose,
            anchored=anchored,
            stamp=stamp,
        )

    def with_notes(self, *notes: str) -> "Parts":
        """Empty notes are left out."""
        return replace(self, notes=(*self.notes, *filter(None, notes))) if any(notes) else self

    @property
    def sought(self) -> Preset:
        return PRESETS[self.preset]

    def cue(self, name: str) -> Floats:
        return self.cues[:, PART_CUES.index(name)]

    @property
    def floor(self) -> Support | None:
        return next((support for support in self.supports if support.floor), None)

    @property
    def sizes(self) -> Ints:
        """(P,) the number of samples in each part."""
        return self.starts[1:] - self.starts[:-1]

    @property
    def pixel_weights(self) -> Floats:
        """(P,) float32 samples that each part had before thinning, which go with its pixels."""
        return (self.areas / np.maximum(self.cue("spacing"), 1e-4) ** 2 + 1e-3).astype(np.float32)

    def means(self, values_of_sample: Floats) -> Floats:
        """(P, D) means of (M, D) values."""
        sums = np.add.reduceat(values_of_sample, self.starts[:-1], dtype=np.float64)
        return sums / self.sizes[:, None]

    def __len__(self) -> int:
        return len(self.starts) - 1
