"""One bag, played into the nodes in lockstep and read offline, to compare the two."""

from pathlib import Path

import numpy as np
from rclpy.serialization import deserialize_message
from vision_msgs.msg import Detection3DArray

from benchmarks.node_rig import FIRST_START, STAGES, Rig, wait_for
from benchmarks.timing import SPATIAL_CONTEXT, run_command
from spatial_context.formats.bags.bag import Bag
from spatial_context.formats.ros.detections import matrix_of_pose

# `run` writes six decimals, of poses too.
TOLERANCE = 2e-5


def offline_labels(bag: Path, params_file: Path, out: Path, *more: str) -> list[Detection3DArray]:
    run_command(
        [*SPATIAL_CONTEXT, "run", bag, "--out", out, "--params", params_file, "--result-bag", *more]
    )
    with Bag(out / "results") as results:
        records = results.records(["/labels"])
        return [deserialize_message(bytes(data), Detection3DArray) for _, _, data in records]


def live_labels(
    rig: Rig, bag: Path, params_file: Path, count: int, *, laser: bool = False
) -> list[Detection3DArray]:
    labels = rig.inbox(Detection3DArray, "labels")
    rig.start(*STAGES, *["assembler_node"] * laser, params_file=params_file, max_wait=60)
    rig.wait_until_ready(*STAGES)
    rig.start("player_node", params_file=params_file, bag=bag, lockstep=True)
    player = rig.processes["player_node"]
    if player.popen.wait(FIRST_START):
        raise RuntimeError(player.log)
    wait_for(lambda: len(labels) >= count, f"{count} scans; the player said:\n{player.log}")
    return labels


def agree(first: Detection3DArray, second: Detection3DArray) -> bool:
    """The same header, ids, boxes, and ranked classes with their scores."""
    (names, numbers), (other_names, other_numbers) = _content(first), _content(second)
    return names == other_names and np.allclose(numbers, other_numbers, rtol=0, atol=TOLERANCE)


def _content(message: Detection3DArray) -> tuple[list[object], list[float]]:
    names, numbers = [message.header], []
    for detection in message.detections:
        hypotheses, size = [it.hypothesis for it in detection.results], detection.bbox.size
        names += [detection.id, *(it.class_id for it in hypotheses)]
        numbers += [*matrix_of_pose(detection.bbox.center).flat, size.x, size.y, size.z]
        numbers += [it.score for it in hypotheses]
    return names, numbers
