import base64
import json
import re
import zlib
from dataclasses import replace

import numpy as np
import pytest

from spatial_context.geometry.rigid import transformed
from spatial_context.report.page import Report, is_pictured


def blocks(path):
    found = re.findall(rb'<script type="text/plain" id="(.+?)">(.*?)</script>', path.read_bytes())
    return {
        key.decode(): json.loads(zlib.decompress(base64.b64decode(text))) for key, text in found
    }


def add(report, index, desk):
    cloud, scene, point_ids = desk
    return report.add(index, cloud, replace(scene, name=f"scan-{index}"), point_ids)


def test_a_long_run_pictures_few_scans():
    assert all(map(is_pictured, range(4)))
    assert sum(map(is_pictured, range(10_000))) < 100


def test_a_resumed_run_has_the_page_of_an_unbroken_one(tmp_path, desk, lines_of):
    whole, broken = tmp_path / "a" / "out", tmp_path / "b" / "out"
    for index in (0, 2):
        add(Report(whole), index, desk)
    add(Report(broken), 0, desk)
    Report(broken).write(lines_of(desk[1], 1))
    add(Report(broken), 2, desk)
    pages = [Report(folder).write(lines_of(desk[1], 3)) for folder in (whole, broken)]
    assert pages[0].read_bytes() == pages[1].read_bytes()
    assert blocks(pages[1])["run"]["clouds"] == [0, 2]


def test_stale_and_damaged_previews_are_left_out(tmp_path, desk, lines_of):
    report = Report(tmp_path)
    report.add(0, desk[0], replace(desk[1], name="of another run"), desk[2])
    for index in (1, 3):
        add(report, index, desk)
    report.paths(1)[1].write_text('{"scene": "scan-1", "clo')
    assert blocks(report.write(lines_of(desk[1], 4)))["run"]["clouds"] == [3]


def test_a_failed_write_keeps_the_old_page(tmp_path, desk, lines_of):
    def interrupted():
        yield from lines_of(desk[1], 150)
        raise KeyboardInterrupt

    report = Report(tmp_path)
    before = report.write(lines_of(desk[1], 1)).read_bytes()
    with pytest.raises(KeyboardInterrupt):
        report.write(interrupted())
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_the_page_holds_a_bounded_number_of_clouds(tmp_path, desk, lines_of):
    report = Report(tmp_path)
    add(report, 0, desk)
    preview = report.paths(0)[1].read_text()
    for index in range(1, 90):
        report.paths(index)[1].write_text(preview.replace("scan-0", f"scan-{index}"))
    clouds = blocks(report.write(lines_of(desk[1], 90)))["run"]["clouds"]
    assert len(clouds) == 40
    assert clouds[0] == 0
    assert clouds[-1] > 85


def cropped(found, side):
    return replace(found, crop=np.zeros((side, side, 3), np.uint8), truncated=False)


def test_a_category_is_shown_by_its_typical_pictured_objects(tmp_path, desk, lines_of):
    mug = cropped(desk[1].objects[0], 20)
    giant = replace(mug, id=90, box=replace(mug.box, size=(1.0, 0.6, 0.5)))
    unseen = replace(mug, id=92, crop=None)
    scene = replace(desk[1], objects=(giant, mug, replace(mug, id=91), unseen))
    report = Report(tmp_path)
    report.add_crops(0, scene)
    (card,) = blocks(report.write(lines_of(scene, 500)))["run"]["categories"]
    assert {example["id"] for example in card["examples"]} == {mug.id, 91}
    assert card["sightings"] == 2000


def test_an_object_is_cropped_again_only_when_it_is_seen_far_better(tmp_path, desk):
    def crops(index, side):
        report = Report(tmp_path)  # A new one each time, as after a resume.
        scene = replace(desk[1], objects=(cropped(desk[1].objects[0], side),))
        report.add_crops(index, scene)
        return report.paths(index)[1].exists()

    assert [*map(crops, range(5), (20, 30, 10, 40, 40))] == [True, False, False, True, False]


def test_the_previewed_points_are_the_scans_own(tmp_path, desk, lines_of):
    cloud, scene, _ = desk
    report = Report(tmp_path)
    add(report, 0, desk)
    packed = blocks(report.write(lines_of(scene, 1)))["preview-0"]["cloud"]
    steps = np.frombuffer(base64.b64decode(packed["points"]), "<i2").reshape(-1, 3)
    upright = transformed(scene.sensor_pose, np.nan_to_num(cloud.points.reshape(-1, 3)))
    assert len(steps) > 1000
    for point in steps[::200] * packed["step"] + packed["middle"]:
        assert np.linalg.norm(upright - point, axis=1).min() < 1e-3
