"""Object discovery in one scan: the parts graph and the scene graph (§3.2)."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from spatial_context.discovery.categories.class_graph import distances, group_means, propagate
from spatial_context.discovery.grouping import Grouping, place_objects
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.discovery.published.affinity import cluster
from spatial_context.discovery.published.part_features import part_features
from spatial_context.geometry import Bools, Floats, Parts

# Identical objects tie as labels. This makes all their parts settle on the first.
_TIE_BREAK = 1e-3
_FEWEST_PARTS = 2
_OVERHANG = 0.25  # m that a part of a thing may reach beyond the table that it stands on.


def discover_objects(parts: Parts, parameters: DiscoveryParameters) -> Grouping:
    """Objects with local classes: the geometric clusters in which two parts agree on a class."""
    salient = (parts.saliency > parameters.min_saliency) & _in_foreground(parts)
    object_of_part = np.zeros(len(parts), np.int32)
    if not salient.any():
        return place_objects(parts, object_of_part)
    types = cluster(part_features(parts, salient), distances)
    # Relative to one of the points, so that map coordinates lose no precision.
    centres = parts.means(parts.points - parts.points[0])[salient]
    near = distances(centres, centres) < parameters.part_distance * parts.sought.length_unit
    count, instances = connected_components(near, directed=False)

    makeups = group_means(np.eye(types.max() + 1)[types], instances)
    class_given_type = _parts_graph(makeups.T, parameters)
    # How like its own instance each instance is, for each part (Bhattacharyya's coefficient).
    likeness = (np.sqrt(makeups) @ np.sqrt(makeups).T)[instances]
    features = likeness * (class_given_type[types] + likeness) / 2
    classes = _scene_graph(features, near, parameters).argmax(axis=1)
    votes = np.zeros((count, count), np.int64)
    np.add.at(votes, (instances, classes), 1)
    accepted = votes.max(axis=1) >= _FEWEST_PARTS

    object_of_part[salient] = (np.cumsum(accepted) * accepted)[instances]
    local_classes = np.unique(votes.argmax(axis=1)[accepted], return_inverse=True)[1] + 1
    grouping = place_objects(parts, object_of_part)
    class_of_id = np.zeros(len(grouping.objects) + 1, np.int64)
    class_of_id[grouping.object_of_part] = np.append(0, local_classes)[object_of_part]
    objects = (replace(it, local_class=int(class_of_id[it.id])) for it in grouping.objects)
    return replace(grouping, objects=tuple(objects))


def _in_foreground(parts: Parts) -> Bools:
    """No supports; and where the method works at a desk's scale, nothing far from a table."""
    beside = parts.cue("beside_support")
    at_table = beside < _OVERHANG if parts.sought.desk_things else np.ones(len(parts), bool)
    return (parts.piece_of == 0) & (parts.cue("veil") == 0) & (at_table | ~at_table.any())


def _parts_graph(share: Floats, parameters: DiscoveryParameters) -> Floats:
    """p(class | part type), from each type's share of each instance's parts.

    Types that occur in the same instances are drawn to one class.
    """
    occurs = (share > 0).astype(np.float64)
    together = occurs @ occurs.T
    overlap = together / (np.diag(together) + np.diag(together)[:, None] - together)
    edges = np.argwhere(np.triu(together, 1))
    first, second = edges.T
    return propagate(
        parameters.node_weight * share - _TIE_BREAK * np.linspace(0, 1, share.shape[1]),
        edges,
        parameters.edge_weight * overlap[first, second, None] * occurs[first] * occurs[second],
    )


def _scene_graph(features: Floats, near: Bools, parameters: DiscoveryParameters) -> Floats:
    """p(class | part). Parts that lie close together are drawn to one class."""
    edges = np.argwhere(np.triu(near, 1))
    pull = np.full((len(edges), features.shape[1]), parameters.edge_weight)
    return propagate(parameters.node_weight * features, edges, pull)
