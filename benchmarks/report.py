"""What pictures and the page cost: to make, and to open and step through in Chromium."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.tables import argument_parser, print_table
from benchmarks.timing import CLOCK_NAME, median_ms, timed
from benchmarks.workloads import mosd
from spatial_context.formats.scene_files.fields import fields_of_scene
from spatial_context.geometry.cloud import Cloud
from spatial_context.pipeline import Pipeline
from spatial_context.report.page import Report, is_pictured

RUN_LENGTHS = (10, 10_000)
FRAMES = 10

# Milliseconds from a jump of the slider until the page has drawn that scan.
JUMP = """async (index) => {
  const [slider, start] = [document.getElementById("slider"), performance.now()];
  slider.value = index;
  slider.dispatchEvent(new Event("input"));
  while (document.body.ariaBusy === "true") await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


def picture_rows(folder, cloud, scan):
    loose = Cloud(cloud.points.reshape(-1, 3), cloud.colors.reshape(-1, 3))
    uncropped = replace(scan.scene, objects=[replace(it, crop=None) for it in scan.scene.objects])
    for name, *shown in [
        ("640 × 480, colour", cloud, scan.scene, scan.point_ids),
        ("640 × 480, depth only", replace(cloud, colors=None), uncropped, scan.point_ids),
        ("The same points, unorganised", loose, uncropped, scan.point_ids.ravel()),
    ]:
        ms = median_ms(lambda shown=shown: Report(folder).add(0, *shown))
        yield name, ms, ms * sum(map(is_pictured, range(10_000))) / 10_000


def page_rows(folder, scans, browser):
    fields = [fields_of_scene(scan.scene, 4) for _, scan in scans]
    for length in RUN_LENGTHS:
        report = Report(folder / str(length))
        for index in filter(is_pictured, range(length)):
            cloud, scan = scans[index % FRAMES]
            report.add(index, cloud, replace(scan.scene, name=str(index)), scan.point_ids)
        lines = (
            {**fields[index % FRAMES], "scene": str(index), "ms": {"objects": 3, "total": 5}}
            for index in range(length)
        )
        path, ms = timed(lambda report=report, lines=lines: report.write(lines))
        page = browser.new_page()
        page.goto(path.as_uri(), timeout=120_000)
        page.wait_for_selector("body[aria-busy=false]", timeout=120_000)
        opened = page.evaluate("performance.now()")
        jump = median(page.evaluate(JUMP, length * tenth // 10 - 1) for tenth in range(2, 11))
        page.close()
        yield f"{length:,}", ms / 1000, path.stat().st_size / 1e6, opened / 1000, jump


def main():
    data = argument_parser(__doc__).parse_args().data
    with Pipeline() as pipeline:
        frames = zip(range(FRAMES), mosd(data, "test"), strict=False)
        scans = [(frame.cloud, pipeline.process(frame.cloud)) for _, frame in frames]
    with tempfile.TemporaryDirectory() as temporary:
        print_table(
            f"A scan's picture and preview ({CLOCK_NAME})",
            ["Cloud", "ms", "ms a scan, over a run of 10,000"],
            picture_rows(Path(temporary), *scans[0]),
        )
        if not (chromium := shutil.which("chromium")):
            print("\nThe page was not timed: there is no chromium on PATH.")
            return
        from playwright.sync_api import sync_playwright

        with sync_playwright() as driver:
            browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
            print_table(
                f"The page (written: {CLOCK_NAME}; browser: wall time, no graphics card)",
                ["Scans", "Written, s", "MB", "Opened, s", "Jump to a scan, ms"],
                page_rows(Path(temporary), scans, browser),
            )


if __name__ == "__main__":
    main()
