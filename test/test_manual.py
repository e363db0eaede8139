"""The manual's Python runs, and all that the released manual names can still be imported."""

import re
import shutil
from pathlib import Path
from pkgutil import resolve_name

import pytest
from pypcd4 import PointCloud

from spatial_context.cli.main import main
from spatial_context.pipeline import Pipeline
from spatial_context.simulation import Camera, desk_scans

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = {
    f"{page.relative_to(ROOT)}-{number}": code
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    for number, code in enumerate(
        re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text("utf-8"))
    )
}
RELEASED = {
    "context": "Bank Bank.teach Labeller Labeller.label",
    "context.queries": "Questions Questions.describe Questions.search Questions.anomalies",
    "discovery": "DiscoveryParameters group_parts edit_memory read_memory",
    "errors": "InputError",
    "evaluation.datasets": "simulated",
    "evaluation.objects": "Tally Tally.precision Tally.recall tally",
    "formats.clouds": "read_cloud",
    "formats.scans": "find_recordings",
    "formats.scene_files": "read_scenes write_scenes",
    "formats.sweeps": "SweepAssembler SweepAssembler.add SweepAssembler.flush",
    "formats.transforms": "TransformBuffer TransformError",
    "geometry.box": "Box",
    "geometry.cloud": "Cloud",
    "geometry.scene": "Scene SceneObject",
    "pipeline": "Pipeline Pipeline.process Pipeline.reset Scan",
    "report.gallery": "draw_gallery",
    "report.page": "Report",
    "report.picture": "draw_scan",
    "runs.options": "RunOptions",
    "runs.run": "Run Run.steps",
    "segmentation": "SegmentationParameters segment",
    "settings": "read_settings",
    "simulation": "Camera desk_scans office_scans bare_room_scans drive_scans fused_room",
}


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    """The files that the examples take a reader to have."""
    folder = tmp_path_factory.mktemp("manual")
    (folder / "archive").mkdir()
    scans = list(desk_scans(0, 4))
    with Pipeline(memory=folder / "lab.sqlite") as pipeline:
        for scan in scans:
            pipeline.process(scan.cloud)
    (folder / "DATA/pcd").mkdir(parents=True)
    for name in ("archive/0.pcd", "archive/1.pcd", "DATA/pcd/test50.pcd"):
        PointCloud.from_xyz_points(scans[0].cloud.points.reshape(-1, 3)).save(folder / name)
    assert main(["demo", "--out", str(folder / "out/demo")]) == 0
    return folder


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(name, readers_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(readers_folder, tmp_path / "here"))
    exec(compile(EXAMPLES[name], name, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("module", RELEASED)
def test_released_names_are_where_the_manual_showed_them(module):
    for name in RELEASED[module].split():
        assert resolve_name(f"spatial_context.{module}:{name}")


def test_a_scan_has_the_released_fields():
    with Pipeline() as pipeline:
        scan = pipeline.process(next(desk_scans(0, 1, Camera(320, 240))).cloud)
    for owner, names in (
        (scan, "scene point_ids parts"),
        (scan.scene, "objects supports sensor_pose"),
        (scan.scene.objects[0], "box id support truncated category label score runners_up"),
        (scan.scene.supports[0], "height outline front"),
    ):
        assert set(names.split()) <= set(dir(owner))
