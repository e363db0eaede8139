from dataclasses import replace

import numpy as np
import pytest

from spatial_context.discovery import Discovery, DiscoveryParameters, group_parts
from spatial_context.discovery.categories.class_graph import distances, similar_pairs, smooth
from spatial_context.discovery.published import affinity
from spatial_context.discovery.published.global_classes import node_posterior
from spatial_context.errors import InputError

PUBLISHED = DiscoveryParameters(method="published", part_distance=1.0)


def test_repeated_objects_share_a_local_class(thing, scan):
    things = [thing(kind, x, yaw=x) for x, kind in enumerate(["mug", "book", "mug", "book"])]
    parts, truth = scan(things)
    grouping = group_parts(parts, PUBLISHED)
    assert grouping.object_of_part.tolist() == truth.object_of_part.tolist()
    assert [found.local_class for found in grouping.objects] == [1, 2, 1, 2]


def test_lone_parts_and_parts_that_are_not_salient_make_no_object(thing, scan):
    parts, _ = scan([thing("mug"), thing("mug", 1), thing("mug", 2)])
    parts = replace(parts, saliency=np.array([1, 1, 1, 0.2, 0.2, 0.2], np.float32))
    assert group_parts(parts, PUBLISHED).object_of_part.tolist() == [1, 1, 0, 0, 0, 0]


def test_categories_join_the_local_classes_of_several_scans(thing, scan):
    discovery, random, kinds = Discovery(None, PUBLISHED), np.random.default_rng(0), {}
    for _ in range(6):
        order = random.permutation(["mug", "book", "carton"])
        things = [thing(kind, x, scale=random.uniform(0.95, 1.05)) for x, kind in enumerate(order)]
        scene = discovery.observe(*scan(things))
        kinds.update(zip((found.id for found in scene.objects), order, strict=True))
    pairs = {(kind, discovery.category_of(id_, None)) for id_, kind in kinds.items()}
    assert len(pairs) == len({category for _, category in pairs} - {None}) == 3
    assert {(kinds[found.id], found.category) for found in scene.objects} == pairs
    assert [one.sightings for one in discovery.categories()] == [6, 6, 6]


@pytest.mark.parametrize("count", [0, 1, 4])
@pytest.mark.parametrize("samples", [1, 30])
def test_no_parts_one_object_and_identical_parts(thing, scan, count, samples):
    parts, _ = scan([thing("mug", x) for x in range(count)], samples=samples)
    discovery = Discovery(None, PUBLISHED)
    objects = discovery.observe(parts, group_parts(parts, PUBLISHED)).objects
    assert [discovery.category_of(found.id, None) for found in objects] == [1] * count


def test_clustering_that_does_not_converge_leaves_each_item_alone(monkeypatch):
    points = np.random.default_rng(0).normal(size=(8, 2))
    assert affinity.cluster(points, distances).max() < 7
    monkeypatch.setattr(affinity, "_ITERATIONS", 2)
    assert sorted(affinity.cluster(points, distances)) == list(range(8))


def test_smoothing_brings_back_a_node_that_clustering_set_apart():
    nodes = np.array([[0.0], [0.1], [0.2], [0.3], [0.45], [9.0], [9.1]])
    clusters = np.array([0, 0, 0, 0, 1, 2, 2])
    edges = similar_pairs(distances(nodes, nodes), 0.5, 20)
    beliefs = smooth(nodes, clusters, edges, distances, node_weight=10, edge_weight=2)
    assert beliefs.argmax(axis=1).tolist() == [0, 0, 0, 0, 0, 2, 2]


def test_an_object_past_the_threshold_belongs_to_no_class():
    posterior = node_posterior(np.array([[0.1, 0.1, 0.9], [0.6, 0.7, 0.9]]), 0.5)
    np.testing.assert_allclose(posterior, [[0.5, 0.5, 0], [0, 0, 0]])


def test_it_keeps_no_memory(tmp_path):
    with pytest.raises(InputError, match="keeps no memory"):
        Discovery(tmp_path / "memory", PUBLISHED)
