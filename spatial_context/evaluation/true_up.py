"""Up as the labelled planes of a scan have it."""

import numpy as np

from spatial_context.geometry import Floats, LabelledScan

FEWEST_POINTS, FITTED_POINTS = 2500, 1500
NARROWEST, ROUGHEST = 0.1, 0.015  # m, as standard deviations across a plane and out of it.


def floor_normal(scan: LabelledScan) -> Floats | None:
    """Toward the rest of the scan. None unless enough of a flat floor is labelled."""
    floors = [id_ for id_, name in scan.classes.items() if name == "floor"]
    return plane_normal(scan, floors)


def plane_normal(scan: LabelledScan, ids: list[int]) -> Floats | None:
    """Of a trimmed least-squares fit to some instances. None if they are no wide, flat plane."""
    cloud = scan.cloud.points
    seen = np.isfinite(cloud[..., 2]) & (cloud[..., 2] != 0)
    points = cloud[seen & np.isin(scan.truth, ids)]
    if len(points) < FEWEST_POINTS:
        return None
    inliers = points = points[:: len(points) // FITTED_POINTS].astype(float)
    for _ in range(4):
        center = inliers.mean(axis=0)
        variances, axes = np.linalg.eigh(np.cov(inliers.T))
        misses = np.abs((points - center) @ axes[:, 0])
        inliers = points[misses <= np.quantile(misses, 0.7)]
    if variances[1] < NARROWEST**2 or variances[0] > ROUGHEST**2:
        return None
    return axes[:, 0] * np.sign((cloud[seen][::50] - center).mean(axis=0) @ axes[:, 0])
