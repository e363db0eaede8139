"""Records, changes and frames, over visits to a simulated lounge."""

from dataclasses import replace

import numpy as np
import pytest

from spatial_context.context import Labeller
from spatial_context.errors import InputError
from spatial_context.geometry.box import box_rows
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.rigid import inverted, rigid, rotation_about_z, transformed
from spatial_context.mapping import ObjectMap
from spatial_context.mapping.object_map import APART, NO_POSE
from spatial_context.mapping.submap import Submap
from spatial_context.pipeline import Pipeline, detect
from spatial_context.simulation import Camera, drive_scans

ELSEWHERE = rigid(rotation_about_z(2.2), (7.0, -3.0, 0.0))


def ids(object_map):
    return {it.id for it in object_map.records()}


def changed(object_map):
    return {it.change: it.id for it in object_map.changes()}


def moved_by(pose, scans):
    return [replace(it.cloud, pose=pose @ it.cloud.pose) for it in scans]


def test_a_second_visit_finds_what_moved_and_went_despite_drift(map_file, visit, visits, record_of):
    with ObjectMap(map_file, writable=False) as first:
        chair, box, before = record_of(first, "Chair"), record_of(first, "Carton"), ids(first)
        assert not first.changes() and chair.on_floor
        assert any(it.on == record_of(first, "Table").id for it in first.records())
    second = visit(map_file, visits[1])
    assert changed(second) == {"moved": chair.id, "gone": box.id}
    (move,) = second.history(chair.id)
    np.testing.assert_allclose([move.was[:2], move.center[:2]], [(1.2, 1.4), (-1.1, 1)], atol=0.15)
    assert before - ids(second) == {box.id} and len(ids(second)) <= len(before) + 1
    assert second.record(chair.id).first_seen == chair.first_seen

    third = visit(map_file, visits[0])
    assert changed(third) == {"moved": chair.id, "new": box.id}
    assert [it.change for it in third.history(box.id)] == ["gone", "new"]
    assert len(third.changes(since=0)) == 4


@pytest.mark.parametrize("cause", ["dark", "hidden"])
def test_what_cannot_be_seen_is_not_gone(cause, map_file, visit, lounge, keyframes_of):
    clouds = []
    for scan in lounge[0]:
        chair = next((id_ for id_, name in scan.classes.items() if name == "Chair"), -1)
        points, (rows, columns) = scan.cloud.points.copy(), np.nonzero(scan.truth == chair)
        if cause == "dark":
            points[scan.truth == chair] = 0
        elif len(rows):
            screen = points[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
            screen *= 0.8 / np.maximum(screen[..., 2:], 0.1)
        clouds.append(replace(scan.cloud, points=points))
    assert not {"gone", "moved"} & changed(visit(map_file, keyframes_of(clouds))).keys()


def test_what_shows_in_single_views_or_passes_by_never_enters(visits):
    with ObjectMap() as object_map:
        for view in (visits[0][0], visits[0][1]):
            object_map.add(view)
        assert not object_map.records()
    # The box stands for four views, and the chair elsewhere, as if they were people.
    with ObjectMap() as object_map:
        for index, view in enumerate(visits[0][3:7] + visits[1]):
            object_map.add(
                replace(view, scene=replace(view.scene, stamp=10**12 + index * 5 * 10**8))
            )
        assert object_map.records() and not object_map.changes()
        assert all(
            np.hypot(it.box.center[0], it.box.center[1] - 0.9) > 0.5 for it in object_map.records()
        )


@pytest.mark.parametrize("frame", ["odom", "map"])
def test_a_place_is_recognised_in_a_frame_that_began_anew(
    frame, tmp_path, visit, lounge, keyframes_of
):
    before = ids(visit(tmp_path / "map", keyframes_of([it.cloud for it in lounge[0]], frame=frame)))
    with ObjectMap(tmp_path / "map") as object_map:
        assert (object_map.to_fixed_frame() is None) == (frame == "odom")
        for view in keyframes_of(moved_by(ELSEWHERE, lounge[0]), frame=frame):
            object_map.add(view)
        assert len(object_map.submaps) == 1 and not object_map.changes()
        assert before <= ids(object_map) and len(ids(object_map)) <= len(before) + 1
        np.testing.assert_allclose(object_map.to_fixed_frame(), ELSEWHERE, atol=0.06)


def test_a_kill_at_the_start_of_a_visit_leaves_no_stray_submap(map_file, visits):
    with ObjectMap(map_file) as object_map:
        object_map.add(visits[1][0])
        object_map.save()
        assert len(object_map.submaps) == 2
        assert len(ObjectMap(map_file, writable=False).submaps) == 1


def test_the_map_is_the_same_however_often_it_is_saved(tmp_path, visits, monkeypatch):
    outcomes = []
    for period in (-1, np.inf):
        monkeypatch.setattr("spatial_context.mapping.object_map._SAVE_PERIOD", period)
        for views in visits:
            with ObjectMap(tmp_path / str(period), create=True, label=Labeller().label) as mapped:
                for view in views:
                    mapped.add(view)
        outcomes.append((mapped.scene().objects, mapped.changes()))
    assert outcomes[0] == outcomes[1] and all(outcomes[0])


def test_a_map_that_was_saved_between_updates_opens_whole(tmp_path, visits):
    with ObjectMap(tmp_path / "map", create=True) as object_map:
        for view in visits[0]:
            object_map.add(view)
        object_map.save()
        with ObjectMap(tmp_path / "map", writable=False) as reader:
            assert ids(reader) == ids(object_map) != set()
            boxes = [box_rows([it.box for it in one.records()]) for one in (reader, object_map)]
            np.testing.assert_allclose(*boxes, atol=0.05)


def test_a_save_between_updates_keeps_when_things_were_last_seen(map_file, visits):
    with ObjectMap(map_file) as object_map:
        for view in visits[1][:8]:
            object_map.add(view)
        object_map.update()
        object_map.save()
        object_map.add(visits[1][8])
        object_map.save()
        with ObjectMap(map_file, writable=False) as reader:
            stored = {it.id: it.last_seen for it in reader.records()}
        assert stored == {it.id: it.last_seen for it in object_map.records()}
        assert max(stored.values()) == visits[1][8].scene.stamp / 1e9


def test_another_place_is_kept_apart(map_file, visit, keyframes_of):
    before = ids(ObjectMap(map_file, writable=False))
    clouds = [it.cloud for it in drive_scans(1000, 36, Camera(320, 240))][::5]
    object_map = visit(map_file, keyframes_of(clouds, frame="odom"))
    assert len(object_map.submaps) == 2 and not object_map.changes()
    assert ids(object_map) and not ids(object_map) & before
    assert {it.id for it in object_map.records(submap=1)} == before


def test_one_fused_scan_makes_records_and_shows_changes(lounge, keyframes_of):
    def fused(scans):
        points = [
            transformed(it.scene.sensor_pose, it.cloud.points[it.cloud.points[..., 2] > 0])
            for it in scans
        ]
        return Cloud(
            np.random.default_rng(0).permutation(np.vstack(points))[:60_000] + np.array([3, 5, 0])
        )

    first, second = keyframes_of(map(fused, lounge), up=(0, 0, 1))
    with ObjectMap() as object_map:
        assert object_map.add(first) == "" and len(object_map.records()) >= 4
        object_map.begin_visit()
        assert object_map.add(second) != APART
        (gone,) = [it for it in object_map.changes() if it.change == "gone"]
        np.testing.assert_allclose(gone.center[:2], (3.1, 5.9), atol=0.15)


def test_a_view_without_a_pose_is_refused_with_the_cause(lounge, keyframes_of):
    (view,) = keyframes_of([lounge[0][0].cloud], pose=None, up=None)
    with ObjectMap() as object_map:
        assert object_map.add(view) == NO_POSE and not object_map.submaps


def test_a_second_sensor_has_keyframes_of_its_own(lounge):
    with Pipeline() as pipeline, ObjectMap() as object_map:
        found = detect(lounge[0][0].cloud, pipeline.settings)
        scan = (found.parts, found.grouping.object_of_part, pipeline.interpret(found).scene)
        votes = []
        for sensor in ("head", "head", "laser"):
            object_map.observe(*scan, sensor)
            votes.append(object_map.submap.surfels.table["voters"].max())
        assert votes == [1, 1, 2]


def test_the_map_stops_growing_with_time(visits):
    with ObjectMap() as object_map:
        sizes = []
        for _ in range(12):
            object_map.begin_visit()
            for view in visits[0]:
                object_map.add(view)
            sizes.append((len(object_map.submap.surfels), len(object_map.records())))
        assert sizes[-1][0] < 1.05 * sizes[4][0] and sizes[-1][1] <= sizes[4][1] + 1


@pytest.mark.parametrize("name", ["Altar", ""])
def test_a_person_s_name_for_a_thing_does_not_pass_to_its_table(name, map_file, visits, record_of):
    with ObjectMap(map_file) as object_map:
        table = record_of(object_map, "Table").id
        thing = next(it.id for it in object_map.records() if it.on == table)
        object_map.name(table, name)
        object_map.name(thing, "Candle")
        for view in visits[0] * 3:
            object_map.add(replace(view, labels=view.labels.clip(max=1)))
        assert object_map.record(thing).label == "Candle" != object_map.record(table).label


def test_names_outlast_the_joining_of_two_submaps(map_file, visits, record_of):
    with ObjectMap(map_file) as object_map:
        table = record_of(object_map, "Table")
        object_map.name(table.id, "Altar")
        home = object_map.submap
        own = Submap(2, "odom")
        own.adopt(twin := replace(table, id=99, label="Desk"), home, ELSEWHERE)
        twin.points = transformed(ELSEWHERE, table.points)
        object_map.state.add(twin)
        object_map._mapper.hand_over(own, home, inverted(ELSEWHERE))
    with ObjectMap(map_file) as object_map:
        assert [object_map.record(it).label for it in (table.id, 99)] == ["Altar", "Desk"]
        np.testing.assert_allclose(object_map.record(99).box.center, table.box.center, atol=0.01)


def test_a_map_that_cannot_be_written_goes_on_but_no_run_begins(tmp_path, visits):
    (tmp_path / "file").touch()
    object_map = ObjectMap(path := tmp_path / "file/map.sqlite", create=True)
    for view in visits[0]:
        object_map.add(view)
    with pytest.raises(InputError, match="cannot write the object map"):
        object_map.name(object_map.records()[0].id, "Throne")
    assert "cannot write the object map" in object_map.add(visits[0][0])
    with pytest.raises(InputError, match="cannot write the object map"):
        Pipeline(map_file=path)
