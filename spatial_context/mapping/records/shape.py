"""From a record's surfels to its points, its box, and what it stands on."""

from collections.abc import Sequence

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Ints
from spatial_context.geometry.algorithms.box_fitting import fit_box
from spatial_context.geometry.box import beyond_sides, box_rows
from spatial_context.mapping.fusion.surfels import SPACINGS, Surfels, colors_of
from spatial_context.mapping.records.map_record import RESTING_GAP, MapRecord

_LONGEST_LEGS = 1.0  # m
_MINOR_CLUSTER = 0.15  # Of the largest.


def fit_shape(record: MapRecord, surfels: Surfels) -> None:
    """Set its points and box; and the first time, when it arrived and where it rests."""
    table, rows = surfels.table, surfels.members[record.owner]
    inliers = table.take(_inliers(table, rows))
    record.points, record.colors = inliers["point"].copy(), colors_of(inliers)
    bottom, top = record.points[:, 2].min(), record.points[:, 2].max()
    foot = record.views.bottom
    if foot is not None and bottom - _LONGEST_LEGS < foot < bottom:
        bottom = foot
    record.box = fit_box(record.points, record.points, float(bottom), float(top))
    if record.rest is None:
        # It arrived when a quarter of its surface had been seen.
        by_age = rows[table["born"][rows].argsort()]
        areas = (SPACINGS[table["level"][by_age]] ** 2).cumsum()
        record.arrived = float(table["born"][by_age[areas.searchsorted(0.25 * areas[-1])]])
        record.rest = record.box.center


def find_carriers(records: Sequence[MapRecord], around: Sequence[MapRecord]) -> None:
    """Each stands on the larger thing that has most points just beneath its bottom."""
    ours, theirs = (box_rows([it.box for it in them]) for them in (records, around))
    bottoms = (ours[:, 2] - ours[:, 5] / 2)[:, None]
    over = np.maximum(*beyond_sides(ours, theirs)) < 0.05
    level = abs(bottoms - theirs[:, 2] - RESTING_GAP / 2) < theirs[:, 5] / 2 + RESTING_GAP / 2
    smaller = ours[:, 3:5].prod(axis=1)[:, None] < theirs[:, 3:5].prod(axis=1)
    for record, possible in zip(records, over & level & smaller, strict=True):
        record.on = None
        if record.views.on_floor:
            continue
        box, most = record.box, 2
        for index in np.flatnonzero(possible).tolist():
            x, y, z = (around[index].points - (*box.center[:2], box.bottom)).T
            near = np.hypot(x, y) < box.size[0] / 2 + 0.25
            beneath = int(np.count_nonzero(near & (abs(z + 0.04) < RESTING_GAP - 0.04)))
            if beneath > most:
                record.on, most = around[index].id, beneath


def _inliers(table: Floats, rows: Ints) -> Ints:
    """Without the surfels that few views took for an object, and without stray clusters."""
    backers = table["backers"][rows]
    sure = (backers > 1) & (2 * backers.astype(int) >= table["voters"][rows])
    if 3 * sure.sum() > len(rows):
        rows = rows[sure]
    # First small clusters go, and then all that is far from the largest.
    for reach, share in ((1.0, _MINOR_CLUSTER), (3.0, 1.0)):
        cluster = _clusters(table["point"][rows], reach * SPACINGS[table["level"][rows]])
        sizes = np.bincount(cluster)
        rows = rows[sizes[cluster] >= share * sizes.max()]
    return rows


@kernel
def _clusters(points: Floats, radii: Floats) -> Ints:
    """Each ball's connected component, by a breadth-first search. SciPy takes 15 times as long."""
    queue, cluster, reached = np.arange(len(points)), np.arange(len(points)), 0
    for done in range(len(points)):
        a, reached = queue[done], max(reached, done + 1)
        for place in range(reached, len(points)):
            b, square = queue[place], 0.0
            for axis in range(3):
                square += (points[a, axis] - points[b, axis]) ** 2
            if square < (radii[a] + radii[b]) ** 2:
                queue[place], queue[reached] = queue[reached], b
                cluster[b], reached = cluster[a], reached + 1
    return cluster
