"""`train` and `evaluate objects`, on folders laid out as the manual says."""

import json

import numpy as np
import pytest
from PIL import Image

from spatial_context import simulation
from spatial_context.cli.main import main
from spatial_context.discovery.grouping.model import load_model
from spatial_context.evaluation.objects import ThingCounts
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.truth import LabelledScan

CAMERA = simulation.Camera(320, 240)
INTRINSICS = ["--intrinsics", "262.5", "262.5", "159.5", "119.5"]


def labelled_frames(folder, seed, count):
    for scan in simulation.desk_scans(seed, count, CAMERA):
        depth = np.rint(1000 * np.nan_to_num(scan.cloud.points[..., 2])).astype(np.uint16)
        Image.fromarray(depth).save(folder / f"{scan.name}_depth.png")
        truth = np.where(scan.truth, scan.truth, 200).astype(np.uint8)
        Image.fromarray(truth).save(folder / f"{scan.name}_truth.png")
        described = {"room": scan.name, "classes": {**scan.classes, 200: "wall"}}
        (folder / f"{scan.name}.json").write_text(json.dumps(described))
    return str(folder)


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return labelled_frames(tmp_path_factory.mktemp("unseen"), 2, 3)


def scores(capsys, *words):
    capsys.readouterr()
    assert main(["evaluate", "objects", *words, *INTRINSICS]) == 0
    lines = capsys.readouterr().out.splitlines()
    return dict(zip(*(line.strip("| ").split(" | ") for line in lines[2:5:2]), strict=True)), lines


def test_evaluate_gives_the_measures_and_the_fate_of_each_class(unseen, capsys):
    measures, lines = scores(capsys, unseen)
    assert float(measures["F"]) > 0.8
    assert float(measures["Names right"]) > 0.5
    assert "| Class | Found | Merged | Split | Missed |" in lines
    assert any(line.startswith("| Monitor |") for line in lines)


def test_a_model_fitted_to_a_few_frames_finds_things_in_others(unseen, tmp_path, capsys):
    model = str(tmp_path / "model.npz")
    assert main(["train", labelled_frames(tmp_path, 1, 6), "--out", model, *INTRINSICS]) == 0
    assert load_model(model).source == f"6 scans of {tmp_path.name}"
    assert float(scores(capsys, unseen, "--model", model)[0]["F"]) > 0.6


def test_train_replaces_nothing_but_a_model(unseen, tmp_path, capsys):
    (notes := tmp_path / "notes.txt").write_text("mine")
    assert main(["train", unseen, "--out", str(notes)]) == 1
    assert "is no model" in capsys.readouterr().err
    assert notes.read_text() == "mine"


def test_a_file_that_is_no_model_is_named(unseen, tmp_path, capsys):
    (notes := tmp_path / "notes.txt").write_text("mine")
    assert main(["run", unseen, "--model", str(notes), "--out", str(tmp_path / "out")]) == 1
    assert "notes.txt: not a file that `spatial-context train` wrote" in capsys.readouterr().err


def test_a_folder_without_truth_is_named(tmp_path, capsys):
    assert main(["train", str(tmp_path), "--out", str(tmp_path / "model.npz")]) == 1
    assert "NAME_truth.png" in capsys.readouterr().err


def test_things_are_found_merged_split_or_missed_and_unlabelled_points_do_not_count():
    truth = np.repeat([1, 2, 3, 4, 5, 6, 0], 120)
    found = np.repeat([1, 2, 2, 0, 0, 3, 1], 120)
    found[360:480] = np.repeat([4, 5, 6], 40)
    found[-10:] = 7
    classes = dict(enumerate(["chair", "box", "box", "sofa", "lamp", "wall"], 1))
    cloud = Cloud(np.ones((len(truth), 3)))
    counts = ThingCounts()
    counts.add(found, LabelledScan("", cloud, truth, classes, structure={6}, partial=True))
    fates = {
        ("chair", "found"): 1,
        ("box", "merged"): 2,
        ("sofa", "split"): 1,
        ("lamp", "missed"): 1,
    }
    assert counts.fates == fates
    assert counts.f == 2 * 1 / (5 + 6)


def test_appearance_is_fitted_to_frames_with_colour(unseen, tmp_path, capsys):
    model, folder = str(tmp_path / "model.npz"), labelled_frames(tmp_path, 1, 3)
    assert main(["train", folder, "--appearance", "--out", model, *INTRINSICS]) == 1
    assert "frames with colour" in capsys.readouterr().err
    for scan in simulation.desk_scans(1, 3, CAMERA):
        Image.fromarray(scan.cloud.colors).save(tmp_path / f"{scan.name}_color.jpg")
    assert main(["train", folder, "--appearance", "--out", model, *INTRINSICS]) == 0
    measures, _ = scores(capsys, folder, "--appearance", "--appearance-model", model)
    assert float(measures["F"]) > 0.7 and float(measures["Names right"]) > 0.6
    assert main(["run", unseen, "--model", model, "--out", str(tmp_path / "out")]) == 1
    assert "not a file that `spatial-context train` wrote" in capsys.readouterr().err
