"""Cameras, Gazebo's above all, that stamp optical coordinates with their body's frame.

By REP 103, an optical frame has z forward and y down, and a body's has x forward and z up.
"""

from dataclasses import replace

import numpy as np

from spatial_context.geometry import Floats
from spatial_context.geometry.rigid import rigid
from spatial_context.streams.synchronized_scan import SynchronizedScan

OPTICAL_IN_BODY = rigid(np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]]))
# Sines: a body that is pitched by up to 78°, and rolled by up to 20°.
_LEAST_RISE_OF_Z, _MOST_RISE_OF_Y = 0.2, 0.35
_PROBES = 12


def is_body_frame(frame: str, pose: Floats) -> bool:
    """Were it optical, the camera would lie on its side, or look at the ceiling."""
    _, y, z = pose[2, :3]
    return "optical" not in frame and z > _LEAST_RISE_OF_Z and abs(y) < _MOST_RISE_OF_Y


def has_body_frame(scan: SynchronizedScan) -> bool:
    return scan.pose is not None and is_body_frame(scan.sensor_frame, scan.pose)


def made_optical(scan: SynchronizedScan) -> SynchronizedScan:
    """The scan with the pose of the optical frame in place of its body's."""
    note = (
        f"Not an optical frame: tf has the z of '{scan.sensor_frame}' pointing up, so it is taken"
        " for the camera's body, with x forward. Have the driver stamp its optical frame."
    )
    return replace(scan, pose=scan.pose @ OPTICAL_IN_BODY, made_optical=True, notes=(note,))


def looks_along_z(records: np.ndarray) -> bool:
    """Whether a cloud is a pinhole image in optical coordinates: x/z goes with the column."""
    if records.ndim != 2 or min(records.shape) < _PROBES:
        return False
    probes = records[:: len(records) // _PROBES, :: records.shape[1] // _PROBES]
    seen = np.isfinite(probes["z"]) & (probes["z"] != 0)
    columns = np.nonzero(seen)[1]
    if len(columns) < 2 * _PROBES or not np.ptp(columns) or (probes["z"][seen] < 0).any():
        return False
    slopes = probes["x"][seen] / probes["z"][seen]
    return bool(np.ptp(slopes) > 0 and np.corrcoef(columns, slopes)[0, 1] > 0.99)
