import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from spatial_context.cli.main import main
from spatial_context.context import Bank
from spatial_context.formats.scene_files import read_scenes
from spatial_context.report.page import Report

EYE = "document.getElementById('cloud').layout.scene.camera.eye"
TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
MARKUP = '<b id="made">Tasse</b></script> & "café"'


def settled(page):
    page.wait_for_selector("body[aria-busy=false]")


def stage(page):
    return np.asarray(Image.open(io.BytesIO(page.locator("#cloud").screenshot()))).astype(int)


def test_a_long_run_is_stepped_through_turned_and_timed(tmp_path, desk, lines_of, open_page):
    cloud, scene, point_ids = desk
    report = Report(tmp_path)
    report.add(9990, cloud, replace(scene, name="scan-9990"), point_ids)
    few = replace(scene, objects=scene.objects[:3], supports=())
    page = open_page(report.write(lines_of(few, 10_000)))
    assert page.inner_text("#totals") == "10,000 scans · 30,000 boxes · 2 categories"
    assert page.locator(".object").count() == 3

    for key, source in [("ArrowRight", "1.pcd"), ("End", "9999.pcd")]:
        page.keyboard.press(key)
        settled(page)
        assert page.inner_text("#source") == source
    boxes_only = stage(page)
    page.click("#no-cloud button")
    settled(page)
    assert page.inner_text("#source") == "9990.pcd"
    assert page.is_visible("#picture")
    assert np.mean(stage(page) != boxes_only) > 0.1

    before = page.evaluate(EYE)
    page.mouse.move(60, 400)
    page.mouse.down()
    for x in (100, 150, 200):  # Plotly moves its camera as frames are drawn, not at once.
        page.mouse.move(x, 400)
        page.evaluate(TWO_FRAMES)
    page.mouse.up()
    page.keyboard.press("ArrowLeft")
    settled(page)
    assert page.evaluate(EYE) != pytest.approx(before, abs=0.01)

    page.click('text="Timings"')
    page.wait_for_selector("#time-by-scan .scatterlayer path", state="attached")
    assert page.locator("#figures dd").all_inner_texts() == ["3.0 ms", "6.0 ms", "7.0 ms", "7.0 ms"]


def test_corrections_outlast_a_reload_and_are_learned(tmp_path, desk, lines_of, open_page):
    objects = list(desk[1].objects)
    objects[2] = replace(objects[2], box=objects[1].box, truncated=objects[1].truncated)
    scene = replace(desk[1], objects=tuple(objects))
    mug, book, _, other = (found.id for found in objects[:4])
    page = open_page(Report(tmp_path).write(lines_of(scene, 300)), "#250")
    assert page.is_disabled("#save")
    page.click(f"#object-{book} .confirm")
    page.click(f"#object-{book} .confirm")
    page.click(f"#object-{mug} >> text=Bottle 15%")
    page.click(f"#object-{other} input")
    page.keyboard.type(" Stapler \n")
    page.click(f"#object-{book} .category")
    page.keyboard.type("Diary\n")
    page.reload()
    settled(page)
    assert page.input_value(f"#object-{book} input") == "Diary"
    with page.expect_download() as download:
        page.click("text=Save 3 corrections")
    saved = tmp_path / download.value.suggested_filename
    download.value.save_as(saved)

    scenes = {each.name: each for each in read_scenes(saved)}
    corrected = scenes.pop("scan-250")
    first = next(iter(scenes.values()))
    assert [found.box.yaw for found in corrected.objects] == [
        round(found.box.yaw, 4) for found in scene.objects
    ]
    assert {"category_name": "Diary"} in [found.extra for found in first.objects]
    assert main(["learn", str(saved), "--bank", str(tmp_path / "bank.db")]) == 0
    with Bank(tmp_path / "bank.db") as bank:
        assert bank.classes() == {"Bottle": 1, "Diary": 2, "Stapler": 1}


def test_names_stay_text(tmp_path, desk, lines_of, ball, open_page):
    _, scene, _ = desk
    found = replace(scene.objects[0], label=MARKUP, runners_up=((MARKUP, 0.1),))
    lines = [{**line, "source": MARKUP} for line in lines_of(replace(scene, objects=(found,)), 1)]
    page = open_page(Report(tmp_path / "<i>run").write(lines, [replace(ball, name=MARKUP)]))
    assert page.inner_text("#title") == "<i>run"
    assert page.input_value(".object input") == page.inner_text("#source") == MARKUP
    assert page.text_content(".annotation-text").startswith('<b id="made">Tasse</b>')
    page.click('text="Categories"')
    assert page.input_value(".card input") == MARKUP
    assert page.locator(".card img").count() == 1
    assert page.locator("#made").count() == 0


def test_a_run_without_scans_says_so(tmp_path, open_page):
    page = open_page(Report(tmp_path).write([]))
    assert page.inner_text("#scans") == "This run has no scans."
    page.click('text="Categories"')
    assert page.inner_text("#categories").startswith("No categories yet.")
