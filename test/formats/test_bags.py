"""Bags of every kind, written by rosbags and read back as scans."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from spatial_context.errors import InputError
from spatial_context.formats.bags.message_types import make_message as make
from spatial_context.formats.bags.message_types import ros2_types
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.recording import Skipped
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.formats.ros.result_messages import cloud_message, header_message, xyz_message
from spatial_context.formats.ros.sensor_messages import SECOND
from spatial_context.formats.scans import find_recordings

ROS2, ROS1 = ros2_types(), get_typestore(Stores.ROS1_NOETIC)
ROS1.register(
    get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
)
FRAMES = 20
NOISE = np.random.default_rng(0).random((FRAMES, 20, 30, 3), np.float32)


def at(number):
    return 100 * SECOND + number * SECOND // 2


def tf(parent, child, stamp, shift, pitch=0.0):
    turn = make("geometry_msgs/Quaternion", y=np.sin(pitch / 2), w=np.cos(pitch / 2))
    pose = make(
        "geometry_msgs/Transform", translation=xyz_message(make, shift, "Vector3"), rotation=turn
    )
    header = header_message(make, parent, stamp)
    link = make(
        "geometry_msgs/TransformStamped", header=header, child_frame_id=child, transform=pose
    )
    return make("tf2_msgs/TFMessage", transforms=[link])


def drive(topic="/points"):
    """Frame n is seen from x = n, and its transform is recorded just after it."""
    yield "/tf_static", at(0), tf("base_link", "camera", 0, (0, 0, 1))
    for n in range(FRAMES):
        yield topic, at(n) + 1, cloud_message(make, header_message(make, "camera", at(n)), NOISE[n])
        yield "/tf", at(n) + 2, tf("odom", "base_link", at(n), (n, 0, 0))


def write(path, messages, storage="sqlite3", compression=None):
    ros1 = storage == "ros1"
    if ros1:
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 20_000
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        plugin = rosbag2.StoragePlugin[storage.upper()]
        writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD
            )
    links = {}
    with writer:
        for topic, time, message in messages:
            kind = message.__msgtype__
            if topic not in links:
                links[topic] = writer.add_connection(topic, kind, typestore=ROS1 if ros1 else ROS2)
            data = ROS2.serialize_cdr(message, kind)
            writer.write(links[topic], time, ROS2.cdr_to_ros1(data, kind) if ros1 else data)
    return path


def read(*paths, **options):
    items = []
    for recording in find_recordings(paths, ReadOptions(**options)):
        items += [recording] if isinstance(recording, InputError) else recording.scans()
    errors = [item for item in items if isinstance(item, InputError)]
    return [item for item in items if item not in errors], errors


def frames_of(scans):
    """Checks that each scan has its own points, stamp and pose."""
    numbers = []
    for scan in scans:
        cloud = scan.load()
        numbers.append(n := round(cloud.pose[0, 3]))
        assert np.array_equal(cloud.points, NOISE[n]) and cloud.stamp == at(n)
        assert (scan.frame, cloud.pose[2, 3], cloud.up) == ("odom", 1, (0, 0, 1))
    return numbers


KINDS = [
    ("ros1", None),
    ("ros1", "BZ2"),
    ("ros1", "LZ4"),
    ("sqlite3", None),
    ("sqlite3", "FILE"),
    ("sqlite3", "MESSAGE"),
    ("mcap", None),
    ("mcap", "FILE"),
    ("mcap", "STORAGE"),
]


@pytest.mark.parametrize(("storage", "compression"), KINDS)
def test_every_kind_of_bag_gives_the_same_scans(tmp_path, storage, compression):
    name = "été.bag" if storage == "ros1" else "été"
    path = write(tmp_path / name, drive(), storage, compression)
    for given in (path, tmp_path):
        scans, errors = read(given)
        assert frames_of(scans) == list(range(FRAMES)) and not errors
        assert scans[1].source == f"{path}@100.500000000"


@pytest.mark.parametrize(("storage", "compression"), KINDS[:4] + KINDS[5:7])
def test_a_bag_that_is_cut_short_gives_what_it_has(tmp_path, storage, compression):
    path = write(tmp_path / ("a.bag" if storage == "ros1" else "a"), drive(), storage, compression)
    file = path if path.is_file() else next(path.glob("a.*"))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    for _with_metadata_then_without in range(2):
        scans, errors = read(path)
        assert 5 < len(scans) < FRAMES and frames_of(scans) == list(range(len(scans)))
        assert f"{file}: the bag is cut short" in str(errors[-1])
        (tmp_path / "a/metadata.yaml").unlink(missing_ok=True)


def test_compressed_mcap_chunks_are_read_without_the_index(tmp_path):
    file = write(tmp_path / "a", drive(), "mcap", "STORAGE") / "a.mcap"
    file.write_bytes(file.read_bytes()[:-50])
    assert frames_of(read(file)[0]) == list(range(FRAMES))


def test_messages_left_in_a_write_ahead_log_are_read(tmp_path):
    file = write(tmp_path / "a", drive()) / "a.db3"
    with closing(sqlite3.connect(file)) as database:
        database.executescript(
            "CREATE TABLE held AS SELECT * FROM messages; DELETE FROM messages;"
            "PRAGMA journal_mode = WAL; INSERT INTO messages SELECT * FROM held"
        )
        for name in ("a.db3", "a.db3-wal"):
            shutil.copy(file.with_name(name), tmp_path / f"killed #1? {name}")
    assert frames_of(read(tmp_path / "killed #1? a.db3")[0]) == list(range(FRAMES))


def test_a_bag_without_type_definitions_is_read_with_standard_types(tmp_path):
    path = write(tmp_path / "a", drive())
    with closing(sqlite3.connect(path / "a.db3")) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3"
        )
    assert frames_of(read(path)[0]) == list(range(FRAMES))


@pytest.mark.parametrize("storage", ["ros1", "mcap"])
def test_the_parts_of_a_split_bag_share_their_transforms(tmp_path, storage):
    messages, folder = list(drive()), tmp_path / "split"
    folder.mkdir()
    for number, part in ((9, messages[:10]), (10, messages[10:])):
        path = write(tmp_path / f"a_{number}.{'bag' if storage == 'ros1' else 'x'}", part, storage)
        file = path if path.is_file() else next(path.glob("*.mcap"))
        file.rename(folder / f"a_{number}{file.suffix}")
    assert frames_of(read(folder)[0]) == list(range(FRAMES))


def test_a_time_range_and_stride_keep_static_transforms_and_names(tmp_path):
    path = write(tmp_path / "a", drive())
    scans, errors = read(path, start=6, end=9, stride=2)
    assert frames_of(scans) == [12, 14, 16] and not errors
    assert [scan.name for scan in scans] == [scan.name for scan in read(path)[0][12:18:2]]
    assert "the bag lasts 9.5 s" in str(read(path, start=60)[1][0])


def test_several_fitting_topics_are_listed(tmp_path):
    others = [entry for entry in drive("/other") if entry[0] == "/other"]
    path = write(tmp_path / "a", [*drive(), *others[:2]])
    (error,) = read(path)[1]
    assert "--topic: /other (2 PointCloud2), /points (20 PointCloud2)" in str(error)
    assert "/points (20" in str(read(path, topic="/wrong")[1][0])
    assert frames_of(read(path, topic="other")[0]) == [0, 1]


def test_a_wrong_fixed_frame_fails_and_none_ignores_tf(tmp_path):
    path = write(tmp_path / "a", drive())
    scans, errors = read(path, fixed_frame="map")
    assert not scans and "known frames: base_link, camera, odom" in str(errors[0])
    assert isinstance(errors[0], Skipped) and not isinstance(errors[-1], Skipped)
    assert [scan.load().pose for scan in read(path, fixed_frame="none")[0]] == [None] * FRAMES


def test_a_malformed_message_costs_only_itself(tmp_path):
    path = write(tmp_path / "a", drive())
    with closing(sqlite3.connect(path / "a.db3")) as database, database:
        database.execute("UPDATE messages SET data = x'00010000' WHERE timestamp = ?", [at(3) + 1])
    scans, (error,) = read(path)
    assert len(scans) == FRAMES - 1 and "/points is not a valid PointCloud2" in str(error)


def test_a_recording_of_a_loop_restarts_and_keeps_names_unique(tmp_path):
    again = [(topic, time + 20 * SECOND, message) for topic, time, message in drive()]
    scans, errors = read(write(tmp_path / "a", [*drive(), *again]))
    assert frames_of(scans) == list(range(FRAMES)) * 2 and not errors
    assert [n for n, scan in enumerate(scans) if scan.restarted] == [FRAMES]
    assert len({scan.name for scan in scans}) == 2 * FRAMES


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "the file is empty"), (b"hi", "not a ROS bag")]
)
@pytest.mark.parametrize("name", ["a.bag", "a.mcap", "a.db3"])
def test_a_file_that_is_no_bag_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert [str(error) for error in read(tmp_path / name)[1]] == [f"{tmp_path / name}: {cause}"]


def lens(namespace, frame, focal, pixels, encoding):
    header = header_message(make, frame, at(0))
    k = np.array([focal, 0, 0, 0, focal, 0, 0, 0, 1.0])
    size = {"header": header, "height": 1, "width": 2}
    if focal:
        yield f"{namespace}/camera_info", at(0), make("sensor_msgs/CameraInfo", k=k, **size)
    image = make("sensor_msgs/Image", encoding=encoding, data=pixels.view(np.uint8), **size)
    yield f"{namespace}/image", at(0), image


@pytest.mark.parametrize(("frame", "registered"), [("rgb", True), ("ir", False)])
def test_depth_finds_its_own_camera_info_and_only_registered_colour(tmp_path, frame, registered):
    depth = lens("/head/depth", frame, 2 if registered else 4, np.uint16([1000] * 2), "16UC1")
    color = lens("/head/color", "rgb", 2, np.uint8([9] * 6), "rgb8")
    (scan,), errors = read(write(tmp_path / "a", [*depth, *color]))
    cloud = scan.load()
    assert cloud.points[0, 1, 0] == (0.5 if registered else 0.25) and not errors
    assert (cloud.colors is not None) == registered
    _, errors = read(tmp_path / "a", color_topic="/head/color/image")
    assert ["must be registered" in str(error) for error in errors] == [True] * (not registered)


def test_another_lenss_camera_info_is_not_taken(tmp_path):
    depth = lens("/head/depth", "ir", 0, np.uint16([1000] * 2), "16UC1")
    path = write(
        tmp_path / "a", [*depth, *lens("/head/color", "rgb", 2, np.uint8([9] * 6), "rgb8")]
    )
    assert "--camera-info with one of: /head/color/camera_info" in str(read(path)[1][0])
    (scan,), _ = read(path, intrinsics=Intrinsics(5, 5, 0, 0))
    assert scan.load().points[0, 1, 0] == pytest.approx(0.2)


def test_a_nodding_laser_gives_a_cloud_for_each_nod(tmp_path):
    def nods():
        for line in range(61):
            stamp, pitch = at(0) + line * SECOND // 20, 0.5 + 0.02 * abs(line % 40 - 20)
            bearings = np.linspace(-0.4, 0.4, 9)
            to_floor = 1 / (np.sin(pitch) * np.cos(bearings))
            yield (
                "/scan",
                stamp,
                make(
                    "sensor_msgs/LaserScan",
                    header=header_message(make, "laser", stamp),
                    angle_min=-0.4,
                    angle_increment=0.1,
                    range_max=30.0,
                    ranges=to_floor.astype(np.float32),
                ),
            )
            yield "/tf", stamp + 1, tf("odom", "laser", stamp, (0, 0, 1), pitch)

    path = write(tmp_path / "a", nods())
    scans, errors = read(path)
    assert len(scans) == 3 and not errors and len(read(path, stride=2)[0]) == 2
    for cloud in (scan.load() for scan in scans):
        heights = cloud.points @ cloud.pose[2, :3] + cloud.pose[2, 3]
        assert len(heights) >= 180 and np.allclose(heights, 0, atol=1e-4)


def test_a_realsense_bag_reads(real_data):
    scans, errors = read(real_data / "bags")
    clouds = [scan.load() for scan in scans]
    assert [cloud.points.shape for cloud in clouds] == [(480, 640, 3)] * 2 and not errors
    x, _, z = clouds[0].points[240, 600]
    assert x / z == pytest.approx((600 - 331.388) / 390.431, abs=1e-4)
    assert clouds[0].colors is None


def test_of_two_robots_with_the_same_frames_the_sensor_s_own_tf_is_read(tmp_path):
    ours = [(f"/one{topic}", time, message) for topic, time, message in drive()]
    others = [("/two/tf", at(n) + 1, tf("odom", "base_link", at(n), (-9, 0, 0))) for n in range(9)]
    scans, errors = read(write(tmp_path / "a", sorted(ours + others, key=lambda it: it[1])))
    assert frames_of(scans) == list(range(FRAMES)) and not errors
