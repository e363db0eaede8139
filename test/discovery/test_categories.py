import json
from dataclasses import replace

import numpy as np
import pytest

from spatial_context.discovery import Discovery, DiscoveryParameters
from spatial_context.errors import InputError


def categories(discovery, scanned):
    return [found.category for found in discovery.observe(*scanned).objects]


def alone(discovery, scan, one, **options):
    """The object as found in a scan that follows no other."""
    discovery.reset()
    return discovery.observe(*scan([one], **options)).objects[0]


def settle(discovery, scan):
    for _ in range(2 * discovery.parameters.consolidation_interval):
        discovery.observe(*scan([]))


def test_two_of_a_kind_in_one_scan_share_a_class_and_earn_a_category(scan, desk):
    objects = Discovery().observe(*scan(desk)).objects
    assert [found.local_class for found in objects] == [1, 1, 2, 3, 4]
    assert [found.category for found in objects] == [1, 1, None, None, None]


def test_a_still_robot_learns_no_category_and_no_more_examples(thing, scan):
    discovery = Discovery()
    for step in range(60):
        if step % 7 == 0:
            discovery.reset()
        assert categories(discovery, scan([thing("mug", 0.001 * (step % 3))])) == [None]
    assert len(discovery.catalogue.examples) == 1


def test_a_second_view_earns_a_category_that_earlier_sightings_get_too(thing, scan):
    discovery = Discovery()
    views = [scan([thing("mug")], eye=(x, -1), posed=True) for x in (0, 0.1, 0.6)]
    assert [categories(discovery, view) for view in views] == [[None], [None], [1]]
    assert discovery.category_of(1, None) == 1
    (category,) = discovery.categories()
    assert (category.examples, category.sightings) == (1, 3)
    assert category.size == pytest.approx((0.09, 0.09, 0.1))
    assert np.abs(category.points[:, :2]).max() < 0.05


def test_a_known_kind_is_recognised_at_once_and_alone_and_a_new_one_is_not(thing, scan, pairs):
    discovery = Discovery()
    assert categories(discovery, scan(pairs)) == [1, 1, 2, 2, 3, 3]
    assert alone(discovery, scan, thing("book", yaw=1, scale=1.15), colored=False).category == 2
    assert alone(discovery, scan, thing("screen")).category is None


def test_consolidation_merges_what_new_examples_bridge_and_the_old_id_resolves(thing, scan):
    discovery = Discovery()
    two = [thing("screen", x, scale=scale) for scale in (1, 1.4) for x in (scale, -scale)]
    assert categories(discovery, scan(two)) == [1, 1, 2, 2]
    for step, scale in enumerate([1.13, 1.27] * 6):
        alone(discovery, scan, thing("screen", step, scale=scale))
    settle(discovery, scan)
    (merged,) = discovery.categories()
    assert discovery.catalogue.resolve(1) == discovery.catalogue.resolve(2) == merged.id


def test_consolidation_splits_a_category_and_the_larger_part_keeps_the_id(thing, scan):
    discovery = Discovery()
    for step, scale in enumerate([1, 1, 1, 1, 1.2, 1.45, 1.75, 1.75]):
        alone(discovery, scan, thing("screen", step, scale=scale))
    settle(discovery, scan)
    assert discovery.category_of(1, None) == 1
    assert discovery.category_of(8, None) not in (1, None)


def test_a_name_is_evidence_for_every_object_of_the_kind(thing, scan, pairs):
    discovery = Discovery()
    assert not any(found.evidence for found in discovery.observe(*scan(pairs)).objects)
    discovery.name(1, " Tasse à café ")
    close, far = (alone(discovery, scan, thing("mug", scale=scale)) for scale in (1.02, 1.2))
    assert 1 > close.evidence["Tasse à café"] > 0.9
    assert far.evidence["Tasse à café"] > 0.5
    assert not alone(discovery, scan, thing("book")).evidence
    discovery.name(1, "")
    assert not alone(discovery, scan, thing("mug")).evidence


def test_a_persons_merge_outlasts_consolidation(thing, scan, pairs):
    discovery = Discovery()
    discovery.observe(*scan(pairs))
    discovery.name(3, "Paper")
    assert discovery.merge(2, 3) == 2
    for step in range(8):
        kind = ("book", "carton")[step % 2]
        assert alone(discovery, scan, thing(kind, step, scale=1.15)).category == 2
    assert discovery.catalogue.resolve(3) == 2
    assert [(one.id, one.name) for one in discovery.categories()] == [(1, None), (2, "Paper")]


def test_categories_with_different_names_never_merge(thing, scan):
    discovery = Discovery()
    discovery.observe(*scan([thing("screen", x, scale=s) for s in (1, 1.4) for x in (s, -s)]))
    discovery.name(1, "Monitor")
    discovery.name(2, "Television")
    for step, scale in enumerate([1.13, 1.27] * 6):
        alone(discovery, scan, thing("screen", step, scale=scale))
    assert [one.name for one in discovery.categories()] == ["Monitor", "Television"]


def test_a_forgotten_id_is_never_used_again(scan, pairs):
    discovery = Discovery()
    discovery.observe(*scan(pairs))
    discovery.forget(3)
    assert discovery.category_of(6, 3) is None
    assert categories(discovery, scan(pairs)) == [1, 1, 2, 2, 4, 4]
    for edit in (discovery.forget, lambda id_: discovery.name(id_, "a")):
        for unknown in (3, 0, -1, 99):
            with pytest.raises(InputError, match=f"no category {unknown}"):
                edit(unknown)


def test_a_full_catalogue_forgets_but_keeps_what_is_named(thing, scan, pairs):
    discovery = Discovery(None, DiscoveryParameters(max_examples=20))
    discovery.observe(*scan(pairs))
    discovery.name(1, "Mug")
    for step in range(90):
        one = thing(("book", "carton", "screen")[step % 3], step, scale=1.07**step)
        alone(discovery, scan, one)
    assert len(discovery.catalogue.examples) <= 21
    assert "Mug" in alone(discovery, scan, thing("mug")).evidence


def test_no_objects_one_point_and_many_identical_objects(thing, scan):
    discovery = Discovery()
    assert discovery.observe(*scan([])).objects == ()
    assert categories(discovery, scan([thing("can", scale=0.0)], samples=1)) == [None]
    crowd = [thing("can", index % 20 / 5, index // 20 / 5) for index in range(300)]
    for _ in range(4):
        scene = discovery.observe(*scan(crowd, samples=20))
        assert len({found.id for found in scene.objects}) == 300
        assert {found.category for found in scene.objects} == {1}


def plain(value):
    """Fails on anything but arrays of numbers and what JSON holds."""
    if isinstance(value, dict):
        return {key + "": plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(plain, value)]
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value
    return json.loads(json.dumps(value))


@pytest.mark.parametrize("method", ["online", "published"])
def test_a_restored_snapshot_goes_on_as_the_run_did(scan, desk, method):
    random, scans = np.random.default_rng(0), []
    for step in range(30):
        things = [replace(one, scale=random.uniform(0.7, 1.4)) for one in desk]
        scans.append(scan(things, eye=(step / 20, -1)))
    unbroken, resumed = (Discovery(None, DiscoveryParameters(method=method)) for _ in range(2))
    unbroken.restore(plain(resumed.snapshot()))
    for scanned in scans[:13]:
        unbroken.observe(*scanned)
    resumed.restore(plain(unbroken.snapshot()))
    for scanned in scans[13:]:
        assert resumed.observe(*scanned).objects == unbroken.observe(*scanned).objects


@pytest.mark.parametrize("metric", ["fitted", "plain"])
def test_furniture_and_things_on_it_keep_their_categories_apart(thing, scan, metric):
    discovery = Discovery(None, DiscoveryParameters(furniture_metric=metric))
    parts, on_desk = scan([thing("carton", x, scale=2) for x in (0, 2)])
    on_floor = replace(on_desk, supports=(replace(on_desk.supports[0], floor=True),))
    for grouping, category in ((on_desk, 1), (on_floor, 2), (on_desk, 1)):
        discovery.reset()
        assert categories(discovery, (parts, grouping)) == [category] * 2
