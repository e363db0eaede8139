"""discovery_node alone: restarts, and a memory that cannot be written."""

import signal
import time

import pytest
from spatial_context.msg import Objects, Parts
from spatial_context.srv import NameCategory
from vision_msgs.msg import Detection3DArray

from benchmarks.node_rig import wait_for
from spatial_context.formats.ros.result_messages import Placement
from spatial_context.nodes.base.id_file import IdFile
from spatial_context.nodes.conversions.parts_message import parts_message
from spatial_context.segmentation import SegmentationParameters, segment
from spatial_context.warm_up import sample_cloud

NODE = "discovery_node"


@pytest.fixture
def discover(rig, stamps):
    """Starts the node, and gives the objects that it finds on a desk."""
    parts = segment(sample_cloud(320), SegmentationParameters()).parts
    inbox = rig.inbox(Objects, "objects")
    publisher = rig.node.create_publisher(Parts, "parts", 10)
    rig.inbox(Detection3DArray, "boxes")

    def discover(**values):
        inbox.clear()
        rig.start(NODE, **values)
        rig.wait_until_ready(NODE)

        def answered():
            place = Placement.of("eye", next(stamps), None, parts.sensor_pose)
            publisher.publish(parts_message(parts, place))
            time.sleep(0.05)
            return inbox

        return wait_for(answered, "objects")[0].objects

    return discover


def test_no_id_is_used_again_after_a_crash(rig, discover):
    before = [it.id for it in discover(memory="temporary")]
    rig.processes[NODE].stop(signal.SIGKILL)
    assert min(before) == 1 and min(it.id for it in discover(memory="temporary")) > max(before)


def test_ids_that_cannot_be_counted_in_a_file_come_from_the_clock(tmp_path):
    (tmp_path / "file").write_text("no number")
    assert min(IdFile(tmp_path / name).first for name in ("file", "file/ids")) > 10**12


def test_a_memory_that_cannot_be_written_is_reported_and_work_goes_on(rig, discover):
    (rig.folder / "file").touch()
    assert any(it.category != it.NONE for it in discover(memory="file/memory.sqlite"))
    wait_for(lambda: "cannot write the category memory" in rig.status(NODE)["message"], "a report")
    assert not rig.call(NameCategory, f"{NODE}/name_category", id=1, name="Tin").success
    assert rig.processes[NODE].stop() == 0
