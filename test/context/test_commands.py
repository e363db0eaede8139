import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from spatial_context.cli.main import main
from spatial_context.context.builtin.office_desks import TABLE_PATH
from spatial_context.discovery import edit_memory
from spatial_context.formats.scene_files import scene_to_json
from spatial_context.geometry.box import Box
from spatial_context.pipeline import Pipeline
from spatial_context.simulation import Camera, desk_scans


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def saved(tmp_path):
    def save(name, *lines):
        texts = (line if isinstance(line, str) else scene_to_json(line) for line in lines)
        (tmp_path / name).write_text("\n".join(texts) + "\n")
        return name

    return save


def printed_labels(output):
    scenes = map(json.loads, output.splitlines())
    return [[found.get("label") for found in scene["objects"]] for scene in scenes]


@pytest.mark.parametrize("options", [[], ["--features", "ifrc", "--inference", "approximate"]])
def test_learn_then_label(cli, saved, dinner, options):
    assert cli("learn", saved("a.jsonl", *map(dinner, range(1, 6))), "--bank", "b.db")[0] == 0
    status, output, _ = cli("label", saved("b.jsonl", dinner()), "--bank", "b.db", *options)
    assert (status, printed_labels(output)) == (0, [["plate", "fork", "knife", "glass"]])


def test_learn_takes_none_of_labels_guesses(cli, saved, office):
    guesses = saved("b.jsonl", cli("label", saved("a.jsonl", office()))[1])
    assert "learned 0 of 1" in cli("learn", guesses, "--bank", "b.db")[1]


def test_a_malformed_line_keeps_its_whole_file_and_no_other_out(cli, saved, office, dinner):
    saved("bad.jsonl", office(), "{oops"), saved("good.jsonl", dinner())
    status, _, errors = cli("learn", ".", "--bank", "b.db")
    assert (status, "bad.jsonl: line 2" in errors) == (1, True)
    assert cli("bank", "scenes", "--bank", "b.db")[1] == "dinner0\tplate, fork, knife, glass\n"


def test_label_reports_faults_and_goes_on(cli, saved, office, edited):
    flat = edited(office(), 1, box=Box((0, 0, 0), (0.4, 0.0, 0.1)))
    status, output, errors = cli("label", "absent.jsonl", saved("a.jsonl", "{oops}", flat))
    assert (status, printed_labels(output)) == (1, [["Monitor", None, "Mouse", "Mug", "Pen"]])
    for place in ("absent.jsonl", "a.jsonl: line 1", "scene 'office0', object 1"):
        assert place in errors


def test_a_missing_bank_is_made_only_by_a_learn_that_has_something_to_store(
    cli, saved, tmp_path, office
):
    assert cli("label", saved("a.jsonl", office()), "--bank", "b.db")[0] == 1
    assert cli("learn", "absent.jsonl", "--bank", "b.db")[0] == 1
    assert not (tmp_path / "b.db").exists()


def test_bank_commands_and_an_export_that_can_be_learned(cli, saved, dinner):
    cli("learn", saved("a.jsonl", *map(dinner, range(6))), "--bank", "b.db")
    for words in (
        ("rename-class", "GLASS", "tumbler"),
        ("forget-class", "knife"),
        ("forget-scene", "dinner0"),
        ("rename-scene", "dinner5", "supper"),
        ("prune", 4),
    ):
        assert cli("bank", *words, "--bank", "b.db")[0] == 0
    exported = cli("bank", "export", "--bank", "b.db")[1]
    assert printed_labels(exported) == [["plate", "fork", None, "tumbler"]] * 4
    assert "supper" in exported
    cli("learn", saved("c.jsonl", exported), "--bank", "c.db")
    assert cli("bank", "export", "--bank", "c.db")[1] == exported
    listed = [line.split() for line in cli("bank", "classes", "--bank", "c.db")[1].splitlines()]
    assert ["tumbler", "4", "no"] in listed


def test_evaluate_writes_tables_plots_and_a_confusion_matrix(cli, saved, dinner, tmp_path):
    scenes = saved("a.jsonl", *map(dinner, range(10)))
    status, output, _ = cli("evaluate", scenes, "--splits", "desk", "--subsets", 1, "--out", "out")
    assert (status, "| 4 | 1.000 | 1.000 |" in output) == (0, True)
    written = {path.name for path in (tmp_path / "out").iterdir()}
    assert {"tables.md", "figures.csv", "classes.png", "noise.png", "grid.png"} <= written
    rows = list(csv.reader((tmp_path / "out" / "confusion_desk.csv").read_text().splitlines()))
    assert rows[1] == ["plate", "10", "0", "0", "0", "0"]


def test_evaluate_spares_other_peoples_files_and_needs_labels(cli, saved, dinner, tmp_path):
    (tmp_path / "tables.md").write_text("mine")
    status, _, errors = cli(
        "evaluate", "labels", saved("a.jsonl", dinner(), dinner(1)), "--out", "."
    )
    assert (status, "not written by" in errors) == (1, True)
    assert (tmp_path / "tables.md").read_text() == "mine"
    assert "at least two" in cli("evaluate", saved("b.jsonl", replace(dinner(), objects=())))[2]


def test_the_builtin_table_is_what_the_refit_gives(cli, real_data):
    refitted = json.loads(cli("bank", "fit-builtin", real_data / "kth" / "scenes.jsonl")[1])
    for name, figures in json.loads(TABLE_PATH.read_bytes())["classes"].items():
        own = refitted["classes"][name]
        assert own["count"] == figures["count"]
        # The modes themselves may differ between releases of scikit-learn; their mean may not.
        means = [
            [
                sum(mode["share"] * mode["mean"][axis] for mode in each["log_size"])
                for axis in range(3)
            ]
            for each in (own, figures)
        ]
        assert means[0] == pytest.approx(means[1], abs=0.01)


def test_label_agrees_with_run(cli, real_data, tmp_path):
    camera = ("--intrinsics", 521, 521, 325, 250, "--depth-scale", 5000)
    assert cli("run", real_data / "tum_desk", *camera, "--out", "out")[0] == 0
    by_run = printed_labels((tmp_path / "out" / "scans.jsonl").read_text())
    assert printed_labels(cli("label", "out/scans.jsonl")[1]) == by_run
    assert all({"Monitor", "Keyboard", "Mouse", "Mug"} <= set(labels) for labels in by_run)


def test_each_file_of_a_folder_is_labelled_as_if_it_were_alone(cli, saved, tmp_path, office):
    """Two recordings both have an object 1, which need not be the same thing."""
    scan = replace(office(), sensor_pose=np.eye(4))
    (tmp_path / "scans").mkdir()
    for name, objects in ("a", scan.objects), ("b", scan.objects[::-1]):
        numbered = tuple(replace(found, id=number) for number, found in enumerate(objects, 1))
        saved(f"scans/{name}.jsonl", replace(scan, objects=numbered))
    alone = [cli("label", f"scans/{name}.jsonl")[1] for name in "ab"]
    assert cli("label", "scans")[1] == "".join(alone)


def test_learn_says_what_it_did_and_keeps_two_scenes_of_one_name(cli, saved, office, dinner):
    files = saved("a.jsonl", office()), saved("b.jsonl", replace(dinner(), name="office0"))
    output = cli("learn", *files, "--bank", "b.db")[1]
    assert "added 4 (plate, fork, knife, glass)" in output and "'office0 (2)'" in output
    assert "removed 5" in cli("learn", files[1], "--bank", "b.db", "--replace")[1]


@pytest.mark.parametrize(
    ("options", "learned"),
    [
        (["--keep", "Plate", "cup"], "plate, cup"),
        (["--rename", "builtin"], "plate, fork, knife, Mug"),
        (["--rename", "map.json", "--keep"], "2 Cutlery"),
    ],
)
def test_learn_keeps_and_maps_classes(cli, saved, dinner, edited, options, learned):
    saved("map.json", '{"Cutlery": ["fork", "KNIFE"]}')
    cli("learn", saved("a.jsonl", edited(dinner(), 3, label="cup")), "--bank", "b.db", *options)
    assert cli("bank", "scenes", "--bank", "b.db")[1] == f"dinner0\t{learned}\n"


def test_learn_takes_a_data_set_with_hundreds_of_classes(cli, real_data):
    status, output, _ = cli("learn", real_data / "room_boxes" / "scannet.jsonl", "--bank", "b.db")
    assert (status, "learned 1198 of 1198" in output) == (0, True)


def test_learn_names_categories_only_in_the_memory_of_that_run(cli, saved, tmp_path, edited):
    scans = list(desk_scans(0, 4, Camera(320, 240)))
    for name in ("own", "other"):
        with Pipeline(memory=tmp_path / name) as pipeline:
            for simulated in scans:
                scene = pipeline.process(simulated.cloud).scene
        index = next(row for row, found in enumerate(scene.objects) if found.category)
        said = {"label": name, "confirmed": True, "extra": {"category_name": name}}
        saved(f"{name}.jsonl", edited(scene, index, **said))
    assert cli("learn", "other.jsonl", "--bank", "b.db", "--memory", "other")[0] == 0
    status, _, errors = cli("learn", "own.jsonl", "--bank", "b.db", "--memory", "other")
    assert (status, "not the memory of the run" in errors) == (1, True)
    with edit_memory(tmp_path / "other") as catalogue:
        assert list(catalogue.names.values()) == ["other"]


def test_a_label_stays_text_in_a_spreadsheet(cli, saved, dinner, edited, tmp_path):
    scenes = (edited(dinner(seed), 0, label="=cmd|a") for seed in range(5))
    cli("evaluate", saved("a.jsonl", *scenes), "--experiments", "confusion", "--splits", "desk")
    text = (tmp_path / "evaluation" / "confusion_desk.csv").read_text()
    assert text.count("'=cmd|a") == text.count("=cmd|a") == 2
