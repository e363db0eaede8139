"""Starting with mistakes, stopping, and being killed."""

import signal

import numpy as np
import pytest
from spatial_context.srv import Label, Teach

from benchmarks.node_rig import FIRST_START, wait_for
from spatial_context.context import Bank
from spatial_context.formats.ros.result_messages import Placement, boxes_message
from spatial_context.nodes.conversions.builders import make
from spatial_context.warm_up import sample_scene


def started(rig, name, **options):
    rig.start(name, **options)
    process = rig.processes[name]
    wait_for(lambda: ": ready" in process.log or process.popen.poll(), name, FIRST_START)
    return process


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -9)]
)
def test_what_was_taught_outlives_the_node(rig, number, status):
    process = started(rig, "ccs_node")
    scene = sample_scene()
    boxes = boxes_message(make, scene, Placement("map", 1, np.eye(4)))
    labels = ["Monitor", "Keyboard", "Mug", ""]
    assert rig.call(Teach, "ccs_node/teach", boxes=boxes, labels=labels, scene="kept").success
    assert process.stop(number) == status
    with Bank(rig.folder / "spatial_context" / rig.namespace[1:] / "bank.sqlite") as bank:
        (kept,) = bank.scenes()
    assert (kept.name, [it.label or "" for it in kept.objects]) == ("kept", labels)


def test_an_empty_store_parameter_means_the_usual_file(rig):
    rig.start("ccs_node", bank="''")
    usual = rig.folder / "spatial_context" / rig.namespace[1:] / "bank.sqlite"
    rig.client(Teach, "ccs_node/teach")
    assert usual.exists()


def test_a_node_stops_cleanly_while_it_starts(rig):
    rig.start("discovery_node")
    process = rig.processes["discovery_node"]
    wait_for(lambda: "memory=" in process.log, "its first line")
    assert process.stop(signal.SIGTERM) == 0


def test_mistakes_are_named_and_effective_values_logged(rig):
    file = rig.folder / "mistaken.yaml"
    file.write_text(
        "/**/ccs_node: {ros__parameters: {transform_timeout: 1, infrence: approximate}}"
    )
    log = started(rig, "ccs_node", params_file=file, radiuss=0.3).log
    assert "did you mean inference?" in log and "did you mean radius?" in log
    assert "transform_timeout=1.0" in log and "inference='joint'" in log
    wait_for(lambda: "infrence" in rig.status("ccs_node").get("message", ""), "diagnostics")


def test_sections_that_reach_no_node_are_named(rig):
    file = rig.folder / "astray.yaml"
    file.write_text(
        "ccs_node: {ros__parameters: {features: ifrc}}\n"
        "/**/css_node: {ros__parameters: {features: ifrc}}\n"
    )
    log = started(rig, "ccs_node", params_file=file).log
    assert "try /**/ccs_node" in log and "no node css_node; did you mean ccs_node?" in log


@pytest.mark.parametrize(
    ("values", "cause"),
    [({"neighbours": 0}, "neighbours must be from 1"), ({"bank": "notes.txt"}, "not a usable")],
)
def test_a_node_that_cannot_work_says_why_and_fails(rig, values, cause):
    (rig.folder / "notes.txt").write_text("These are no knowledge bank. " * 10)
    process = started(rig, "ccs_node", **values)
    assert process.stop() == 1 and cause in process.log


def test_a_bank_that_cannot_be_written_gives_labels_and_refuses_teaching(rig):
    (rig.folder / "file").touch()
    started(rig, "ccs_node", bank="file/bank.sqlite")
    boxes = boxes_message(make, sample_scene(), Placement("map", 1, np.eye(4)))
    assert rig.call(Label, "ccs_node/label", boxes=boxes).success
    answer = rig.call(Teach, "ccs_node/teach", boxes=boxes, labels=["Mug"] * 4)
    assert not answer.success and "readonly" in answer.message
