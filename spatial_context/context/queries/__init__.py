"""Questions about a scene: where things are, where one is likely to be, and what is odd."""

from spatial_context.context.queries.anomaly_detection import Anomalies, Misplaced, Missing
from spatial_context.context.queries.object_search import HeatMap, Place, Search
from spatial_context.context.queries.questions import Description, Questions
from spatial_context.context.queries.reasons import Reason
from spatial_context.context.queries.relations import SIDES, Relation, strongest_relations

__all__ = [
    "SIDES",
    "Anomalies",
    "Description",
    "HeatMap",
    "Misplaced",
    "Missing",
    "Place",
    "Questions",
    "Reason",
    "Relation",
    "Search",
    "strongest_relations",
]
