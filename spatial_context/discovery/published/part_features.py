"""The feature vector of a part: spin image, shape distribution and shape factors (§3.2)."""

import numpy as np

from spatial_context.geometry import Bools, Floats, Parts

_SAMPLES = 96
_SPIN_BINS = 5
_DISTANCE_BINS = 10
FEATURES = _SPIN_BINS**2 + _DISTANCE_BINS + 3


def part_features(parts: Parts, wanted: Bools) -> Floats:
    """A row for each wanted part: three blocks that each sum to 1, whatever the part's pose."""
    starts, stops = parts.starts[:-1][wanted], parts.starts[1:][wanted]
    features = np.empty((len(starts), FEATURES))
    for part, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        chosen = np.linspace(start, stop - 1, min(stop - start, _SAMPLES)).astype(np.int64)
        points = parts.points[chosen] / parts.sought.length_unit
        offsets = points - points[:, None]
        lengths = np.linalg.norm(offsets, axis=2)
        along_normal = np.einsum("ijk,ik->ij", offsets, parts.normals[chosen])
        features[part] = np.concatenate(
            [_spin_image(lengths, along_normal), _distribution(lengths), _shape_factors(points)]
        )
    return features


def _spin_image(lengths: Floats, along_normal: Floats) -> Floats:
    """Johnson and Hebert's image, averaged over the samples as its centre."""
    across_normal = np.sqrt(np.maximum(lengths**2 - along_normal**2, 0))
    rows = _bin_weights(across_normal, 0, 0.6, _SPIN_BINS)
    columns = _bin_weights(along_normal, -0.2, 0.2, _SPIN_BINS)
    return (rows.T @ columns).ravel() / lengths.size


def _distribution(lengths: Floats) -> Floats:
    """Osada's D2: how far apart two points of the part are."""
    return _bin_weights(lengths, 0, 1, _DISTANCE_BINS).mean(axis=0)


def _shape_factors(points: Floats) -> Floats:
    """Westin's measures of how linear, planar and spherical the part is."""
    centred = points - points.mean(axis=0)
    least, middle, most = np.linalg.eigvalsh(centred.T @ centred) + 1e-12
    return np.array([most - middle, 2 * (middle - least), 3 * least]) / (least + middle + most)


def _bin_weights(values: Floats, low: float, high: float, bins: int) -> Floats:
    """(N, bins): each value shared between its two nearest bins."""
    position = np.clip((values.reshape(-1, 1) - low) / (high - low), 0, 1) * (bins - 1)
    return np.maximum(1 - np.abs(position - np.arange(bins)), 0)
