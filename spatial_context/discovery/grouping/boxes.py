"""A box around the parts of each object."""

import numpy as np

from spatial_context.geometry import Box, Floats, Ints, Parts
from spatial_context.geometry.algorithms.box_fitting import fit_box


def fit_boxes(parts: Parts, id_of_part: Ints, bottoms: Floats, tops: Floats) -> list[Box]:
    """A box for each id from 1 upward, between the given heights."""
    by_id = id_of_part.argsort(kind="stable")
    sizes = parts.sizes[by_id]
    places = np.append(0, sizes.cumsum())
    points = parts.points.take(
        np.arange(places[-1]) + (parts.starts[by_id] - places[:-1]).repeat(sizes), axis=0
    )
    corners = np.zeros((len(parts), parts.outlines.shape[1], 3))
    corners[..., :2] = parts.outlines[by_id]
    firsts = id_of_part[by_id].searchsorted(np.arange(1, len(tops) + 2)).tolist()
    return [
        fit_box(
            points[places[first] : places[last]], corners[first:last].reshape(-1, 3), bottom, top
        )
        for first, last, bottom, top in zip(
            firsts, firsts[1:], bottoms.tolist(), tops.tolist(), strict=False
        )
    ]
