import shutil
from dataclasses import replace

import numpy as np
import pytest

from spatial_context.discovery.categories.category import Category
from spatial_context.formats.scene_files.fields import fields_of_scene
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.scene import UNKNOWN
from spatial_context.report.page import Report
from spatial_context.simulation import Camera, desk_scans

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="session")
def desk():
    """A simulated scan with its true boxes, labelled as a run would: cloud, scene, point ids."""
    scan = next(iter(desk_scans(3, 1, sensor=Camera(160, 120))))
    seen = [found for found in scan.scene.objects if np.count_nonzero(scan.truth == found.id) > 9]
    objects = tuple(
        replace(
            found,
            label=("Mug", "Book", UNKNOWN)[min(index, 2)],
            score=0.8,
            runners_up=(("Bottle", 0.15),),
            confirmed=False,
            category=(1, 2, 2, None)[min(index, 3)],
        )
        for index, found in enumerate(seen)
    )
    return scan.cloud, replace(scan.scene, objects=objects, name="scan-0"), scan.truth


@pytest.fixture(scope="session")
def loose_desk(desk):
    """The same points, unorganised and without colour."""
    cloud, scene, point_ids = desk
    return Cloud(cloud.points.reshape(-1, 3)), scene, point_ids.ravel()


@pytest.fixture(scope="session")
def lines_of():
    """The lines of a run that saw one scene so many times."""

    def lines(scene, count):
        fields = fields_of_scene(scene, 4)
        for index in range(count):
            ms = {"objects": 2 + index % 3, "total": 5 + index % 3}
            yield {**fields, "scene": f"scan-{index}", "source": f"{index}.pcd", "ms": ms}

    return lines


@pytest.fixture
def pictured(tmp_path, desk):
    """A report in which the first scan has the desk's picture."""
    report = Report(tmp_path / "out")
    report.add(0, *desk)
    return report


@pytest.fixture(scope="session")
def ball():
    points = np.random.default_rng(0).normal(size=(400, 3))
    points = (0.05 * points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)
    return Category(1, None, 2, 9, (0.1, 0.1, 0.1), points, np.empty((0, 3), np.uint8))


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    executable = next(filter(None, map(shutil.which, BROWSERS)), None)
    if executable is None:
        pytest.skip("no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=executable, args=["--disable-gpu"])


@pytest.fixture
def open_page(browser):
    """Opens a file offline. The test fails if the page has an error or asks for anything else."""
    context = browser.new_context(viewport={"width": 1100, "height": 700}, offline=True)
    context.set_default_timeout(30_000)
    faults = []

    def opened(path, fragment="", script=""):
        def check(request):
            if not request.url.startswith((path.as_uri(), "data:", "blob:")):
                faults.append(request.url)

        page = context.new_page()
        page.add_init_script(script)
        page.on("pageerror", faults.append)
        page.on("request", check)
        page.goto(path.as_uri() + fragment)
        page.wait_for_selector("body[aria-busy=false]")
        return page

    yield opened
    context.close()
    assert not faults
