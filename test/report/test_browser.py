from dataclasses import replace
from itertools import combinations

import numpy as np

from spatial_context.geometry.box import Box
from spatial_context.report.page import Report
from test.report.browsing import settled, view

MARKUP = '<b id="made">Tasse</b></script> & "café"'
RECTANGLES = "all => all.map(it => it.getBoundingClientRect().toJSON())"


def test_a_long_run_is_stepped_through_and_turned(tmp_path, desk, lines_of, open_page):
    cloud, scene, point_ids = desk
    report = Report(tmp_path)
    report.add(9990, cloud, replace(scene, name="scan-9990"), point_ids)
    few = replace(scene, objects=scene.objects[:3], supports=())
    page = open_page(report.write(lines_of(few, 10_000)))
    assert page.inner_text("#totals") == "10,000 scans · 30,000 boxes · 2 categories"
    assert page.locator(".object .thumb img").count() == 3

    for key, source in [("ArrowRight", "1.pcd"), ("End", "9999.pcd")]:
        page.keyboard.press(key)
        settled(page)
        assert page.inner_text(".source") == source
    views = [view(page)]
    page.click("#no-cloud button")
    views.append(view(page))
    assert page.inner_text(".source") == "9990.pcd"
    page.keyboard.press("p")
    views.append(view(page))
    page.drag_and_drop(".view canvas", ".toolbar", source_position={"x": 20, "y": 300})
    views.append(view(page))
    assert all(np.mean(first != second) > 0.05 for first, second in combinations(views, 2))

    page.evaluate("location.hash = 77")
    page.wait_for_selector("bdi:text-is('77.pcd')")


def test_the_slowest_scan_is_on_the_chart_and_a_link(tmp_path, desk, lines_of, open_page):
    lines = list(lines_of(desk[1], 300))
    lines[123]["ms"]["total"] = 900
    page = open_page(Report(tmp_path).write(lines), "#timings")
    assert page.locator("#figures dd").all_inner_texts() == ["3.0 ms", "6.0 ms", "7.0 ms", "900 ms"]
    assert (
        10 ** page.evaluate("document.getElementById('time-by-scan').layout.yaxis.range[1]") > 900
    )
    page.click("#figures a")
    page.wait_for_selector("bdi:text-is('123.pcd')")


def test_sixty_labels_hide_neither_each_other_nor_their_rows(tmp_path, desk, lines_of, open_page):
    random = np.random.default_rng(0)
    boxes = [Box((*random.uniform(-3, 3, 2), 0.4), random.uniform(0.1, 1, 3)) for _ in range(60)]
    chair = replace(desk[1].objects[0], label="Whiteboard")
    objects = tuple(replace(chair, id=id_, box=box) for id_, box in enumerate(boxes, 1))
    page = open_page(Report(tmp_path).write(lines_of(replace(desk[1], objects=objects), 1)))
    labels = page.locator(".label")
    assert sorted(int(text.split()[0]) for text in labels.all_inner_texts()) == [*range(1, 61)]
    for first, second in combinations(labels.evaluate_all(RECTANGLES), 2):
        across = min(first["right"], second["right"]) - max(first["left"], second["left"])
        down = min(first["bottom"], second["bottom"]) - max(first["top"], second["top"])
        assert min(across, down) <= 0
    assert page.locator(".thumb canvas").count() == 60  # Without a crop, a plan.

    page.locator(".label", has_text="59").click()
    assert page.evaluate("document.activeElement.closest('[aria-current=true]').id") == "object-59"


def test_a_chosen_row_is_marked_in_the_picture(pictured, desk, lines_of, open_page):
    page, mug = open_page(pictured.write(lines_of(desk[1], 1))), desk[1].objects[0]
    assert page.inner_text(".stage [aria-pressed=true]") == "Picture"
    before = view(page)
    page.click(f"#object-{mug.id} .thumb")
    page.mouse.move(0, 0)
    assert np.sum(view(page).min(axis=2) == 255) > np.sum(before.min(axis=2) == 255) + 200
    assert page.inner_text(".label.marked") == f"{mug.id} Mug"


def test_names_stay_text(tmp_path, desk, lines_of, ball, open_page):
    _, scene, _ = desk
    found = replace(scene.objects[0], label=MARKUP, runners_up=((MARKUP, 0.1),))
    lines = [{**line, "source": MARKUP} for line in lines_of(replace(scene, objects=(found,)), 1)]
    page = open_page(Report(tmp_path / "<i>run").write(lines, [replace(ball, name=MARKUP)]))
    assert page.inner_text("#title") == "<i>run"
    assert page.input_value(".object input") == page.inner_text(".source") == MARKUP
    assert page.text_content(".label") == f"{found.id} {MARKUP}"
    page.click('text="Categories"')
    assert page.input_value(".card input") == MARKUP
    assert page.locator(".card img").count() == 1
    assert page.locator("#made").count() == 0


def test_a_run_without_scans_says_so(tmp_path, open_page):
    page = open_page(Report(tmp_path).write([]))
    assert page.inner_text("#scans") == "This run has no scans."
    assert page.is_hidden("#map-tab")
    page.click('text="Categories"')
    assert page.inner_text("#categories").startswith("No categories yet.")
