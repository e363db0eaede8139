"""From surfels and sightings to what a record says: box, carrier, name, and whether it is new."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from spatial_context.geometry import UNKNOWN, Floats, Ints, Scene, Support
from spatial_context.geometry.algorithms.box_fitting import fit_box
from spatial_context.geometry.box import box_rows
from spatial_context.kernels import kernel
from spatial_context.mapping.fusion.surfels import SPACINGS
from spatial_context.mapping.map_record import MapRecord
from spatial_context.mapping.sightings import blended
from spatial_context.mapping.submap import Submap

Labelling = Callable[[Scene], Scene]

_LONGEST_LEGS = 1.0  # m
_RESTING = 0.12  # m between a thing and the surface beneath it.
_LEVEL = 0.7
_MINOR_CLUSTER = 0.15  # Of the largest.
_EARLIER = 30.0  # Seconds by the map's clock.
_ROOM_WEIGHT = 0.5  # Of the name from the whole room, against those from single views.
_RUNNERS_UP = 4
_FLOOR = 1  # A support's id.


def measure(submap: Submap, record: MapRecord) -> None:
    """Its points, box and time of arrival. Surfels that a single view backs may be strays."""
    table, rows = submap.surfels.table, submap.surfels.members[record.owner]
    backers = table["backers"][rows]
    sure = (backers > 1) & (2 * backers.astype(int) >= table["voters"][rows])
    rows = rows[sure] if 3 * sure.sum() > len(rows) else rows
    # Small clusters, and then those far from the largest, would stretch the box.
    for reach, share in ((1.0, _MINOR_CLUSTER), (3.0, 1.0)):
        radii = reach * SPACINGS[table["level"][rows]]
        cluster = np.arange(len(rows))
        _link(table["point"][rows], radii, cluster.copy(), cluster)
        sizes = np.bincount(cluster)
        rows = rows[sizes[cluster] >= share * sizes.max()]
    record.points, colors = table["point"][rows], table["color"][rows]
    record.colors = colors[: len(rows) * colors[:, 3].any(), :3]
    bottom, top = record.points[:, 2].min(), record.points[:, 2].max()
    foot = record.sightings.bottom
    if foot is not None and bottom - _LONGEST_LEGS < foot < bottom:
        bottom = foot
    record.box = fit_box(record.points, record.points, float(bottom), float(top))
    if record.rest is None:
        rows = submap.surfels.members[record.owner]
        order = rows[table["born"][rows].argsort()]
        areas = (SPACINGS[table["level"][order]] ** 2).cumsum()
        record.arrived = float(table["born"][order[areas.searchsorted(0.25 * areas[-1])]])
        record.rest = record.box.center


@kernel
def _link(points: Floats, radii: Floats, order: Ints, cluster: Ints) -> None:
    """Single linkage. ``order`` is the queue of a breadth-first search."""
    reached = done = 0
    while done < len(points):
        if done == reached:
            cluster[order[done]], reached = order[done], reached + 1
        a = order[done]
        for place in range(reached, len(points)):
            b, square = order[place], 0.0
            for axis in range(3):
                square += (points[a, axis] - points[b, axis]) ** 2
            if square < (radii[a] + radii[b]) ** 2:
                order[place], order[reached] = order[reached], b
                cluster[b], reached = cluster[a], reached + 1
        done += 1


def find_carriers(records: Sequence[MapRecord], around: Sequence[MapRecord]) -> None:
    """Each stands on the larger thing that has most points just beneath its bottom."""
    ours, theirs = (box_rows([it.box for it in them]) for them in (records, around))
    bottoms = (ours[:, 2] - ours[:, 5] / 2)[:, None]
    offsets = ours[:, None, 0] - theirs[:, 0] + 1j * (ours[:, None, 1] - theirs[:, 1])
    offsets *= np.exp(-1j * theirs[:, 6])
    possible = (abs(offsets.real) < theirs[:, 3] / 2 + 0.05) & (
        abs(offsets.imag) < theirs[:, 4] / 2 + 0.05
    )
    possible &= abs(bottoms - theirs[:, 2] - _RESTING / 2) < theirs[:, 5] / 2 + _RESTING / 2
    possible &= ours[:, 3:5].prod(axis=1)[:, None] < theirs[:, 3:5].prod(axis=1)
    for record, candidates in zip(records, possible, strict=True):
        record.on, box, most = None, record.box, 2
        for index in () if record.sightings.on_floor else np.flatnonzero(candidates).tolist():
            x, y, z = (around[index].points - (*box.center[:2], box.bottom)).T
            beneath = (np.hypot(x, y) < box.size[0] / 2 + 0.25) & (abs(z + 0.04) < _RESTING - 0.04)
            if beneath.sum() > most:
                record.on, most = around[index].id, beneath.sum()


def scene_of(submap: Submap, records: Sequence[MapRecord]) -> Scene:
    """The records on their supports: the floor, and the tops of the things that carry others."""
    by_id, objects = {it.id: it for it in records}, []
    supports: dict[tuple[int, int], Support] = {}
    if submap.floor is not None:
        supports[0, 0] = Support(_FLOOR, submap.floor, floor=True)
    for record in records:
        support = supports.get((0, 0)) if record.on_floor else None
        if carrier := by_id.get(record.on or 0):
            shelf = (carrier.id, round((carrier.box.top - record.box.bottom) / (2 * _RESTING)))
            if shelf not in supports:
                number, outline = len(supports) + _FLOOR + 1, carrier.box.footprint()
                supports[shelf] = Support(number, record.box.bottom, None, outline, object=shelf[0])
            support = supports[shelf]
        objects.append(replace(record.scene_object(), support=support.id if support else None))
    return Scene(tuple(objects), tuple(supports.values()), anchored=True, frame=submap.frame)


def with_evidence(scene: Scene, records: Sequence[MapRecord], sensor_pose: Floats) -> Scene:
    """The scene as a labeller or a bank takes it."""
    objects = tuple(
        replace(found, evidence=it.evidence, shape_scores=it.shape_scores, embedding=it.embedding)
        for found, it in zip(scene.objects, (record.sightings for record in records), strict=True)
    )
    return replace(scene, objects=objects, sensor_pose=sensor_pose)


def name(records: Sequence[MapRecord], in_context: Scene | None, least_score: float) -> None:
    """``in_context`` begins with the records' boxes, as the labeller named them in their room."""
    for index, record in enumerate(records):
        if record.confirmed:
            continue
        scores = record.sightings.names
        if in_context and (found := in_context.objects[index]).label:
            ranking = [(found.label, found.score or 0.0), *found.runners_up]
            scores = blended(scores, ranking, _ROOM_WEIGHT)
        best = max(scores, key=scores.__getitem__, default=UNKNOWN)
        record.label = best if scores.get(best, 0) >= least_score else UNKNOWN
        record.score = min(float(scores.get(record.label, 0.0)), 1.0)
        others = [(key, float(score)) for key, score in scores.items() if key != record.label]
        record.runners_up = tuple(sorted(others, key=lambda entry: -entry[1])[:_RUNNERS_UP])


def has_appeared(submap: Submap, record: MapRecord) -> bool:
    """Whether its place was known without it, or it is merely seen for the first time.

    The place was known if the map had the surface beneath it or, if it hangs, behind it.
    """
    from scipy.spatial import cKDTree

    table, box = submap.surfels.table, record.box
    rows = submap.surfels.near(record.points.min(axis=0) - 0.2, record.points.max(axis=0) + 0.2)
    rows = rows[table["born"][rows] < record.arrived - _EARLIER]
    ground = record.points.copy()
    if record.sightings.bottom is not None:
        ground[:, 2], rows = box.bottom, rows[np.abs(table["normal"][rows, 2]) > _LEVEL]
    if not len(rows):
        return False
    distances = cKDTree(table["point"][rows]).query(ground)[0]
    return bool(np.mean(distances < 0.8 * SPACINGS[-1]) > 0.7)
