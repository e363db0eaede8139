"""The Map tab, from a real browser to the map and the bank."""

import numpy as np
import pytest

from spatial_context.cli.main import main
from spatial_context.context import Bank
from spatial_context.mapping import Change, ObjectMap
from spatial_context.pipeline import Pipeline, detect
from spatial_context.report.page import Report
from spatial_context.simulation import Camera, drive_scans
from test.report.browsing import save_and_learn, settled, type_into, view


@pytest.fixture
def map_file(tmp_path):
    with Pipeline() as pipeline, ObjectMap(tmp_path / "lab 1.map", create=True) as object_map:
        for scan in drive_scans(0, 12, Camera(320, 240)):
            found = detect(scan.cloud, pipeline.settings)
            scene = pipeline.interpret(found).scene
            object_map.observe(found.parts, found.grouping.object_of_part, scene)
    return tmp_path / "lab 1.map"


def test_things_are_searched_named_and_forgotten(tmp_path, map_file, open_page, monkeypatch):
    def report():
        with Bank(tmp_path / "bank.db", create=True) as bank:
            return Report(tmp_path / "out").write([], bank=bank, map_file=map_file)

    with ObjectMap(map_file) as object_map:
        named, forgotten, *others = (record.id for record in object_map.records())
    moved = Change("moved", others[0], "unknown", (3, 4, 0), (0, 0, 0), 0, 2)
    monkeypatch.setattr(ObjectMap, "changes", lambda _: [moved])
    page = open_page(report(), "#map")
    page.click("#changes >> text=moved 5.0 m")
    settled(page)
    assert page.inner_text("#map [aria-current=true] b") == str(moved.id)
    assert page.inner_text("#map .label.marked").endswith("moved")
    assert page.locator("#map .object img").count() == len(others) + 2
    oblique = view(page)
    page.click("#map [value=above]")
    assert np.mean(view(page) != oblique) > 0.05

    type_into(page, f"#thing-{named} input", "Anna's <b>杯子")
    page.click(f"#thing-{forgotten} .no-object")
    page.fill("#search", "anna")
    settled(page)
    assert page.locator("#map .object b").all_inner_texts() == [str(named)]
    assert page.inner_text("#map .label.marked") == f"{named} Anna's <b>杯子"
    save_and_learn(page, monkeypatch, tmp_path / "Downloads")

    with ObjectMap(map_file) as object_map, Bank(tmp_path / "bank.db") as bank:
        assert [record.id for record in object_map.records()] == [named, *others]
        assert bank.classes() == {object_map.record(named).label: 1} == {"Anna's <b>杯子": 1}
    page = open_page(report(), "#map")
    assert page.locator("#map .taught b").all_inner_texts() == [str(named)]
    assert page.is_disabled("#save")
    assert page.is_hidden("#orphans")


@pytest.mark.parametrize("given", [[], ["--map", "other.map"]])
def test_corrections_reach_no_other_map(tmp_path, monkeypatch, capsys, given):
    monkeypatch.chdir(tmp_path)
    ObjectMap(tmp_path / "other.map", create=True).close()
    thing = '{"id": 1, "center": [0, 0, 0], "size": [1, 1, 1], "label": "Sofa", "confirmed": true}'
    (tmp_path / "saved.jsonl").write_text(f'{{"corrects_map": "12ab", "objects": [{thing}]}}')
    assert main(["learn", "saved.jsonl", "--bank", "bank.db", *given]) != 0
    assert "were left out" in capsys.readouterr().err
    with Bank(tmp_path / "bank.db") as bank:
        assert not bank.classes()
