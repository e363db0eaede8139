"""Parameters of the discovery stage."""

import logging
from dataclasses import dataclass
from functools import cache

from spatial_context.common.declarations import parameter
from spatial_context.discovery.grouping import GroupingParameters

log = logging.getLogger(__name__)

_IGNORED_BY = {
    "online": ("min_saliency", "part_distance", "object_distance"),
    "published": (
        *GroupingParameters.declarations(),
        "category_distance",
        "furniture_metric",
        "track_patience",
        "consolidation_interval",
        "max_examples",
    ),
}


@dataclass(frozen=True, kw_only=True)
class DiscoveryParameters(GroupingParameters):
    """How parts become objects, and objects categories."""

    method: str = parameter(
        "online",
        "`published` is the paper's batch method: no tracking or memory. A run's categories "
        "come from all of its scans, and a node's from the latest 200 objects.",
        choices=("online", "published"),
        live=False,
    )
    category_distance: float = parameter(
        1.0,
        "How unlike the examples of one category may be, on average. Less gives finer categories.",
        bounds=(0.1, 10.0),
    )
    node_weight: float = parameter(
        200.0,
        "How much a node's own features count in belief propagation.",
        bounds=(0.01, 10_000.0),
    )
    edge_weight: float = parameter(
        40.0, "How much each neighbour counts in belief propagation.", bounds=(0.0, 10_000.0)
    )
    furniture_metric: str = parameter(
        "fitted",
        "How shapes of furniture are compared: as `fitted` to simulated offices, or by `plain` "
        "weights. A memory is bound to its value.",
        choices=("fitted", "plain"),
        live=False,
    )
    track_patience: int = parameter(
        150, "How long a hidden object keeps its id.", unit="scans", bounds=(0, 1_000_000)
    )
    consolidation_interval: int = parameter(
        3,
        "How often a part of the class graph is clustered afresh.",
        unit="scans",
        bounds=(1, 10_000),
    )
    max_examples: int = parameter(
        2000, "Past this many examples, the least seen are forgotten.", bounds=(20, 50_000)
    )
    min_saliency: float = parameter(
        0.5, "Published method: less salient parts are left out.", bounds=(0.0, 1.0)
    )
    part_distance: float = parameter(
        0.4,
        "Published method: parts with closer centres make one object. A fifth of it unless `room`.",
        unit="m",
        bounds=(0.0, 10.0),
    )
    object_distance: float = parameter(
        0.5,
        "Published method: local classes whose features are closer share an edge.",
        bounds=(0.0, 100.0),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in _IGNORED_BY[self.method]:
            if getattr(self, name) != self.declarations()[name].default:
                say_ignored(name, self.method)


@cache
def say_ignored(name: str, method: str) -> None:
    """Once for each process."""
    log.warning(f"The parameter {name} has no effect with method {method}.")
