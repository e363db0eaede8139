"""Seeded scans of simulated desks and offices, with ground truth.

Seeds below 1000 are for tuning, and the others for reporting.
"""

from collections.abc import Iterator

from spatial_context.geometry import LabelledScan
from spatial_context.simulation import scenarios
from spatial_context.simulation.fused_rooms import fused_room
from spatial_context.simulation.sensors.camera import Camera
from spatial_context.simulation.sensors.laser import Laser

__all__ = [
    "Camera",
    "Laser",
    "bare_room_scans",
    "desk_scans",
    "drive_scans",
    "fused_room",
    "office_scans",
]

Sensor = Camera | Laser

_CAMERA, _LASER = Camera(), Laser()


def desk_scans(seed: int = 0, count: int = 10, sensor: Sensor = _CAMERA) -> Iterator[LabelledScan]:
    """One view each of so many desks. The objects are the things on them."""
    return map(sensor.scan, scenarios.desk_setups(seed, count))


def office_scans(seed: int = 0, count: int = 60, sensor: Sensor = _LASER) -> Iterator[LabelledScan]:
    """Views of four offices. The objects are the furniture; smaller things are optional."""
    return map(sensor.scan, scenarios.office_setups(seed, count))


def bare_room_scans(
    seed: int = 0, count: int = 10, sensor: Sensor = _CAMERA
) -> Iterator[LabelledScan]:
    """One view each of so many rooms with only a floor, walls and empty tables."""
    return map(sensor.scan, scenarios.bare_room_setups(seed, count))


def drive_scans(seed: int = 0, count: int = 60, sensor: Sensor = _CAMERA) -> Iterator[LabelledScan]:
    """A drive around one desk. Clouds have poses and stamps, and instances keep their ids."""
    return map(sensor.scan, scenarios.drive_setups(seed, count))
