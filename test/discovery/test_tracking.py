import math
from dataclasses import replace

import numpy as np
import pytest

from spatial_context.discovery import Discovery, DiscoveryParameters

posed_or_not = pytest.mark.parametrize("posed", [True, False])


def ids(discovery, scanned):
    return [found.id for found in discovery.observe(*scanned).objects]


@posed_or_not
@pytest.mark.parametrize("colored", [True, False])
def test_ids_last_on_a_drive_around_the_desk(scan, desk, posed, colored):
    discovery, random = Discovery(), np.random.default_rng(0)
    for angle in np.arange(0, math.tau, 0.25):
        order = random.permutation(len(desk)) if angle else np.arange(len(desk))
        eye = (math.sin(angle), -math.cos(angle))
        things = [desk[index] for index in order]
        scanned = scan(things, eye=eye, heading=angle, posed=posed, colored=colored)
        assert ids(discovery, scanned) == (order + 1).tolist()


def test_identical_objects_in_a_row_keep_their_ids_without_poses(thing, scan):
    discovery, row = Discovery(), [thing("can", 0.2 * index) for index in range(12)]
    for step in range(10):
        assert ids(discovery, scan(row, eye=(0.04 * step, -1))) == list(range(1, 13))


@posed_or_not
def test_ids_last_through_an_occlusion_and_an_empty_scan(scan, desk, posed):
    discovery = Discovery()
    for step, things in enumerate([desk, desk, desk[1:], [], desk[1:], desk[1:]]):
        ids(discovery, scan(things, eye=(0.05 * step, -1), posed=posed))
    assert ids(discovery, scan(desk, eye=(0.3, -1), posed=posed)) == [1, 2, 3, 4, 5]


def test_ids_last_while_a_passer_by_fills_the_view(thing, scan, desk):
    discovery = Discovery()
    for things in (desk, desk, *([thing("screen", x, -0.6, scale=2)] for x in (-0.5, 0, 0.05))):
        ids(discovery, scan(things))
    assert ids(discovery, scan(desk)) == [1, 2, 3, 4, 5]


def test_unrelated_scans_share_no_ids(thing, scan, desk):
    discovery, random, seen = Discovery(), np.random.default_rng(1), []
    for _ in range(20):
        places = random.uniform(-0.8, 0.8, (len(desk), 2))
        things = [replace(one, x=x, y=y) for one, (x, y) in zip(desk, places, strict=True)]
        seen += ids(discovery, scan(things))
    assert len(set(seen)) >= 0.95 * len(seen)


def test_a_carried_object_keeps_its_id_and_its_box_follows(thing, scan):
    discovery = Discovery()
    for x in np.arange(0, 1, 0.1):
        (mug,) = discovery.observe(*scan([thing("mug", x)], posed=True)).objects
        assert (mug.id, mug.box.center[0]) == (1, pytest.approx(x))


def test_another_kind_in_the_same_place_is_another_object(thing, scan):
    discovery = Discovery()
    assert ids(discovery, scan([thing("mug")], posed=True)) == [1]
    assert ids(discovery, scan([thing("screen")], posed=True)) == [2]


def test_a_long_absence_a_reset_or_time_going_back_ends_a_track(thing, scan):
    discovery, mug = Discovery(None, DiscoveryParameters(track_patience=2)), [thing("mug")]
    seen = [ids(discovery, scan(things)) for things in (mug, [], [], mug, [], [], [], mug)]
    assert sum(seen, []) == [1, 1, 2]  # noqa: RUF017
    discovery.reset()
    assert [ids(discovery, scan(mug, stamp=stamp)) for stamp in (5, 6, 2)] == [[3]] * 3


def test_tracking_far_from_the_maps_origin(scan, desk):
    discovery, far = Discovery(), [replace(one, x=one.x + 4e6) for one in desk]
    for step in range(3):
        assert ids(discovery, scan(far, eye=(4e6 + step / 10, -1), posed=True)) == [1, 2, 3, 4, 5]


def test_boxes_jitter_less_than_their_sightings(thing, scan):
    discovery, noise = Discovery(), np.random.default_rng(0).normal(0, 0.005, 60)
    scenes = [discovery.observe(*scan([thing("book", x)], posed=True)) for x in noise]
    assert np.std([scene.objects[0].box.center[0] for scene in scenes]) < 0.6 * noise.std()


def test_a_box_with_swapped_sides_is_the_same_box(thing, scan):
    discovery, (parts, grouping) = Discovery(), scan([thing("book")], posed=True)
    (book,) = discovery.observe(parts, grouping).objects
    turned = replace(book.box, size=(0.19, 0.26, 0.04), yaw=math.pi / 2)
    grouping = replace(grouping, objects=(replace(grouping.objects[0], box=turned),))
    box = discovery.observe(parts, grouping).objects[0].box
    assert (*box.size, box.yaw) == pytest.approx((*turned.size, turned.yaw))


def test_a_box_stays_whole_as_it_leaves_the_view(thing, scan):
    discovery = Discovery()
    discovery.observe(*scan([thing("book")], posed=True))
    cut = thing("book", 0.04, scale=0.7, truncated=True)
    (book,) = discovery.observe(*scan([cut], posed=True)).objects
    assert book.truncated
    assert book.box.size[0] > 0.25


def test_a_place_is_found_again_from_its_other_side_after_unrelated_scans(thing, scan, desk):
    discovery = Discovery()
    for things in (desk, [thing("screen", 1), thing("screen", -1)], [thing("book", scale=3)]):
        ids(discovery, scan(things))
    assert ids(discovery, scan(desk, eye=(0.5, 2), heading=3.0)) == [1, 2, 3, 4, 5]


def test_an_object_keeps_its_id_when_its_lower_part_is_hidden(thing, scan):
    discovery, (parts, grouping) = Discovery(), scan([thing("screen")], posed=True)
    (whole,) = discovery.observe(parts, grouping).objects
    top = replace(whole, box=replace(whole.box, center=(0, 0, 0.37), size=(0.55, 0.08, 0.1)))
    assert ids(discovery, (parts, replace(grouping, objects=(top,)))) == [whole.id]


def test_the_larger_piece_of_a_split_object_keeps_the_id(thing, scan):
    discovery, whole = Discovery(), scan([thing("carton")], posed=True)
    # The can has two faces and the carton three, so the carton has more samples.
    pieces = scan([thing("can", scale=2.2), thing("carton", 0.03, scale=0.7)], posed=True)
    assert [ids(discovery, one) for one in (whole, pieces, whole)] == [[1], [2, 1], [1]]
