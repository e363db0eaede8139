"""What `run` and `demo` write, and what they do with bad input."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from spatial_context.cli.main import main
from spatial_context.formats.bags.bag import Bag
from spatial_context.formats.clouds import read_cloud
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.formats.scene_files import read_scenes
from spatial_context.geometry.rigid import rotation_about_z, transformed
from spatial_context.runs.output_folder import OutputFolder


@pytest.fixture
def cloud(frame, intrinsics):
    return read_cloud(frame, ReadOptions(intrinsics=Intrinsics(*intrinsics[1:])))


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path: path.read_bytes() for path in files}


def test_point_labels_sensor_pose_and_boxes_agree(run, frame, cloud, tmp_path):
    assert run(frame, "--pictures", "some", out=tmp_path) == (0, [])
    (scene,) = read_scenes(tmp_path / "scans.jsonl")
    ids = np.load(tmp_path / scene.extra["labels"])
    points = transformed(scene.sensor_pose, cloud.points.reshape(-1, 3))

    assert ids.shape == (len(points),) and ids.dtype == np.uint8
    assert len(scene.objects) >= 3 and set(ids) == {0, *(item.id for item in scene.objects)}
    for item in scene.objects:
        offsets = (points[ids == item.id] - item.box.center) @ rotation_about_z(item.box.yaw)
        assert (np.abs(offsets) <= np.divide(item.box.size, 2) + 0.03).all(axis=1).mean() > 0.9
        assert item.label and 0 <= item.score <= 1 and item.local_class is not None
    assert scene.extra["source"] == str(frame)
    assert 0 < scene.extra["ms"]["objects"] < scene.extra["ms"]["total"]
    assert (tmp_path / "pictures/000000.jpg").exists() and (tmp_path / "report.html").exists()


def test_the_demo_names_a_desk(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    table = capsys.readouterr().out
    assert "Monitor" in table and "Keyboard" in table
    assert len(list(tmp_path.glob("pictures/*"))) == len(read_scenes(tmp_path / "scans.jsonl")) > 1


def test_bad_files_get_a_line_each_and_the_others_are_kept(run, frame, cloud, tmp_path, results):
    (tmp_path / "empty.pcd").touch()
    (tmp_path / "cut_depth.png").write_bytes(frame.read_bytes()[:999])
    (tmp_path / "letter.ply").write_text("Dear reader")
    (tmp_path / "void.xyz").write_text("nan nan nan\n0 0 0\n")
    np.savetxt(tmp_path / "mm.xyz", 1000 * cloud.points[::2, ::2].reshape(-1, 3), "%.1f")
    causes = {
        "missing.pcd": "No such file",
        "empty.pcd": "empty",
        "cut_depth.png": "truncated",
        "letter.ply": "not a PLY",
        "mm.xyz": "millimetres",
    }
    inputs = [tmp_path / name for name in (*causes, "void.xyz")]

    status, complaints = run(*inputs, frame, out=tmp_path / "out")

    assert status == 1
    assert "No readings" in complaints.pop()
    for complaint, (name, cause) in zip(complaints, causes.items(), strict=True):
        assert complaint.count(name) == 1 and cause in complaint.partition(name)[2]
    void, desk = results(tmp_path / "out")
    assert void["objects"] == void["supports"] == [] and desk["objects"]
    assert run(tmp_path / "mm.xyz", "--unit", "mm", out=tmp_path / "out") == (0, [])
    assert results(tmp_path / "out")[0]["objects"]


def test_the_unit_comes_from_the_parameter_file_unless_an_option_gives_it(run, cloud, tmp_path):
    np.savetxt(tmp_path / "mm.xyz", 1000 * cloud.points.reshape(-1, 3), "%.1f")
    parameters = tmp_path / "robot.yaml"
    parameters.write_text("segmentation_node: {ros__parameters: {unit: mm}}")
    arguments = tmp_path / "mm.xyz", "--params", parameters

    assert run(*arguments, out=tmp_path / "out") == (0, [])
    assert read_scenes(tmp_path / "out/scans.jsonl")[0].objects
    status, (complaint,) = run(*arguments, "--unit", "m", out=tmp_path / "out")
    assert status == 1 and "millimetres" in complaint


def test_a_rerun_replaces_its_own_files_and_no_others(run, drive, frame, tmp_path):
    run(drive / "frames", "--stride", 4, "--result-bag", out=tmp_path)
    mine = [tmp_path / name for name in ("notes.txt", "labels/mine.npy", "results/plot.png")]
    for path in mine:
        path.write_text("mine")
    assert run(frame, out=tmp_path) == (0, [])
    ours = [tmp_path / name for name in ("scans.jsonl", "report.html", "labels/000000.npy")]
    assert set(contents(tmp_path)) == {*mine, *ours}


@pytest.mark.parametrize("name", ["scans.jsonl", "report.html", "labels/000003.npy"])
def test_a_foreign_file_in_the_way_stops_the_run(run, frame, tmp_path, name):
    (tmp_path / "labels").mkdir()
    (tmp_path / name).write_text("mine")
    status, (complaint,) = run(frame, out=tmp_path)
    assert status == 1 and f"{name} was not written by a run" in complaint
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


def test_corrected_labels_survive_a_rerun_and_can_be_learned(run, frame, tmp_path):
    run(frame, out=tmp_path / "out")
    scans = tmp_path / "out/scans.jsonl"
    line = json.loads(scans.read_text("utf-8"))
    line["objects"][0].update(label="Teapot", confirmed=True)
    scans.write_text(json.dumps(line))
    before = contents(tmp_path)

    status, (complaint,) = run(frame, "--restart", out=tmp_path / "out")

    assert status == 1 and "scans.jsonl has been changed" in complaint
    assert contents(tmp_path) == before
    assert main(["learn", str(scans), "--bank", str(tmp_path / "bank")]) == 0


def test_a_mistyped_input_costs_no_earlier_results(run, frame, tmp_path):
    run(frame, out=tmp_path)
    before = contents(tmp_path)
    assert run("no-such.pcd", out=tmp_path)[0] == 1
    assert contents(tmp_path) == before


def test_a_copied_folder_is_still_ours(run, frame, tmp_path):
    run(frame, out=tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copyfile)
    assert run(frame, out=tmp_path / "b") == (0, [])


def test_a_second_run_into_one_folder_is_refused(run, frame, tmp_path):
    first = OutputFolder(tmp_path)
    status, (complaint,) = run(frame, out=tmp_path)
    first.close()
    assert status == 1 and "another run is writing there" in complaint


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--depth-scale", "0"], "depth scale"),
        (["--intrinsics", "0", "1", "1", "1"], "focal lengths"),
        (["--up", "0", "0", "0"], "up must be"),
        (["--stride", "0"], "stride"),
        (["--start", "5", "--end", "2"], "time range"),
        (["--jobs", "0"], "jobs"),
        (["--bank", "no-such.sqlite"], "no-such.sqlite"),
        (["--params", "no-such.yaml"], "no-such.yaml"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(run, frame, tmp_path, arguments, cause):
    status, (complaint,) = run(frame, *arguments, out=tmp_path / "out")
    assert status == 1 and cause in complaint and not (tmp_path / "out").exists()


def test_a_fault_that_a_bag_repeats_is_shown_once(run, drive, tmp_path):
    status, complaints = run(drive / "bag", "--fixed-frame", "attic", out=tmp_path)
    assert status == 1 and len(complaints) == 3 and "11 more" in complaints[-1]


@pytest.mark.parametrize(("lost", "status"), [(1, 0), (9, 1)])
def test_skipping_more_than_a_few_scans_is_a_failure(run, drive, tmp_path, lost, status):
    frames = shutil.copytree(drive / "frames", tmp_path / "frames")
    for path in sorted(frames.glob("*_pose.txt"))[:lost]:
        path.write_text("-inf " * 16)
    outcome, complaints = run(frames, out=tmp_path / "out")
    assert outcome == status and "has no pose" in complaints[0]
    assert any(f"{lost} of 12 scans were skipped" in line for line in complaints) == status


def test_a_note_is_printed_once_and_kept_with_each_scan(run, drive, tmp_path, results):
    frames = shutil.copytree(drive / "frames", tmp_path / "frames")
    for path in frames.glob("*_pose.txt"):
        np.savetxt(path, np.linalg.inv(np.loadtxt(path)))
    status, (notice,) = run(frames, "--stride", 3, out=tmp_path / "out")
    assert status == 0 and "world to camera" in notice
    for line in results(tmp_path / "out"):
        assert notice.endswith(line["notes"][0]) and len(line["objects"]) >= 3


def test_a_run_into_its_input_folder_does_not_read_its_own_output(run, frame, tmp_path, results):
    shutil.copy(frame, tmp_path)
    for _ in range(2):
        assert run(tmp_path, "--result-bag", out=tmp_path) == (0, [])
    assert run(*tmp_path.glob("[!.]*"), out=tmp_path) == (0, []) and len(results(tmp_path)) == 1


@pytest.mark.parametrize("kept", [0, 50, 5000])
def test_restart_gets_past_a_damaged_record_and_loses_nothing(run, frame, tmp_path, kept):
    run(frame, out=tmp_path)
    before, record = contents(tmp_path), tmp_path / ".spatial-context.sqlite"
    record.write_bytes(record.read_bytes()[:kept] + b"?" * 2 * kept)
    if kept:
        status, (complaint,) = run(frame, out=tmp_path)
        assert status == 1 and "--restart" in complaint and contents(tmp_path) == before

    status, (notice,) = run(frame, "--restart", out=tmp_path)

    (aside,) = tmp_path.glob("before-restart-*")
    assert status == 0 and aside.name in notice and (tmp_path / "report.html").exists()
    assert sorted(contents(aside).values()) == sorted(before.values())


@pytest.mark.parametrize("state", ["finished", "stopped", "killed"])
def test_a_folder_of_the_first_release_is_still_ours(run, frame, tmp_path, state):
    """Written by 4e7ef8f from three simulated frames. Its large report.html is left out."""
    shutil.unpack_archive(Path(__file__).with_name("folders_of_0.1.0.zip"), tmp_path)
    out = tmp_path / state
    mine, scans = out / "labels/mine.npy", out / "scans.jsonl"
    mine.write_text("mine")
    written = scans.read_bytes()
    assert len(read_scenes(scans)) >= 2

    scans.write_bytes(written.replace(b'"score"', b'"confirmed": true, "was"', 1))
    before = contents(out)
    status, complaints = run(frame, out=out)
    assert status == 1 and "has been changed" in complaints[0] and contents(out) == before

    scans.write_bytes(written)
    assert run(frame, out=out)[0] == 0
    assert set(contents(out)) == {mine, scans, out / "report.html", out / "labels/000000.npy"}


def test_the_result_bag_holds_the_labels_in_the_fixed_frame(run, drive, tmp_path):
    assert run(drive / "bag", "--stride", 4, "--result-bag", out=tmp_path) == (0, [])
    scenes = read_scenes(tmp_path / "scans.jsonl")
    with AnyReader([tmp_path / "results"]) as reader:
        links = [link for link in reader.connections if link.topic == "/labels"]
        messages = [
            reader.deserialize(data, link.msgtype) for link, _, data in reader.messages(links)
        ]
    for scene, message in zip(scenes, messages, strict=True):
        assert message.header.frame_id == "map"
        for item, detection in zip(scene.objects, message.detections, strict=True):
            assert detection.results[0].hypothesis.class_id == item.label
            assert detection.bbox.center.position.x == pytest.approx(item.box.center[0])
    with Bag(tmp_path / "results") as bag:
        assert bag.topics["/markers"].count == len(scenes) == 3


def test_every_published_pcd_runs(run, real_data, tmp_path, results):
    assert run(real_data / "pcd", out=tmp_path) == (0, [])
    assert len(results(tmp_path)) == len(list((real_data / "pcd").iterdir()))
