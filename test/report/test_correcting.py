"""Corrections, from a real browser to the bank and the memory."""

import shutil
from dataclasses import replace

import pytest

from spatial_context.context import Bank
from spatial_context.discovery import edit_memory, read_memory
from spatial_context.formats.scene_files import read_scenes
from spatial_context.formats.scene_files.fields import fields_of_scene
from spatial_context.pipeline import Pipeline
from spatial_context.report.page import Report
from spatial_context.simulation import Camera, desk_scans
from test.report.browsing import save_and_learn, settled, type_into


@pytest.fixture
def bank(tmp_path):
    with Bank(tmp_path / "Anna's banks" / "lab $1.db", create=True) as opened:
        yield opened


@pytest.fixture
def learn(tmp_path, monkeypatch):
    return lambda page: save_and_learn(page, monkeypatch, tmp_path / "Downloads")


def labels_in(bank):
    return sorted(found.label for scene in bank.scenes() for found in scene.objects if found.label)


def test_each_kind_of_correction_is_taught_shown_later_and_withdrawn(
    pictured, desk, lines_of, open_page, bank, learn
):
    mug, book, wall, fragment, stapler = (f"#object-{found.id}" for found in desk[1].objects[:5])
    page = open_page(pictured.write(lines_of(desk[1], 300), bank=bank), "#250")
    assert page.is_disabled("#save")
    page.click(f"{mug} >> text=Bottle 15%")
    page.click(f"{book} .deny")
    page.click(f"{wall} .no-object")
    type_into(page, f"{fragment} input", "Unknown")
    type_into(page, f"{stapler} input", " Stapler ")
    assert page.get_attribute(f"{fragment} .no-object", "aria-pressed") == "true"
    page.reload()
    settled(page)
    assert page.inner_text("#save") == "Save 5 corrections"
    learn(page)
    assert labels_in(bank) == ["Bottle", "Stapler", "not Book", "unknown", "unknown"]

    pictured.write(lines_of(desk[1], 300), bank=bank)
    page.reload()
    settled(page)
    assert page.locator(".object.taught").count() == 5
    assert page.input_value(f"{stapler} input") == "Stapler"
    assert page.is_disabled("#save")
    page.click(f"{stapler} .confirm")
    learn(page)
    assert labels_in(bank) == ["Bottle", "not Book", "unknown", "unknown"]


def test_naming_a_category_teaches_only_its_ticked_pictures(
    pictured, desk, lines_of, open_page, bank, learn
):
    book = desk[1].objects[1]
    pictured_ids = [found.id for found in desk[1].objects[:3]]
    alike = tuple(
        replace(book, id=id_, box=replace(book.box, center=(id_, 1, 0)))
        for id_ in [*pictured_ids, 90, 91]
    )
    page = open_page(pictured.write(lines_of(replace(desk[1], objects=alike), 50), bank=bank))
    page.click("#object-90 .category")
    settled(page)
    assert sorted(map(int, page.locator(".card .thumb").all_inner_texts())) == sorted(pictured_ids)
    page.keyboard.type("Diary\n")
    page.get_by_label(f"Teach object {pictured_ids[0]}", exact=True).uncheck()
    page.click('text="Scans"')
    assert page.input_value("#object-90 input") == "Book"
    learn(page)
    (scene,) = bank.scenes()
    taught = [found.box.center[0] for found in scene.objects if found.label == "Diary"]
    assert sorted(taught) == sorted(pictured_ids[1:])


def test_a_remembered_name_is_cleared(tmp_path, open_page, bank, learn):
    memory = tmp_path / "my memory.db"
    with Pipeline(memory=memory) as pipeline:
        scenes = [pipeline.process(it.cloud).scene for it in desk_scans(0, 3, Camera(320, 240))]
    cleared, named = [*{found.category for found in scenes[-1].objects} - {None}][:2]
    with edit_memory(memory) as catalogue:
        catalogue.name(cleared, "Cable")
    line = {**fields_of_scene(scenes[-1]), "scene": "last", "ms": {"objects": 1, "total": 2}}
    path = Report(tmp_path).write(
        [line], read_memory(memory).categories(), bank=bank, memory=memory
    )
    page = open_page(path, "#categories")
    assert page.input_value(f"#category-{cleared} input") == "Cable"
    type_into(page, f"#category-{cleared} input", "")
    type_into(page, f"#category-{named} input", "Mug")
    learn(page)
    assert read_memory(memory).names == {named: "Mug"}
    assert not labels_in(bank)  # No scan pictures either.


def test_edits_outlast_a_second_tab_a_resumed_run_and_another_run(
    pictured, desk, lines_of, open_page, bank, learn
):
    mug, book = (f"#object-{found.id}" for found in desk[1].objects[:2])
    path = pictured.write(lines_of(desk[1], 2), bank=bank)
    first, second = open_page(path), open_page(path)
    first.click(f"{mug} .confirm")
    second.click(f"{book} .confirm")
    for page in (first, second):
        page.wait_for_selector("text=Save 2 corrections")

    page = open_page(pictured.write(lines_of(desk[1], 200), bank=bank))
    assert page.locator(".confirm[aria-pressed=true]").count() == 2
    assert page.is_hidden("#orphans")

    moved = [replace(it, box=replace(it.box, center=(9, 9, 9))) for it in desk[1].objects]
    page = open_page(pictured.write(lines_of(replace(desk[1], objects=moved), 2), bank=bank))
    assert page.locator(".confirm[aria-pressed=true]").count() == 0
    assert page.inner_text("#orphans").startswith("2 corrections were made")
    learn(page)
    assert labels_in(bank) == ["Book", "Mug"]


def test_a_browser_that_stores_nothing_is_noticed(pictured, desk, lines_of, open_page, bank, learn):
    full = "Storage.prototype.setItem = () => { throw new Error('full'); }"
    page = open_page(pictured.write(lines_of(desk[1], 1), bank=bank), script=full)
    page.click("#confirm-all")
    assert "Save them before you close" in page.inner_text("#unstored")
    learn(page)
    assert labels_in(bank) == ["Book", "Mug"]


def test_escape_drops_what_was_typed_and_space_only_plays(pictured, desk, lines_of, open_page):
    mug = f"#object-{desk[1].objects[0].id}"
    page = open_page(pictured.write(lines_of(desk[1], 300)))
    page.click(f"{mug} input")
    page.keyboard.type("gle")
    page.keyboard.press("Escape")
    assert page.input_value(f"{mug} input") == "Mug"
    assert page.is_disabled("#save")
    page.click(f"{mug} .confirm")
    page.keyboard.press("Space")
    assert page.get_attribute("#play", "aria-pressed") == "true"
    assert page.inner_text("#save") == "Save 1 correction"


@pytest.mark.filterwarnings("ignore")
def test_firefox_opens_edits_and_saves(tmp_path, pictured, desk, lines_of):
    driver = pytest.importorskip("marionette_driver", reason="marionette_driver is not installed")
    if not (executable := shutil.which("firefox-esr")):
        pytest.skip("no firefox-esr on PATH")
    prefs = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    firefox = driver.marionette.Marionette(
        bin=executable, headless=True, port=0, prefs=prefs, gecko_log=str(tmp_path / "log")
    )

    def find(selector):
        return firefox.find_element("css selector", selector)

    try:
        firefox.start_session()
        firefox.timeout.implicit = 30
        firefox.navigate(pictured.write(lines_of(desk[1], 2)).as_uri())
        find(f"#object-{desk[1].objects[2].id} input").send_keys("杯子" + driver.keys.Keys.ENTER)
        firefox.refresh()
        assert find("body[aria-busy=false] #save").text == "Save 1 correction"
        assert "杯子" in find(".labels").text
        find("#save").click()
        saved = tmp_path / find("#saved-file").text
        driver.Wait(firefox, 30).until(lambda _: saved.exists() and saved.stat().st_size)
    finally:
        firefox.cleanup()
    (scene,) = read_scenes(saved)
    assert [found.label for found in scene.objects if found.confirmed] == ["杯子"]
