"""The three nodes with the shipped YAML, from a cloud to labels, without tf."""

import array
import json
import time

import numpy as np
import pytest
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField
from spatial_context.msg import Objects, Parts
from spatial_context.srv import ForgetCategory, Label, ListCategories, MergeCategories, NameCategory
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from benchmarks.node_rig import CONFIG, STAGES, wait_for
from spatial_context.cli.main import main
from spatial_context.formats.files.point_records import cloud_of_records
from spatial_context.formats.ros.detections import matrix_of_pose
from spatial_context.formats.ros.result_messages import cloud_message, header_message
from spatial_context.formats.ros.sensor_messages import point_records, stamp_of
from spatial_context.geometry.rigid import inverted, transformed
from spatial_context.nodes.base.middleware import socket_buffer
from spatial_context.nodes.conversions.builders import make
from spatial_context.simulation import Camera
from spatial_context.warm_up import sample_cloud

FRAME = "camera_optical_frame"


@pytest.fixture(scope="module")
def chain(shared_rig, labels):
    shared_rig.start(*STAGES)
    shared_rig.wait_until_ready(*STAGES)
    return shared_rig


@pytest.fixture(scope="module")
def points(chain):
    return chain.publisher(PointCloud2, "points")


@pytest.fixture(scope="module")
def send(points, labels, stamps, arrival):
    """Publishes a message under a new stamp, and gives its labels."""

    def send(message, publisher=points):
        message.header = header_message(make, FRAME, next(stamps))
        publisher.publish(message)
        return arrival(labels, stamp_of(message))

    return send


@pytest.fixture(scope="module")
def set_parameter(chain):
    def set_parameter(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        answer = chain.call(
            SetParameters, "segmentation_node/set_parameters", parameters=parameters
        )
        return answer.results[0]

    return set_parameter


def message_of(points, colors=None):
    return cloud_message(make, header_message(make, FRAME, 0), points, colors)


def forget_tracks(chain):
    for node in STAGES:
        assert chain.call(Trigger, f"{node}/reset").success


@pytest.fixture(scope="module")
def first_labels(send, desk):
    return send(message_of(desk.points))


@pytest.fixture
def plain(chain, first_labels, send, desk, table):
    """The boxes of the plainest encoding of the desk, for others to be compared with."""
    forget_tracks(chain)
    boxes = table(send(message_of(desk.points)))
    forget_tracks(chain)
    return boxes


def test_labels_are_the_objects_that_run_gives(first_labels, desk, table, tmp_path):
    header = (
        "VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 640\nHEIGHT 480\n"
        "POINTS 307200\nDATA binary\n"
    )
    cloud, out = tmp_path / "desk.pcd", tmp_path / "out"
    cloud.write_bytes(header.encode() + desk.points.astype("<f4").tobytes())
    assert main(["run", str(cloud), "--out", str(out), "--params", str(CONFIG / "rgbd.yaml")]) == 0
    offline = json.loads((out / "scans.jsonl").read_text())

    assert first_labels.header.frame_id == FRAME
    assert len(first_labels.detections) == len(offline["objects"]) >= 4
    for detection, row, found in zip(
        first_labels.detections, table(first_labels), offline["objects"], strict=True
    ):
        best = detection.results[0].hypothesis
        assert (detection.id, best.class_id) == (str(found["id"]), found["label"])
        assert best.score == pytest.approx(found["score"], abs=1e-3)
        assert row[3:] == pytest.approx(found["size"], abs=1e-3)
        center = transformed(np.array(offline["sensor_pose"]), row[:3])
        assert center == pytest.approx(found["center"], abs=2e-3)


def test_without_tf_boxes_lie_on_the_points_and_stand_upright(first_labels, desk):
    for detection in first_labels.detections:
        pose, size = matrix_of_pose(detection.bbox.center), detection.bbox.size
        local = transformed(inverted(pose), desk.points.reshape(-1, 3))
        assert (np.abs(local) <= np.array([size.x, size.y, size.z]) / 2).all(axis=1).sum() > 20
        assert (desk.pose @ pose)[2, 2] > 0.999


@pytest.mark.parametrize(
    ("kind", "step", "row_padding", "declared_rows"),
    [("<f4", 32, 0, True), ("<f4", 13, 7, True), ("<f4", 16, 0, False), (">f8", 26, 0, True)],
    ids=["padded points", "padded rows", "row_step 0", "big-endian float64"],
)
def test_any_layout_gives_the_same_boxes(
    send, desk, plain, table, kind, step, row_padding, declared_rows
):
    size = np.dtype(kind).itemsize
    rows = np.full((480, 640 * step + row_padding), 255, np.uint8)
    strides = (rows.strides[0], step, size)
    np.ndarray((480, 640, 3), kind, rows, offset=1, strides=strides)[:] = desk.points
    fields = [PointField(name="ring", offset=0, datatype=PointField.UINT8, count=1)] + [
        PointField(name=name, offset=1 + size * i, datatype=6 + size // 4, count=1)
        for i, name in enumerate("xyz")
    ]
    message = PointCloud2(
        height=480,
        width=640,
        fields=fields,
        is_bigendian=kind[0] == ">",
        point_step=step,
        row_step=rows.strides[0] * declared_rows,
        data=array.array("B", rows.tobytes()),
    )
    assert table(send(message)) == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize("hole", [0.0, np.nan, np.inf])
def test_missing_returns_are_dropped_whatever_is_dense_says(send, desk, plain, table, hole):
    missing = ~(np.abs(desk.points).sum(axis=2) > 0)
    assert missing.any()
    message = message_of(np.where(missing[..., None], hole, desk.points))
    message.is_dense = True
    assert table(send(message)) == pytest.approx(plain, abs=1e-3)


def test_depth_images_in_each_encoding_give_the_same_boxes(
    chain, set_parameter, send, desk, plain, table
):
    lens = Camera().intrinsics
    info = CameraInfo(k=[lens.fx, 0.0, lens.cx, 0.0, lens.fy, lens.cy, 0.0, 0.0, 1.0])
    chain.publisher(CameraInfo, "camera_info").publish(info)
    publisher = chain.publisher(Image, "depth")
    metres = np.nan_to_num(desk.points[..., 2])
    millimetres = np.round(metres * 1000).astype("<u2")
    for encoding, pixels in (("16UC1", millimetres), ("mono16", millimetres), ("32FC1", metres)):
        image = make("sensor_msgs/Image", data=pixels.view(np.uint8), encoding=encoding)
        image.height, image.width, image.step = 480, 640, pixels.strides[0]
        forget_tracks(chain)
        assert table(send(image, publisher)) == pytest.approx(plain, abs=5e-3)

    image.data = array.array("B", (metres * 1000).tobytes())
    forget_tracks(chain)
    assert set_parameter("depth_scale", 1000).successful
    boxes = table(send(image, publisher))
    assert set_parameter("depth_scale", 0).successful
    assert boxes == pytest.approx(plain, abs=5e-3)


def test_a_cloud_in_millimetres_is_read_with_its_unit(set_parameter, send, desk, plain, table):
    assert set_parameter("unit", "mm").successful
    boxes = table(send(message_of(desk.points * 1000)))
    assert set_parameter("unit", "m").successful
    assert boxes == pytest.approx(plain, abs=5e-3)


def test_a_request_with_edited_boxes_is_answered_for_those(chain, send, desk):
    def labels(boxes):
        answer = chain.call(Label, "ccs_node/label", boxes=boxes)
        return [it.results[0].hypothesis.class_id for it in answer.labels.detections]

    boxes = send(message_of(desk.points))
    for detection in boxes.detections:
        detection.results = []
    assert set(labels(boxes)) != {"unknown"}
    for detection in boxes.detections:
        detection.bbox.size.x = 0.0
    assert set(labels(boxes)) == {"unknown"}


@pytest.mark.parametrize("cloud", [np.empty((0, 3)), np.full((4, 5, 3), np.nan), np.eye(3)])
def test_a_cloud_without_objects_gives_empty_labels(send, cloud):
    assert list(send(message_of(cloud)).detections) == []


def test_malformed_messages_are_explained_and_end_no_node(chain, points, send, desk):
    short, nameless = message_of(desk.points[:2]), message_of(desk.points[:2])
    short.height = 3
    nameless.fields = nameless.fields[:2]
    for message, cause in (
        (short, "15360 bytes of data do not make 3 rows"),
        (nameless, "needs the fields x, y and z"),
        (message_of(desk.points * 1000), "millimetres"),
    ):
        points.publish(message)
        wait_for(lambda: cause in chain.processes["segmentation_node"].log, cause)  # noqa: B023
    parts = chain.publisher(Parts, "parts")
    parts.publish(Parts(starts=[0, 10**6], saliency=[1.0], truncated=[0]))
    wait_for(lambda: "do not agree" in chain.processes["discovery_node"].log, "the complaint")
    chain.node.destroy_publisher(parts)

    assert send(message_of(desk.points)).detections
    wait_for(lambda: chain.status("segmentation_node")["failed"] == "3", "the count")


def test_a_named_category_becomes_evidence_on_boxes(chain, first_labels, send, desk, arrival):
    boxes, objects = chain.inbox(Detection3DArray, "boxes"), chain.inbox(Objects, "objects")
    wait_for(lambda: chain.status("discovery_node")["subscribers"] == "2", "the subscriptions")
    twins = message_of(sample_cloud(320).points)

    def categorised():
        scene = arrival(objects, stamp_of(send(twins)))
        return [it for it in scene.objects if it.category != it.NONE]

    found = wait_for(categorised, "a category")[0]
    assert {it.results[0].hypothesis.class_id for it in boxes[-1].detections} == {"unknown"}
    assert chain.call(
        NameCategory, "discovery_node/name_category", id=found.category, name="Tin"
    ).success
    listed = chain.call(ListCategories, "discovery_node/list_categories").categories
    assert [it.name for it in listed if it.id == found.category] == ["Tin"]
    named = arrival(boxes, stamp_of(send(twins))).detections
    assert {it.id: it.results[0].hypothesis.class_id for it in named}[str(found.id)] == "Tin"

    refusal = chain.call(
        MergeCategories, "discovery_node/merge_categories", first=found.category, second=9999
    )
    assert not refusal.success and "9999" in refusal.message
    assert chain.call(ForgetCategory, "discovery_node/forget_category", id=found.category).success
    listed = chain.call(ListCategories, "discovery_node/list_categories").categories
    assert "Tin" not in [it.name for it in listed]


def test_rviz_gets_coloured_clouds_and_markers_that_vanish(chain, send, desk, arrival):
    markers = chain.inbox(MarkerArray, "markers")
    clouds = [chain.inbox(PointCloud2, topic) for topic in ("parts_cloud", "objects_cloud")]
    wait_for(lambda: send(message_of(desk.points)) and markers and all(clouds), "the overlays")
    labelled = send(message_of(desk.points))
    shown = wait_for(
        lambda: [it for it in markers if it.markers[0].header == labelled.header], "markers"
    )[0].markers

    assert shown[0].action == Marker.DELETEALL
    assert len({(it.ns, it.id) for it in shown}) == len(shown)
    assert {it.ns for it in shown} >= {"supports", "boxes", "labels", "relations"}
    cubes = [it.pose.position for it in shown if it.ns == "boxes"]
    for cube, detection in zip(cubes, labelled.detections, strict=True):
        assert cube.z == pytest.approx(detection.bbox.center.position.z)
    for inbox in clouds:
        cloud = cloud_of_records(point_records(arrival(inbox, stamp_of(labelled))))
        assert cloud.colors is not None
        for point in cloud.points[::200]:
            assert np.nanmin(np.abs(desk.points - point).max(axis=2)) < 0.03

    send(message_of(np.eye(3)))
    wait_for(lambda: len(markers[-1].markers) == 1, "the markers to go")


def test_parameters_are_described_checked_and_live(chain, set_parameter, send, desk):
    parts = chain.inbox(Parts, "parts")

    (described,) = chain.call(
        DescribeParameters, "segmentation_node/describe_parameters", names=["transform_timeout"]
    ).descriptors
    assert described.description and described.floating_point_range[0].to_value == 10.0
    assert set_parameter("transform_timeout", 1).successful
    assert not set_parameter("transform_timeout", 11).successful
    assert not set_parameter("fixed_frame", "map").successful
    assert "desk, room" in set_parameter("preset", "hall").reason
    assert set_parameter("preset", "room").successful
    wait_for(lambda: send(message_of(desk.points)) and parts, "parts")
    assert parts[-1].preset == "room"
    assert set_parameter("preset", "desk").successful


def test_a_value_in_range_that_the_stage_cannot_use_is_refused_and_forgotten(set_parameter):
    assert "units to the metre" in set_parameter("depth_scale", 0.5).reason
    assert set_parameter("unit", "m").successful


def test_a_paused_node_takes_no_input_until_it_resumes(chain, points, send, desk):
    assert chain.call(Trigger, "segmentation_node/pause").success
    wait_for(lambda: points.get_subscription_count() == 0, "it to unsubscribe")
    wait_for(lambda: chain.status("segmentation_node")["message"] == "paused", "diagnostics")
    assert chain.call(Trigger, "segmentation_node/resume").success
    wait_for(points.get_subscription_count, "it to subscribe")
    assert send(message_of(desk.points)).detections


def test_under_overload_the_newest_cloud_wins_and_drops_are_counted(chain, points, send, desk):
    no_patience = [Parameter("max_wait", value=0).to_parameter_msg()]
    chain.call(SetParameters, "segmentation_node/set_parameters", parameters=no_patience)
    message = message_of(desk.points[::4, ::4].reshape(-1, 3))

    def flooded():
        for _ in range(8):
            points.publish(message)
        assert send(message).header == message.header
        return chain.status("segmentation_node")["dropped"] != "0"

    wait_for(flooded, "a drop")


def test_a_best_effort_driver_is_heard_too(chain, labels, stamps, desk):
    """Its DDS settings are stock. Whole clouds need what the kernel allows a socket."""
    driver = chain.publisher(PointCloud2, "points", qos_profile_sensor_data)
    message = message_of(desk.points if socket_buffer() else desk.points[::4, ::4])
    labels.clear()
    for _ in range(10):
        message.header = header_message(make, FRAME, next(stamps))
        driver.publish(message)
        time.sleep(0.1)
    wait_for(lambda: len(labels) >= 5, "labels")
    assert labels[-1].detections
