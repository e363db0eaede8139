import json

import numpy as np
import pytest
from PIL import Image

from spatial_context.cli.main import main
from spatial_context.context.layout.surfaces import MOST_BOXES
from spatial_context.formats.scene_files import write_scenes
from spatial_context.report.colors import HEAT


@pytest.fixture
def scenes(tmp_path, desk):
    path = tmp_path / "scenes.jsonl"
    write_scenes(path, [desk("tidy"), desk("no mouse", Mouse=None, Monitor=(0.6, -0.4))])
    return str(path)


def test_describe_prints_sentences_under_each_scenes_name(scenes, capsys):
    assert main(["describe", scenes, "--object", "mouse"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "tidy"
    assert lines[2].strip().startswith("The mouse is right of the keyboard, and near it (degree 1")
    assert lines[-2:] == ["no mouse", "  Nothing in this scene is labelled Mouse."]


@pytest.mark.parametrize(
    ("command", "field"),
    [(["describe"], "relations"), (["search", "Mouse"], "places"), (["anomalies"], "misplaced")],
)
def test_json_has_a_line_for_each_scene(scenes, capsys, command, field):
    assert main([*command, scenes, "--json"]) == 0
    answers = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [answer["scene"] for answer in answers] == ["tidy", "no mouse"]
    assert answers[1][field][0]["text"].lower()[:20] in answers[1]["text"].lower()


def test_search_draws_and_prints_its_heat_map(scenes, tmp_path, capsys):
    picture = tmp_path / "map.png"
    assert main(["search", "mouse", scenes, "--picture", str(picture)]) == 1
    assert "choose one of the 2 with --scene" in capsys.readouterr().err
    assert (
        main(["search", "mouse", scenes, "--scene", "1", "--maps", "--picture", str(picture)]) == 0
    )
    (heat,) = json.loads(capsys.readouterr().out)["maps"]
    assert np.sum(heat["probability"]) == pytest.approx(1)
    assert (np.asarray(Image.open(picture)) == HEAT[-1]).all(axis=2).sum() > 1000


def test_a_bad_file_is_named_and_the_rest_is_answered(scenes, tmp_path, capsys):
    assert main(["anomalies", str(tmp_path / "absent.jsonl"), scenes, "--scene", "no mouse"]) == 1
    printed = capsys.readouterr()
    assert "absent.jsonl" in printed.err
    assert printed.out.startswith("The monitor is out of place")


def test_a_scene_past_the_limit_is_named_and_the_rest_is_answered(scenes, tmp_path, capsys):
    box = {"center": [0, 0, 0], "size": [0.1, 0.1, 0.1]}
    heap = tmp_path / "heap.jsonl"
    heap.write_text(json.dumps({"scene": "heap", "objects": [box] * (MOST_BOXES + 1)}))
    assert main(["anomalies", str(heap), scenes]) == 1
    printed = capsys.readouterr()
    assert "'heap'" in printed.err and "The monitor is out of place" in printed.out


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["mose"], "nearest are Mouse"), (["--scene", "7", "Mug"], "no scene '7'")],
)
def test_a_bad_question_gets_one_line(scenes, capsys, options, cause):
    assert main(["search", *options, scenes]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
