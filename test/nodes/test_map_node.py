"""map_node behind the other stages, over two visits with a kill between them."""

import signal

import numpy as np
from sensor_msgs.msg import PointCloud2
from spatial_context.msg import Keyframe, MapChange, Objects
from spatial_context.srv import EditRecord, Find, ListChanges
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from benchmarks.node_rig import wait_for
from spatial_context.formats.ros.result_messages import cloud_message, header_message, tf_message
from spatial_context.nodes.base.subscriptions import latched
from spatial_context.nodes.conversions.builders import make
from spatial_context.simulation import Camera
from spatial_context.simulation.patrols import lounge_scans

NODES = ("segmentation_node", "discovery_node", "map_node")


def test_two_visits_with_a_kill_between(rig, table):
    rig.start(*NODES, max_wait=60.0)
    rig.inbox(Detection3DArray, "boxes")
    changes, keyframes = rig.inbox(MapChange, "map_changes"), rig.inbox(Keyframe, "keyframes")
    markers = rig.inbox(MarkerArray, "object_map_markers", latched(1))
    maps = rig.inbox(Detection3DArray, "object_map", latched(1))
    tf, points = (
        rig.publisher(TFMessage, "tf", readers=0),
        rig.publisher(PointCloud2, "points", readers=0),
    )
    rig.inbox(Objects, "objects")
    rig.wait_until_ready(*NODES)
    assert not rig.call(Find, "map_node/find", words="chair").success

    def drive(visit):
        wait_for(lambda: rig.node.count_subscribers(f"{rig.namespace}/keyframes") >= 2, "the map")
        wait_for(lambda: tf.get_subscription_count() and points.get_subscription_count(), "readers")
        for scan in lounge_scans(1000, visit, 10, Camera(320, 240)):
            cloud, count = scan.cloud, len(keyframes)
            tf.publish(tf_message(make, cloud.stamp, {("map", "camera_optical"): cloud.pose}))
            header = header_message(make, "camera_optical", cloud.stamp)
            points.publish(cloud_message(make, header, cloud.points, cloud.colors))
            wait_for(lambda count=count: len(keyframes) > count, "a keyframe")

    def id_at(x, y):
        gaps = np.hypot(*(table(maps[-1])[:, :2] - (x, y)).T) if maps else np.ones(0)
        return int(maps[-1].detections[gaps.argmin()].id) if (gaps < 0.2).any() else None

    drive(0)
    chair, box = (wait_for(lambda it=it: id_at(*it), "a record") for it in ((1.2, 1.4), (0.1, 0.9)))
    wait_for(lambda: rig.status("map_node").get("published") == "10", "all keyframes")
    assert rig.call(EditRecord, "map_node/correct", id=chair, label="Throne").success
    rig.processes.pop("map_node").stop(signal.SIGKILL)
    rig.start("map_node", max_wait=60.0)
    rig.wait_until_ready("map_node")

    (found,) = rig.call(Find, "map_node/find", words="throne").findings
    assert (found.id, found.guess, found.in_view, found.approachable) == (chair, False, False, True)
    assert found.approach.header.frame_id == "map" and found.approach.pose.position.z == 0
    drive(1)
    wanted = {("moved", chair), ("gone", box)}
    wait_for(lambda: wanted <= {(it.change, it.id) for it in changes}, "the changes")
    assert {
        (it.change, it.id) for it in rig.call(ListChanges, "map_node/changes").changes
    } == wanted
    wait_for(lambda: id_at(-1.1, 1.0) == chair and not id_at(0.1, 0.9), "the new map")
    wait_for(lambda: any(it.ns == "changes" for it in markers[-1].markers), "markers of changes")
    assert rig.call(EditRecord, "map_node/forget", id=chair).success
    assert "no thing with the id" in rig.call(Find, "map_node/find", words=str(chair)).message
