"""Holds labels steady from scan to scan, by object id."""

from dataclasses import dataclass

from spatial_context.context.evidence import Ranking, trimmed
from spatial_context.geometry.scene import SceneObject

# The share of a belief that is carried over from the scan before.
_INERTIA = 0.7
# An id that has not been seen for this many scans starts afresh.
_PATIENCE = 30
# Other detectors reuse ids. It is the same object only if no side changed by more than this
# factor, counting this many metres as no change.
_GREATEST_CHANGE, _SLACK = 1.4, 0.02


@dataclass(frozen=True)
class _Belief:
    scan: int
    sides: tuple[float, ...]
    favourite: str | None
    ranking: Ranking


class SteadyLabels:
    """Averages each object's probabilities over its last few views."""

    def __init__(self) -> None:
        self._scan = 0
        self._beliefs: dict[int, _Belief] = {}

    def next_scan(self) -> None:
        self._scan += 1
        oldest = self._scan - _PATIENCE
        self._beliefs = {key: held for key, held in self._beliefs.items() if held.scan >= oldest}

    def blended(self, found: SceneObject, ranking: Ranking) -> Ranking:
        if found.id is None:
            return ranking
        sides = (*sorted(found.box.size[:2]), found.box.size[2])
        favourite = max(found.evidence, key=found.evidence.__getitem__, default=None)
        before = self._beliefs.get(found.id)
        if (
            before
            and before.scan < self._scan
            and before.favourite == favourite
            and before.ranking != ranking
            and all(map(_alike, before.sides, sides))
        ):
            blend = {name: _INERTIA * share for name, share in before.ranking}
            for name, share in ranking:
                blend[name] = blend.get(name, 0.0) + (1 - _INERTIA) * share
            ranking = trimmed(list(blend.items()))
        self._beliefs[found.id] = _Belief(self._scan, sides, favourite, ranking)
        return ranking


def _alike(first: float, second: float) -> bool:
    return 1 / _GREATEST_CHANGE <= (first + _SLACK) / (second + _SLACK) <= _GREATEST_CHANGE
