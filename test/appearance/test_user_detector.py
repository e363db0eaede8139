"""The user's own 2D detections: in the library, beside frames and in bags."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from spatial_context.appearance.detection_overlap import NO_CAMERA
from spatial_context.appearance.photo_projection import own_camera
from spatial_context.cli.main import main
from spatial_context.errors import InputError
from spatial_context.formats.bags.bag_writer import BagWriter
from spatial_context.formats.clouds import read_cloud
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.formats.ros.image_detections import image_detections_message, instances_message
from spatial_context.formats.ros.result_messages import cloud_message, header_message
from spatial_context.formats.ros.sensor_messages import SECOND
from spatial_context.formats.scans import find_recordings
from spatial_context.formats.scene_files import read_scenes
from spatial_context.geometry.photos import ImageDetections
from spatial_context.geometry.rigid import (
    inverted,
    quaternion_from_rotation,
    rigid,
    rotation_from_quaternion,
    transformed,
)
from spatial_context.pipeline import Pipeline

TICK = SECOND // 10


def process(cloud):
    with Pipeline() as pipeline:
        return pipeline.process(cloud)


def instances_of(desk, things):
    return sum(number * (desk.truth == it) for number, it in enumerate(things, 1)).astype(np.uint8)


def test_detections_name_their_objects_and_no_others(detected, named_right):
    scan = process(detected)
    assert named_right(scan.scene, scan.point_ids) >= 0.8
    names = [it.label for it in scan.scene.objects if it.label.startswith("widget")]
    assert len(names) == len(set(names))


def test_no_detections_change_nothing(desk):
    doubtful = ImageDetections([[0, 0, 160, 240]], ({"widget": 0.05},))
    outside = ImageDetections([[400, 0, 500, 100]], ({"widget": 0.9},))
    plain = process(desk.cloud)
    for detections in (ImageDetections([], ()), doubtful, outside):
        scan = process(replace(desk.cloud, detections=detections))
        assert scan.scene.objects == plain.scene.objects


def test_a_loose_cloud_needs_the_detector_s_camera(desk, detected, named_right):
    loose = replace(detected, points=detected.points.reshape(-1, 3), colors=None)
    assert NO_CAMERA in process(loose).parts.notes
    placed = replace(detected.detections, camera=own_camera(desk.cloud))
    scan = process(replace(loose, detections=placed))
    assert named_right(scan.scene, scan.point_ids) >= 0.8


@pytest.fixture
def frames(desk, tmp_path):
    """One frame, whose colour image has twice the depth's size."""
    folder = tmp_path / "frames"
    folder.mkdir()
    depth = np.nan_to_num(desk.cloud.points[..., 2]) * 1000
    Image.fromarray(depth.round().astype(np.uint16)).save(folder / "7_depth.png")
    Image.fromarray(desk.cloud.colors).resize((640, 480)).save(folder / "7_color.jpg")
    return folder


def test_detections_are_read_from_beside_a_frame(
    desk, detected, things, frames, named_right, tmp_path, capsys
):
    entries = [
        {
            "name": name,
            "confidence": score,
            "box": dict(zip(("x1", "y1", "x2", "y2"), box, strict=True)),
        }
        for box, scores in zip(
            (2 * detected.detections.boxes).tolist(), detected.detections.scores, strict=True
        )
        for name, score in scores.items()
    ]
    (frames / "7_detections.json").write_text(json.dumps(entries), "utf-8-sig")
    Image.fromarray(instances_of(desk, things)).save(frames / "7_detections.png")
    lens, out = map(str, own_camera(desk.cloud).intrinsics), tmp_path / "out"
    assert (
        main(["run", str(frames), "--out", str(out), "--intrinsics", *lens, "--pictures", "none"])
        == 0
    )
    (scene,), (ids,) = read_scenes(out / "scans.jsonl"), (out / "labels").iterdir()
    assert named_right(scene, np.load(ids)) >= 0.8
    assert "not used" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[{", "not JSON"),
        ('{"boxes": []}', "expected a list"),
        ("[[1, 2, 3, 4]]", "expected"),
        ('[{"box": [1, 2, 3]}]', "expected"),
        ('[{"box": [9, 2, 3, 4]}]', "in that order"),
        ('[{"box": [1, 2, 3, NaN]}]', "finite"),
        ('[{"box": [1, 2, 3, 4], "score": 90}]', "from 0 to 1"),
    ],
)
def test_a_bad_file_of_detections_is_named(frames, text, cause):
    (frames / "7_detections.json").write_text(text)
    with pytest.raises(InputError, match=f"7_detections.json.*{cause}"):
        read_cloud(frames / "7_depth.png", ReadOptions(intrinsics=Intrinsics(260, 260, 160, 120)))


class Recorder:
    """Writes messages into a bag, in the order of their times."""

    def __init__(self, folder):
        self.folder, self._bag, self._messages = folder, BagWriter(folder), []
        self.make = self._bag.make

    def add(self, topic, tick, build, frame="optical", late=0):
        stamp = 100 * SECOND + tick * TICK
        message = build(self.make, header_message(self.make, frame, stamp))
        self._messages.append((stamp + late, topic, message))

    def place(self, tick, parent, child, pose, topic="/tf"):
        def build(make, header):
            shift = dict(zip("xyz", pose[:3, 3], strict=True))
            turn = dict(zip("xyzw", quaternion_from_rotation(pose[:3, :3]), strict=True))
            transform = make(
                "geometry_msgs/Transform",
                translation=make("geometry_msgs/Vector3", **shift),
                rotation=make("geometry_msgs/Quaternion", **turn),
            )
            stamped = make(
                "geometry_msgs/TransformStamped",
                header=header,
                child_frame_id=child,
                transform=transform,
            )
            return make("tf2_msgs/TFMessage", transforms=[stamped])

        self.add(topic, tick, build, parent, late=-1)

    def scans(self, **options):
        with self._bag:
            for time, topic, message in sorted(self._messages, key=lambda it: it[0]):
                self._bag.write(topic, time, message)
        (recording,) = find_recordings([self.folder], ReadOptions(**options))
        return list(recording.scans())


@pytest.fixture
def recorder(tmp_path):
    return Recorder(tmp_path / "bag")


def points(values):
    return lambda make, header: cloud_message(make, header, values.astype(np.float32))


def boxes(cloud):
    return lambda make, header: image_detections_message(make, header, cloud.detections)


def test_a_scan_waits_for_its_detections_and_masks(recorder, desk, detected, things, named_right):
    mask = instances_of(desk, things)
    recorder.add("/points", 0, points(desk.cloud.points))
    recorder.add("/yolo", 0, boxes(detected), late=2 * TICK)
    recorder.add("/yolo/masks", 0, lambda *it: instances_message(*it, mask), late=3 * TICK)
    (pending,) = recorder.scans(masks_topic="/yolo/masks")
    cloud = pending.load()
    assert np.allclose(cloud.detections.boxes, detected.detections.boxes)
    assert (cloud.detections.instances == mask).all()
    scan = process(cloud)
    assert named_right(scan.scene, scan.point_ids) >= 0.8


def test_late_detections_follow_a_moving_sensor_by_tf(recorder, desk, detected, named_right):
    """The camera has turned since, so the old boxes lie over other things."""
    then = desk.scene.sensor_pose
    turn = rigid(rotation_from_quaternion((0, 0.15, 0, 1)))
    for tick, pose in ((0, then), (10, then @ turn)):
        recorder.place(tick, "odom", "optical", pose)
    recorder.add("/yolo", 0, boxes(detected), late=9 * TICK)
    recorder.add("/yolo/camera_info", 0, camera_info(own_camera(desk.cloud)))
    recorder.add("/points", 10, points(transformed(inverted(turn), desk.cloud.points)))
    (pending,) = recorder.scans()
    scan = process(pending.load())
    assert named_right(scan.scene, scan.point_ids) >= 0.8


def test_without_tf_late_detections_serve_only_while_the_sensor_is_still(recorder, desk, detected):
    for tick, scale in ((0, 1.0), (10, 1.0), (16, 1.1), (40, 1.0)):
        recorder.add("/points", tick, points(desk.cloud.points * scale))
    recorder.add("/yolo", 0, boxes(detected), late=9 * TICK)
    scans = recorder.scans()
    assert [it.load().detections is not None for it in scans] == [True, True, False, False]
    assert "may have moved" in scans[2].notes[0] and "within 2 s" in scans[3].notes[0]


def test_detections_of_another_camera_are_not_guessed_at(recorder, desk, detected):
    recorder.add("/points", 0, points(desk.cloud.points))
    recorder.add("/yolo", 0, boxes(detected), frame="rear")
    (pending,) = recorder.scans()
    assert pending.load().detections is None and "no CameraInfo" in pending.notes[0]


def camera_info(camera):
    (fx, fy, cx, cy), (rows, columns) = camera.intrinsics, camera.shape
    k = np.array([fx, 0, cx, 0, fy, cy, 0, 0, 1])
    return lambda make, header: make(
        "sensor_msgs/CameraInfo", header=header, height=rows, width=columns, k=k
    )


def test_a_camera_beside_a_laser_gives_its_photo(recorder, desk):
    def image(make, header):
        data = np.ascontiguousarray(desk.cloud.colors[..., ::-1]).ravel()
        size = {"height": 240, "width": 320, "step": 960}
        return make("sensor_msgs/Image", header=header, encoding="bgr8", data=data, **size)

    pose = desk.scene.sensor_pose
    recorder.place(0, "base_link", "laser", np.eye(4), "/tf_static")
    recorder.place(0, "base_link", "optical", pose, "/tf_static")
    recorder.add("/camera/camera_info", 0, camera_info(own_camera(desk.cloud)))
    recorder.add("/camera/image_rect", 0, image)
    recorder.add("/sweep", 3, points(transformed(pose, desk.cloud.points).reshape(-1, 3)), "laser")
    (pending,) = recorder.scans(photo_topic=None)
    cloud = pending.load()
    assert (cloud.photo.image == desk.cloud.colors).all()
    assert np.allclose(cloud.photo.camera.pose, pose)
    assert np.mean([found.crop is not None for found in process(cloud).scene.objects]) > 0.8
