"""`run --map`, the `map` command, and the file behind them."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from shapely.geometry import Point, Polygon

from spatial_context.cli.main import main
from spatial_context.cli.running.demo import lounge_visit
from spatial_context.context import Bank
from spatial_context.formats.scene_files import scene_from_json
from spatial_context.mapping import ObjectMap
from spatial_context.runs.options import RunOptions
from spatial_context.runs.run import Run


@pytest.fixture
def ask(map_file, capsys):
    def ask(*words, status=0):
        assert main(["map", *map(str, words), "--map", str(map_file)]) == status
        out, error = capsys.readouterr()
        if status:
            return error
        return [*map(json.loads, out.splitlines())] if "--json" in words else out

    return ask


@pytest.fixture
def named(map_file, record_of):
    """Ids by true label. They are named by hand, so that no test rests on the labeller."""
    with ObjectMap(map_file) as object_map:
        ids = {it: record_of(object_map, it).id for it in ("Chair", "Table", "Carton")}
        ids["Mug"] = next(it.id for it in object_map.records() if it.on == ids["Table"])
        for label, id_ in ids.items():
            object_map.name(id_, label.replace("Carton", "Box"))
    return ids


def test_the_list_is_a_scene_file_and_a_spreadsheet(ask, named):
    (line,) = ask("list", "--json")
    fields = {"id", "label", "score", "center", "size", "yaw", "first_seen", "last_seen"}
    assert all(fields <= it.keys() for it in line["objects"])
    assert named["Table"] in [it.object for it in scene_from_json(json.dumps(line)).supports]
    ask("name", named["Chair"], "=1+1")
    rows = {int(it["id"]): it for it in csv.DictReader(ask("list", "--csv").splitlines())}
    assert len(rows) == len(line["objects"]) and rows[named["Chair"]]["label"] == "'=1+1"


def test_find_by_class_synonym_and_id_with_a_free_place_to_stand(ask, named, lounge):
    for words in ("mug", "Cups", f"#{named['Mug']}"):
        found = ask("find", words, "--on", "table", "--json")[0]
        assert (found["id"], found["guess"]) == (named["Mug"], False)
    found = ask("find", "chair", "--near", "box", "--on", "floor", "--json")[0]
    x, y, heading = found["approach"].values()
    toward = complex(*found["center"][:2]) - complex(x, y)
    assert abs(toward) < 1.5 and abs(np.angle(toward / np.exp(1j * heading))) < 0.01
    boxes = [it.box for scan in lounge[0] for it in scan.scene.objects]
    assert min(Point(x, y).distance(Polygon(it.footprint())) for it in boxes) > 0.3
    assert all(it["guess"] for it in ask("find", "chair", "--on", "table", "--json"))


def test_what_is_gone_or_was_never_seen_is_guessed(ask, named, map_file, visit, visits):
    visit(map_file, visits[1]).close()
    changes = {it["change"]: it for it in ask("changes", "--json")}
    assert (changes["gone"]["label"], changes["moved"]["id"]) == ("Box", named["Chair"])
    assert "was" in changes["moved"] and "was" not in changes["gone"]
    assert ask("changes", "--since", "2000-01-01", "--json") == []
    assert len(ask("changes", "--since", "0", "--json")) == 2
    for words in (named["Carton"], "telephone"):
        found = ask("find", words, "--json")
        assert found and all(it["guess"] and it["text"].count(" at (") == 1 for it in found)


def test_a_correction_teaches_and_a_forgotten_thing_stays_away(ask, named, map_file, visit, visits):
    ask("correct", named["Carton"], "Parcel", "--bank", map_file.with_name("bank"))
    with Bank(map_file.with_name("bank")) as bank:
        assert bank.labels() == {"Parcel": 1}
    ask("forget", named["Chair"])
    count = len(ask("list", "--json")[0]["objects"])
    object_map = visit(map_file, visits[0])
    assert object_map.record(named["Carton"]).label == "Parcel"
    assert all(
        np.hypot(it.box.center[0] - 1.2, it.box.center[1] - 1.4) > 0.3
        for it in object_map.records()
    )
    assert len(object_map.records()) >= count


def test_bad_input_is_named(ask, map_file, monkeypatch):
    monkeypatch.setattr("spatial_context.map_questions.MapQuestions._siglip", None)
    assert "the nearest are Chair" in ask("find", "chiar", status=1)
    assert "no thing with the id 999" in ask("forget", 999, status=1)
    assert "--since must be" in ask("changes", "--since", "noon", status=1)
    with ObjectMap(map_file):
        assert "another run or node" in ask("name", 1, "Mug", status=1)
        assert ask("list", "--json")
    with sqlite3.connect(map_file) as sql:
        sql.execute("UPDATE records SET fields = '{'")
    assert "not a usable object map" in ask("list", status=1)
    with sqlite3.connect(map_file) as sql:
        sql.execute("PRAGMA user_version = 99")
    assert "newer than this release" in ask("list", status=1)


def test_an_edit_is_on_disk_before_the_map_is_closed(map_file, named, tmp_path):
    with ObjectMap(map_file) as object_map:
        object_map.name(named["Chair"], "Throne")
        for ending in ("", "-wal"):
            shutil.copy(f"{map_file}{ending}", tmp_path / f"killed{ending}")
    assert ObjectMap(tmp_path / "killed").record(named["Chair"]).label == "Throne"


def test_the_fields_of_a_stored_record_keep_their_spelling(map_file):
    with closing(sqlite3.connect(map_file)) as sql:
        fields = json.loads(sql.execute("SELECT fields FROM records").fetchone()[0])
    assert " ".join(sorted(fields)) == (
        "arrived box confirmed first_seen forgotten gone id label last_seen on owner present rest"
        " runners_up score sightings submap vacated"
    )
    assert " ".join(sorted(fields["sightings"])) == (
        "captioner count crop_quality evidence floored foot model names shape_scores standing"
        " weight"
    )


@pytest.mark.parametrize("writable", [True, False])
def test_the_features_of_a_crop_are_kept_even_by_a_reader(map_file, writable):
    with ObjectMap(map_file, writable=writable) as object_map:
        record = object_map.records()[0]
        record.views.crop_features, record.views.crop_model = np.arange(3), "model"
        object_map.keep_crop_features(record)
    with ObjectMap(map_file, writable=False) as object_map:
        views = object_map.record(record.id).views
    assert (views.crop_features.tolist(), views.crop_model) == ([0, 1, 2], "model")


def test_a_run_that_is_resumed_is_one_visit(tmp_path):
    options = RunOptions(map=tmp_path / "map", pictures="none")
    for attempt in range(2):
        with Run([lounge_visit(1000, 0, 8)], tmp_path / "out", options) as run:
            for _ in run.steps():
                if run.scans == 3 and not attempt:
                    run.stop.set()
    object_map = ObjectMap(tmp_path / "map")
    assert run.finished and object_map.visit == 1
    assert len(object_map.submaps) == 1 and len(object_map.records()) >= 4
