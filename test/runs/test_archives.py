"""Workers, interruptions and kills all give the results of one unbroken serial run."""

import multiprocessing
import os
import pickle
import shutil
import signal
import threading

import numpy as np
import psutil
import pytest

from spatial_context.context import Bank
from spatial_context.discovery import DiscoveryParameters
from spatial_context.errors import InputError
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.formats.scans import find_recordings
from spatial_context.formats.scene_files import read_scenes
from spatial_context.runs import run as run_module
from spatial_context.runs.checkpoint import RunCheckpoint
from spatial_context.runs.options import RunOptions
from spatial_context.runs.run import Run
from spatial_context.settings import Settings


@pytest.fixture(scope="module")
def archive(drive):
    """Both kinds of recording, several times over, and a bad file among them."""
    return [drive / "bag", drive / "frames", drive / "missing.pcd", drive / "bag"] * 2


@pytest.fixture(scope="module")
def opened(archive, intrinsics):
    def open_run(out, **options):
        reading = ReadOptions(intrinsics=Intrinsics(*map(float, intrinsics[1:])))
        return Run(find_recordings(archive, reading), out, RunOptions(pictures="none", **options))

    return open_run


@pytest.fixture(scope="module")
def serial(opened, results, tmp_path_factory):
    out = tmp_path_factory.mktemp("serial")
    with opened(out) as run:
        list(run.steps())
    assert any(item["category"] for line in results(out) for item in line["objects"])
    return results(out)


def test_local_workers_give_the_serial_results(run, archive, serial, results, tmp_path):
    status, complaints = run(*archive, "--jobs", 2, out=tmp_path)
    assert (status, len(complaints)) == (1, 2) and results(tmp_path) == serial


def test_a_cluster_that_loses_a_worker_gives_the_serial_results(opened, serial, results, tmp_path):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address=None,
            local_directory=tmp_path / "dask",
        ) as cluster,
        opened(tmp_path / "out", scheduler=cluster.scheduler_address) as run,
    ):
        victim = cluster.workers[0].pid
        for count, _ in enumerate(run.steps()):
            if count == 3:
                os.kill(victim, signal.SIGKILL)
        assert run.finished and cluster.workers[0].pid != victim
    assert results(tmp_path / "out") == serial


def test_losing_a_local_worker_stops_the_run_where_it_can_resume(opened, serial, results, tmp_path):
    earlier = set(multiprocessing.active_children())
    with opened(tmp_path, jobs=2) as run:
        problems = []
        for count, problem in enumerate(run.steps()):
            problems.append(problem)
            if count == 3:
                (set(multiprocessing.active_children()) - earlier).pop().kill()
        assert not run.finished and "the workers failed" in str(problems[-1])
    with opened(tmp_path) as run:
        assert run.scans >= 4
        list(run.steps())
    assert results(tmp_path) == serial


def test_ctrl_c_keeps_what_is_done_and_the_same_command_resumes(
    started, run, archive, serial, results, tmp_path
):
    process = started(*archive, "--jobs", 2, out=tmp_path, after=5)
    os.killpg(process.pid, signal.SIGINT)
    _, complaints = process.communicate()
    done = len(results(tmp_path))
    assert process.returncode == 130 and "Traceback" not in complaints
    assert 5 < done < len(serial) and (tmp_path / "report.html").exists()

    assert run(*archive, out=tmp_path)[1][0] == f"Resuming after {done} scans."
    assert results(tmp_path) == serial


def test_a_kill_leaves_no_worker_and_the_run_resumes(
    started, run, archive, serial, results, tmp_path
):
    arguments, out = [*archive, "--memory", tmp_path / "memory"], tmp_path / "out"
    process = started(*arguments, "--jobs", 2, out=out, after=20)
    workers = psutil.Process(process.pid).children()
    process.kill()
    process.communicate(timeout=30)  # Returns when the workers have closed their output too.
    assert len(workers) == 2 and len(results(out)) < len(serial)

    assert run(*arguments, out=out)[0] == 1
    assert results(out) == serial


@pytest.mark.parametrize("crash", [3, 17, 30])
def test_a_crash_resumes_from_its_checkpoint(opened, serial, results, tmp_path, monkeypatch, crash):
    monkeypatch.setattr(run_module, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(run_module, "_WORK_PER_CHECKPOINT", 0)
    out, memory = tmp_path / "out", tmp_path / "memory"
    with opened(out, memory=memory) as run:
        for _ in run.steps():
            if run.scans == crash - 2:
                monkeypatch.setattr(run_module, "_CHECKPOINT_SECONDS", 999)
            if run.scans == crash + 2:
                break
    with (out / "scans.jsonl").open("r+b") as file:
        file.truncate(file.seek(-40, os.SEEK_END))

    with opened(out, memory=memory) as run:
        assert run.scans == crash - 1
        list(run.steps())
        assert run.failures == 2
    assert results(out) == serial


def stop_after(run, scans):
    for _ in run.steps():
        if run.scans == scans:
            run.stop.set()


@pytest.mark.parametrize("method", ["online", "published"])
def test_a_run_with_a_bank_resumes_by_either_method(drive, results, tmp_path, method):
    with Bank(tmp_path / "bank", create=True) as bank:
        bank.teach(read_scenes(drive / "frames/truth.jsonl"))
    settings = Settings(discovery=DiscoveryParameters(method=method))
    options = RunOptions(settings=settings, bank=tmp_path / "bank", pictures="none")
    for out, done, stop in (("whole", 0, None), ("broken", 0, 2), ("broken", 2, None)):
        recordings = find_recordings([drive / "bag"], ReadOptions(stride=3))
        with Run(recordings, tmp_path / out, options) as run:
            assert run.scans == done
            stop_after(run, stop)
    assert results(tmp_path / "broken") == results(tmp_path / "whole")


def test_other_options_start_over(opened, tmp_path):
    with opened(tmp_path) as run:
        stop_after(run, 2)
    for options in ({"restart": True}, {"point_labels": False}):
        with opened(tmp_path, **options) as run:
            assert run.scans == 0
    with opened(tmp_path, jobs=2) as run:
        assert run.scans == 2


def test_an_edited_pose_starts_over_and_a_touched_bank_does_not(drive, intrinsics, tmp_path):
    frames, bank = shutil.copytree(drive / "frames", tmp_path / "frames"), tmp_path / "bank"
    with Bank(bank, create=True) as taught:
        taught.teach(read_scenes(frames / "truth.jsonl")[:2])

    def resumed():
        reading = ReadOptions(intrinsics=Intrinsics(*intrinsics[1:]))
        options = RunOptions(bank=bank, pictures="none")
        with Run(find_recordings([frames], reading), tmp_path / "out", options) as run:
            done = run.scans
            stop_after(run, done + 2)
        return done

    assert resumed() == 0
    os.utime(bank, (1, 1))
    assert resumed() == 2
    np.savetxt(min(frames.glob("*_pose.txt")), np.eye(4))
    assert resumed() == 0
    with Bank(bank) as taught:
        taught.teach(read_scenes(frames / "truth.jsonl")[2:3])
    assert resumed() == 0


def test_an_emptied_folder_starts_over(opened, tmp_path):
    with opened(tmp_path) as run:
        stop_after(run, 2)
    shutil.rmtree(tmp_path / "labels")
    with opened(tmp_path) as run:
        assert run.scans == 0


def test_corrections_to_an_unfinished_run_are_not_overwritten(opened, tmp_path):
    with opened(tmp_path) as run:
        stop_after(run, 2)
    scans = tmp_path / "scans.jsonl"
    scans.write_bytes(
        corrected := scans.read_bytes().replace(b'"score"', b'"confirmed": true, "s"')
    )
    with pytest.raises(InputError, match="has been changed"):
        opened(tmp_path)
    assert scans.read_bytes() == corrected


@pytest.mark.parametrize("value", [threading.get_ident, DiscoveryParameters()])
def test_a_checkpoint_can_hold_only_data(value):
    with pytest.raises(InputError, match="not plain data"):
        RunCheckpoint.from_bytes(pickle.dumps({"discovery": value}))


def test_both_fitted_models_count_by_their_content():
    models = DiscoveryParameters(model="boxes.npz", appearance_model="looks.npz")
    files = RunOptions(settings=Settings(discovery=models)).knowledge_files
    assert [it.name for it in files] == ["boxes.npz", "looks.npz"]
