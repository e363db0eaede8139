"""What a person is shown of a category."""

from dataclasses import dataclass

from spatial_context.geometry.arrays import Bytes, Floats, Vector3


@dataclass(frozen=True, eq=False)
class Category:
    """A kind of object.

    Attributes:
        name: What a person has called it.
        examples: How many examples it has, each an object followed over some scans.
        sightings: How often those were seen, in all.
        size: Length, width and height of its best example.
        points: (N, 3) float32 samples of that example, N <= 512. The origin is the middle of
            its bottom, z is up, and the sensor looked along +y.
        colors: (N, 3) uint8 RGB, or (0, 3) if the scan had no colour.
    """

    id: int
    name: str | None
    examples: int
    sightings: int
    size: Vector3
    points: Floats
    colors: Bytes
