"""Holds labels steady from scan to scan, by object id."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from spatial_context.context.labels.ranking import Ranking, trimmed
from spatial_context.geometry import UNKNOWN, SceneObject

# A view weighs this power of its best probability, so that a glimpse does not undo a clear look.
# With each scan, the earlier views keep a share of their weight.
_SURENESS, _INERTIA = 4, 0.85
# A sliver of a thing is like nothing known, which says little of the thing.
_SUREST_UNKNOWN = 0.6
# An id that has not been seen for this many scans starts afresh.
_PATIENCE = 30
# Other detectors reuse ids. It is the same object only if no side changed by more than this
# factor, counting this many metres as no change.
_GREATEST_CHANGE, _SLACK = 1.4, 0.02


class _Belief(NamedTuple):
    scan: int
    center: list[float]
    sides: list[float]
    favourite: str | None
    ranking: Ranking
    weight: float


class SteadyLabels:
    """Averages each object's probabilities over its last few views."""

    def __init__(self, scan: int = 0, beliefs: Iterable[tuple[int, Any]] = ()) -> None:
        self._scan = scan
        self._beliefs = {key: _Belief(*belief) for key, belief in beliefs}
        self._before: dict[int, _Belief] = {}

    def state(self) -> list[Any]:
        """The arguments that make this filter again, as plain data."""
        return [self._scan, [[key, list(belief)] for key, belief in self._beliefs.items()]]

    def next_scan(self) -> None:
        self._scan += 1
        oldest = self._scan - _PATIENCE
        self._before = {key: held for key, held in self._beliefs.items() if held.scan >= oldest}
        self._beliefs = dict(self._before)

    def blended(self, found: SceneObject, ranking: Ranking) -> Ranking:
        if found.id is None:
            return ranking
        size, scores = found.box.size, found.evidence
        # A detector that changes its mind means it; scores from shape waver with the view.
        favourite = None if UNKNOWN in scores else max(scores, key=scores.__getitem__, default=None)
        sides = [*sorted(size[:2]), size[2]]
        label, score = ranking[0]
        weight = (min(score, _SUREST_UNKNOWN) if label == UNKNOWN else score) ** _SURENESS
        now = _Belief(self._scan, list(found.box.center), sides, favourite, ranking, weight)
        before = self._before.get(found.id)
        # Shape scores come from discovery, whose ids follow an object however little of it shows.
        tracked = bool(found.shape_scores)
        if before and before.favourite == favourite and (tracked or self._is_same(before, now)):
            total = _INERTIA * before.weight + weight
            now = now._replace(
                ranking=_mixed(before.ranking, ranking, weight / total), weight=total
            )
        self._beliefs[found.id] = now
        return now.ranking

    def _is_same(self, before: _Belief, now: _Belief) -> bool:
        """Not if the id has passed to a box of another size, or to another box's place."""
        if not all(map(_alike, before.sides, now.sides)):
            return False
        moved = math.dist(before.center, now.center)
        return moved <= min(now.sides) / 2 + _SLACK or not any(
            math.dist(other.center, now.center) < moved
            for other in self._before.values()
            if other.scan == before.scan
        )


def _mixed(old: Ranking, new: Ranking, newness: float) -> Ranking:
    if old == new:
        return new
    blend = {name: (1 - newness) * share for name, share in old}
    for name, share in new:
        blend[name] = blend.get(name, 0.0) + newness * share
    return trimmed(list(blend.items()))


def _alike(first: float, second: float) -> bool:
    return 1 / _GREATEST_CHANGE <= (first + _SLACK) / (second + _SLACK) <= _GREATEST_CHANGE
