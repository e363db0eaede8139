"""The `desk` preset: things are convex, and so end where their surface creases inward.

The rules after that mend the everyday things that are not.
"""

import numpy as np

from spatial_context.discovery.grouping_clumps import Clumps, Pairs
from spatial_context.discovery.grouping_graph import contract
from spatial_context.geometry.arrays import Bools, Floats
from spatial_context.geometry.extents import widths
from spatial_context.geometry.parts import Parts

G = np.array(
    [1.5, 0.05, 0.016, 1.25, 0.12, 0.09, 0.0012, 0.01, 0.02, 0.3, 0.05, 0.5, 0.4, 0.004, 40]
)


def desk_things(parts: Parts) -> Clumps:
    clumps = Clumps.of(parts, contract(len(parts), parts.contacts, parts.affinity, G[0]))
    for _ in range(2):
        pairs = clumps.pairs(0.2)
        chosen = (
            _walls_of_one_vessel(clumps, pairs)
            | _is_attachment(clumps, pairs)
            | _is_stand(clumps, pairs)
            | _is_brim(clumps, pairs)
        )
        if not chosen.any():
            break
        clumps = clumps.joined(pairs, chosen)
    return clumps


def _is_brim(clumps, pairs):
    parts = clumps.parts
    if not len(parts.colors):
        return False
    colors = np.add.reduceat(parts.colors, parts.starts[:-1], dtype=np.int64) / parts.sizes[:, None]
    colors = np.column_stack([clumps.mean(c) for c in colors.T]) + 10
    light = colors.sum(axis=1)
    hue = colors / light[:, None]
    s, l = pairs.small, pairs.large
    curved = clumps.mean(parts.areas) < G[12] * clumps.areas
    low = (clumps.heights[s] < 0.6 * clumps.heights[l]) & (
        np.abs(clumps.extents.bottoms[s] - clumps.extents.bottoms[l]) < 0.03
    )
    return (
        (np.abs(hue[s] - hue[l]).sum(axis=1) < G[10] * 2)
        & (np.abs(np.log(light[s] / light[l])) < G[11])
        & curved[l]
        & clumps.touching(pairs)
        & low
    )


def _walls_of_one_vessel(clumps: Clumps, pairs: Pairs) -> Bools:
    """The inside of a mug or bowl ends at the same rim as the outside, and is no wider."""
    small, large, extents = pairs.small, pairs.large, clumps.extents
    hollow = _hollowness(clumps) > G[1]
    same_rim = np.abs(extents.tops[small] - extents.tops[large]) < G[2]
    together = widths(np.maximum(extents.reaches[small], extents.reaches[large])).max(axis=1)
    lengths = clumps.lengths
    no_wider = together < G[3] * np.maximum(lengths[small], lengths[large])
    slight = clumps.areas[small] < G[9] * clumps.areas[large]
    curved = clumps.mean(clumps.parts.areas) < G[12] * clumps.areas
    inside = (
        (together < 1.05 * lengths[large])
        & (extents.tops[small] < extents.tops[large])
        & (extents.bottoms[small] > extents.bottoms[large] - 0.02)
    )
    lining = inside & hollow[large] & (hollow[small] | (clumps.heights[small] < 0.02))
    return (
        (hollow[small] | hollow[large] | (slight & curved[large]))
        & same_rim
        & no_wider
        & (pairs.apart < 0.08)
    ) | lining


def _hollowness(clumps: Clumps) -> Floats:
    """How much the normals of each clump converge, seen from above. Negative if it is convex."""
    parts = clumps.parts
    centers, normals = (
        np.add.reduceat(v, parts.starts[:-1])[:, :2] / parts.sizes[:, None]
        for v in (parts.points, parts.normals)
    )
    middles = np.column_stack([clumps.mean(centers[:, 0]), clumps.mean(centers[:, 1])])
    inward = np.einsum("ij,ij->i", middles[clumps.of_part] - centers, normals)
    return 4 * clumps.mean(inward) / (clumps.lengths + 1e-6)


def _is_attachment(clumps: Clumps, pairs: Pairs) -> Bools:
    """A handle, a cap or a shred of an edge: too slight to be a thing beside what it touches."""
    area, size = clumps.areas[pairs.small], np.maximum(clumps.lengths, clumps.heights)[pairs.small]
    slight = (area < G[4] * clumps.areas[pairs.large]) & (size < G[5])
    slight &= area < G[13]
    shred = (area < G[6]) | (
        np.bincount(clumps.of_part, clumps.parts.sizes)[pairs.small] < G[14] / 2
    )
    return (slight | shred) & (pairs.apart < G[7]) & (clumps.touching(pairs) | shred)


def _is_stand(clumps: Clumps, pairs: Pairs) -> Bools:
    """A foot or a neck, beneath a screen that nothing else holds up."""
    small, large, extents = pairs.small, pairs.large, clumps.extents
    breadths = widths(extents.reaches).min(axis=1)
    screen = (clumps.lengths > 0.28) & (clumps.heights > 0.18) & (breadths < 0.35 * clumps.lengths)
    if not screen.any():
        return np.zeros(len(small), np.bool_)
    middles = extents.corners.mean(axis=1)
    off_centre = np.hypot(*(middles[small] - middles[large]).T)
    return (
        screen[large]
        & (extents.tops[small] < extents.bottoms[large] + 0.08)
        & (extents.bottoms[small] < extents.bottoms[large] - 0.02)
        & (pairs.aside < 0.04)
        & (off_centre < 0.12)
        & (clumps.lengths[small] < 0.8 * clumps.lengths[large])
    )
