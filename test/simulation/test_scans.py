from itertools import combinations

import numpy as np
import pytest
from shapely.geometry import Polygon

from spatial_context import simulation
from spatial_context.errors import InputError
from spatial_context.geometry.cloud import has_return
from spatial_context.geometry.rigid import rotation_about_z, transformed
from spatial_context.simulation import Camera, Laser, scenarios
from spatial_context.simulation.furnishing.materials import WHITE
from spatial_context.simulation.raycasting.solids import Thing, block
from spatial_context.simulation.raycasting.world import World
from spatial_context.simulation.sensors.setups import Motion, ScanSetup

SMALL = Camera(160, 120)


def facing_a_wall(distance, *things):
    wall = Thing.of(None, [block((distance + 0.5, 0, -50), (1, 100, 100), WHITE)])
    return ScanSetup(World("wall", things, building=[wall]), Motion(0, 0, 0), 0.0, 0.0, 0.0, 0, 0)


@pytest.mark.parametrize(
    "make",
    [
        lambda: next(simulation.desk_scans(3, 1, Camera(320, 240))),
        lambda: next(simulation.office_scans(3, 1)),
        lambda: list(simulation.drive_scans(3, 2, Laser()))[1],
        lambda: simulation.fused_room(3, 30_000),
    ],
    ids=["camera", "laser", "moving laser", "fused"],
)
def test_the_points_of_each_instance_lie_in_its_true_box(make):
    scan = make()
    assert {found.id for found in scan.scene.objects} == set(np.unique(scan.truth)) - {0}
    assert not scan.truth[~has_return(scan.cloud.points)].any()
    inside = []
    for found in scan.scene.objects:
        points = transformed(scan.scene.sensor_pose, scan.cloud.points[scan.truth == found.id])
        local = (points - found.box.center) @ rotation_about_z(found.box.yaw)
        inside.extend((np.abs(local) <= np.divide(found.box.size, 2) + 0.04).all(axis=1))
    # The others are mixed pixels.
    assert np.mean(inside) > 0.85


def test_a_seed_settles_the_scans():
    first, again, other = (next(simulation.desk_scans(seed, 1, SMALL)) for seed in (5, 5, 6))
    assert np.array_equal(first.cloud.points, again.cloud.points)
    assert np.array_equal(first.cloud.colors, again.cloud.colors)
    assert not np.array_equal(first.truth, other.truth)


def test_camera_noise_grows_with_the_square_of_the_range():
    near, far = (SMALL.read(facing_a_wall(distance)).depth for distance in (1.0, 3.0))
    assert np.median(near) == pytest.approx(1000, abs=4)
    assert far[far > 0].std() / near[near > 0].std() == pytest.approx(9, rel=0.25)


def test_the_camera_has_a_hole_on_one_side_of_a_near_thing():
    post = Thing.of("Post", [block((1, 0, -5), (0.01, 0.2, 10), WHITE)])
    holes = SMALL.read(facing_a_wall(3.0, post)).depth == 0
    assert holes[:, 80:].sum(axis=1).mean() > 5
    assert holes[:, :80].mean() < 0.01


def test_the_laser_covers_100_by_60_degrees_and_mixes_edges():
    post = Thing.of("Post", [block((2, 0, -5), (0.01, 0.5, 10), WHITE)])
    x, y, z = Laser().scan(facing_a_wall(3.0, post)).cloud.points.T
    assert len(x) == 401 * 241
    assert np.degrees(np.arctan2(y, np.hypot(x, z))).max() == pytest.approx(50, abs=0.1)
    assert np.ptp(np.degrees(np.arctan2(z, x))) == pytest.approx(60, abs=0.5)
    assert 20 < np.count_nonzero((x > 2.1) & (x < 2.9)) < 1000


@pytest.mark.parametrize("seed", range(8))
def test_a_desk_has_the_usual_things_and_only_books_are_stacked(seed):
    world = next(scenarios.desk_setups(seed, 1)).world
    things = [thing for thing in world.objects.values() if thing.label != "Table"]
    assert {"Monitor", "Keyboard", "Mouse", "Mug"} <= {thing.label for thing in things}
    for a, b in combinations(things, 2):
        if abs(a.box.bottom - b.box.bottom) < 0.01:
            assert not Polygon(a.box.footprint()).intersects(Polygon(b.box.footprint()))
        else:
            assert "Book" in (a.label, b.label)


def test_four_offices_have_the_papers_furniture_and_chairs_under_tables():
    worlds = {setup.world for setup in scenarios.office_setups(0, 8)}
    assert len(worlds) == 4
    things = [thing for world in worlds for thing in world.objects.values()]
    assert {"Chair", "Couch", "PosterBoard", "Bin", "Divider"} <= {it.label for it in things}
    chairs, tables = (
        [Polygon(it.box.footprint()) for it in things if it.label == label]
        for label in ("Chair", "Table")
    )
    assert np.mean([any(map(chair.intersects, tables)) for chair in chairs]) > 0.5


def test_small_things_in_an_office_are_optional():
    for scan in simulation.office_scans(0, 2):
        small = {id_ for id_, label in scan.classes.items() if label in ("Monitor", "Mug")}
        assert small <= scan.optional < scan.classes.keys()


def test_bare_rooms_have_points_but_no_objects():
    for scan in simulation.bare_room_scans(0, 3, SMALL):
        assert has_return(scan.cloud.points).mean() > 0.5
        assert set(np.unique(scan.truth)) <= {0, *scan.optional}


def test_on_a_drive_the_robot_moves_and_things_stay():
    first, *_, last = simulation.drive_scans(0, 3, Camera(160, 120, rate=1))
    assert last.cloud.stamp - first.cloud.stamp == 2 * 10**9
    assert np.linalg.norm((last.cloud.pose - first.cloud.pose)[:3, 3]) == pytest.approx(
        0.6, abs=0.01
    )
    assert first.classes[1] == last.classes[1] == "Monitor"
    centers = [
        np.median(transformed(scan.cloud.pose, scan.cloud.points[scan.truth == 1]), axis=0)
        for scan in (first, last)
    ]
    assert centers[0] == pytest.approx(centers[1], abs=0.05)


def test_a_fused_room_has_as_many_points_as_asked_for():
    assert has_return(simulation.fused_room(0, 10_001).cloud.points).sum() == 10_001


@pytest.mark.parametrize(
    "make",
    [
        lambda: Camera(0, 480),
        lambda: Camera(rate=float("nan")),
        lambda: simulation.fused_room(0, 10**10),
        lambda: next(simulation.desk_scans(-1)),
    ],
)
def test_impossible_requests_are_refused(make):
    with pytest.raises(InputError):
        make()
