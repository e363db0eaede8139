"""Holds labels steady from scan to scan, by object id."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from spatial_context.context.labels.ranking import Ranking, trimmed
from spatial_context.geometry import UNKNOWN, SceneObject

# A view weighs this power of its best probability, so that a glimpse does not undo a clear look.
_CONFIDENCE_POWER = 4
# With each scan, the earlier views keep this share of their weight.
_DECAY = 0.85
# A sure `UNKNOWN` counts only as this sure, since any sliver of a known thing gives one.
_SUREST_UNKNOWN = 0.6
# An id that has not been seen for this many scans starts afresh.
_PATIENCE = 30
# Other detectors reuse ids. It is the same object only if no side changed by more than this
# factor, counting this many metres as no change.
_GREATEST_CHANGE, _SLACK = 1.4, 0.02


class _Estimate(NamedTuple):
    """An object's last view, with its detector's favourite class, and its mean ranking so far."""

    scan: int
    center: list[float]
    sides: list[float]
    favourite: str | None
    ranking: Ranking
    weight: float


class LabelFilter:
    """Averages each object's probabilities over its last few views."""

    def __init__(self, scan: int = 0, estimates: Iterable[tuple[int, Any]] = ()) -> None:
        self._scan = scan
        self._estimates = {key: _Estimate(*estimate) for key, estimate in estimates}
        self._before: dict[int, _Estimate] = {}

    def state(self) -> list[Any]:
        """The arguments that make this filter again, as plain data."""
        return [self._scan, [[key, list(estimate)] for key, estimate in self._estimates.items()]]

    def next_scan(self) -> None:
        self._scan += 1
        oldest = self._scan - _PATIENCE
        self._before = {key: it for key, it in self._estimates.items() if it.scan >= oldest}
        self._estimates = dict(self._before)

    def update(self, found: SceneObject, ranking: Ranking) -> Ranking:
        """Take in this scan's ranking of an object, and return its mean one."""
        if found.id is None:
            return ranking
        size, scores = found.box.size, found.evidence
        # A detector that changes its mind means it; scores from shape waver with the view.
        favourite = None if UNKNOWN in scores else max(scores, key=scores.__getitem__, default=None)
        sides = [*sorted(size[:2]), size[2]]
        label, score = ranking[0]
        weight = (min(score, _SUREST_UNKNOWN) if label == UNKNOWN else score) ** _CONFIDENCE_POWER
        now = _Estimate(self._scan, list(found.box.center), sides, favourite, ranking, weight)
        before = self._before.get(found.id)
        # Shape scores come from discovery, whose ids follow an object however little of it shows.
        tracked = bool(found.shape_scores)
        if before and before.favourite == favourite and (tracked or self._is_same(before, now)):
            total = _DECAY * before.weight + weight
            mean = _mixed(before.ranking, ranking, weight / total)
            now = now._replace(ranking=mean, weight=total)
        self._estimates[found.id] = now
        return now.ranking

    def _is_same(self, before: _Estimate, now: _Estimate) -> bool:
        """Not if the id has passed to a box of another size, or to another box's place."""
        for old, new in zip(before.sides, now.sides, strict=True):
            if not 1 / _GREATEST_CHANGE <= (old + _SLACK) / (new + _SLACK) <= _GREATEST_CHANGE:
                return False
        moved = math.dist(before.center, now.center)
        return moved <= min(now.sides) / 2 + _SLACK or not any(
            math.dist(other.center, now.center) < moved
            for other in self._before.values()
            if other.scan == before.scan
        )


def _mixed(old: Ranking, new: Ranking, gain: float) -> Ranking:
    if old == new:
        return new
    blend = {name: (1 - gain) * share for name, share in old}
    for name, share in new:
        blend[name] = blend.get(name, 0.0) + gain * share
    return trimmed(blend.items())
