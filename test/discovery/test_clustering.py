import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage

from spatial_context.discovery.categories.class_graph import distances
from spatial_context.discovery.categories.clustering import average_linkage
from spatial_context.discovery.categories.exemplars import Exemplar, Exemplars
from spatial_context.discovery.description.descriptors import SHAPE_FEATURES

seeds = st.integers(0, 10**6)


def together(labels):
    return labels == labels[:, None]


@given(seeds, st.integers(2, 40), st.floats(0.1, 3))
def test_average_linkage_equals_scipys_with_weights_as_copies(seed, count, limit):
    random = np.random.default_rng(seed)
    points, weights = random.normal(size=(count, 3)), random.integers(1, 4, count)
    reference = fcluster(linkage(points.repeat(weights, axis=0), "average"), limit, "distance")
    ours = average_linkage(distances(points, points), weights, limit).repeat(weights)
    np.testing.assert_array_equal(together(ours), together(reference))


def test_average_linkage_of_identical_items():
    assert average_linkage(np.zeros((5, 5)), np.ones(5), 1.0).tolist() == [0] * 5


@given(seeds, st.integers(0, 150), st.integers(1, 6))
def test_near_equals_a_full_search_after_removals(seed, count, most):
    shapes = np.random.default_rng(seed).normal(size=(count + 1, 3)).astype(np.float32)
    shapes, examples = np.pad(shapes, ((0, 0), (0, SHAPE_FEATURES - 3))), Exemplars()
    for index in range(count):
        examples.add(Exemplar(index, shapes[index], None))
    for index in range(0, count, 3):
        examples.remove(examples.by_id[index])
    apart = np.linalg.norm(shapes[:-1] - shapes[-1], axis=1)
    expected = [index for index in np.argsort(apart) if index % 3 and apart[index] < 1][:most]
    assert [example.id for _, example in examples.near(shapes[-1], 1.0, most)] == expected
