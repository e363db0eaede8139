"""One simulated drive, laid out as the well-known RGB-D sets are, always reads the same."""

import json
from dataclasses import astuple

import numpy as np
import pytest
from PIL import Image

from spatial_context.errors import InputError
from spatial_context.formats.clouds import read_cloud
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.recording import Skipped
from spatial_context.formats.rgbd.pinhole import Intrinsics, back_project
from spatial_context.formats.scans import find_recordings
from spatial_context.geometry.rigid import inverted, quaternion_from_rotation, rigid
from spatial_context.simulation import Camera
from spatial_context.simulation.scenarios import drive_setups

CAMERA = Camera(160, 120)
FX, FY, CX, CY = astuple(CAMERA.intrinsics)
MATRIX = np.array([[FX, 0, CX], [0, FY, CY], [0, 0, 1]])
GIVEN = ReadOptions(intrinsics=CAMERA.intrinsics)


@pytest.fixture(scope="module")
def frames():
    return [CAMERA.read(setup) for setup in list(drive_setups(0, 12))[::4]]


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    elif path.suffix == ".txt":
        np.savetxt(path, content)
    elif path.suffix == ".npy":
        np.save(path, content)
    else:
        Image.fromarray(content).save(path, quality=95, compress_level=1)


def enlarged(image, times):
    return image.repeat(times, axis=0).repeat(times, axis=1)


def words(*values):
    return " ".join(f"{value:.6f}" for value in np.hstack(values)) + "\n"


def scannet(folder, frames):
    for number, frame in enumerate(frames):
        save(folder / f"depth/{5 * number}.png", frame.depth)
        save(folder / f"color/{5 * number}.jpg", enlarged(frame.colors, 2))
        save(folder / f"pose/{5 * number}.txt", frame.pose)
    save(folder / "intrinsic/intrinsic_color.txt", rigid(MATRIX * [[2], [2], [1]]))
    save(folder / "intrinsic/intrinsic_depth.txt", rigid(MATRIX))


def seven_scenes(folder, frames):
    for number, frame in enumerate(frames):
        stem = f"seq-01/frame-{number:06}"
        save(folder / f"{stem}.depth.png", np.where(frame.depth, frame.depth, np.uint16(65535)))
        save(folder / f"{stem}.color.png", frame.colors)
        save(folder / f"{stem}.pose.txt", frame.pose)
    save(folder / "camera-intrinsics.txt", MATRIX)


def tum(folder, frames):
    """Colour and poses have times of their own, and the poses must be interpolated."""
    lists = {"depth": "# depth maps\n", "rgb": "# color images\n", "groundtruth": "# time tx ty\n"}
    for number, frame in enumerate(frames):
        time = 1305031102.5 + number
        for kind, lag, image in (("depth", 0, 5 * frame.depth), ("rgb", 0.015, frame.colors)):
            save(folder / f"{kind}/{time + lag:.6f}.png", image)
            lists[kind] += f"{time + lag:.6f} {kind}/{time + lag:.6f}.png\n"
        turn = quaternion_from_rotation(frame.pose[:3, :3])
        for lag, sign in ((-0.03, 1), (0.06, -1)):
            lists["groundtruth"] += words(time + lag, frame.pose[:3, 3] + lag, sign * turn)
    for kind, text in lists.items():
        save(folder / f"{kind}.txt", text)
    save(folder / "intrinsics.txt", words(FX, FY, CX, CY))


def redwood(folder, frames):
    log = ""
    for number, frame in enumerate(frames):
        save(folder / f"depth/{number + 1:06}.png", frame.depth)
        save(folder / f"image/{number + 1:06}.jpg", frame.colors)
        log += f"{number}\t{number}\t{number + 1}\n" + "".join(map(words, frame.pose))
    save(folder / "lounge.log", log)
    camera = {"width": 160, "height": 120, "intrinsic_matrix": MATRIX.T.ravel().tolist()}
    save(folder / "camera_intrinsic.json", json.dumps(camera, indent="\t"))


def arrays(folder, frames):
    for number, frame in enumerate(frames):
        save(folder / f"depth/depth_{number}.npy", frame.depth / np.float32(1000))
        save(folder / f"rgb/rgb_{number}.png", frame.colors)
    save(folder / "poses.txt", "".join(words(frame.pose[:3].ravel()) for frame in frames))
    save(folder / "K.txt", MATRIX)


def scans_in(folder, options=None, on_unused=None):
    (recording,) = find_recordings([folder], options, on_unused)
    return list(recording.scans())


@pytest.mark.parametrize("lay_out", [scannet, seven_scenes, tum, redwood, arrays])
def test_every_layout_gives_the_same_clouds(tmp_path, frames, lay_out):
    lay_out(tmp_path, frames)
    scans = scans_in(tmp_path, on_unused=pytest.fail)
    for scan, frame in zip(scans, frames, strict=True):
        for cloud in (scan.load(), read_cloud(scan.source)):
            assert np.allclose(
                cloud.points, back_project(frame.depth, CAMERA.intrinsics), atol=1e-5
            )
            assert np.allclose(cloud.pose, frame.pose, atol=1e-4)
            assert np.abs(cloud.colors - frame.colors.astype(int)).mean() < 3
        assert len(scan.notes) == (lay_out is tum)


@pytest.mark.parametrize(
    ("name", "focal", "metres"),
    [
        ("rgbd_dataset_freiburg2_desk/depth/1311868164.373557.png", 520.9, 0.4),
        ("chess/frame-000000.depth.png", 585, 2),
        ("00033/depth/0000001-000000000000.png", 525, 2),
    ],
)
def test_sets_without_a_camera_file_get_their_published_one(tmp_path, name, focal, metres):
    save(tmp_path / name, np.full((480, 640), 2000, np.uint16))
    (scan,) = scans_in(tmp_path)
    left, right = scan.load().points[0, :2]
    assert left[2] == pytest.approx(metres) and metres / (right - left)[0] == pytest.approx(
        focal, 1e-3
    )
    assert "Intrinsics assumed" in scan.notes[0]


OPENGL, BODY = rigid(np.diag([1, -1, -1])), rigid(np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]]))
MIRROR_X, MIRROR_Y = np.diag([-1, 1, 1, 1]), np.diag([1, -1, 1, 1])


@pytest.mark.parametrize(
    ("written", "told"),
    [
        (inverted, "world to camera"),
        (lambda pose: pose @ OPENGL, "OpenGL"),
        (lambda pose: inverted(pose @ BODY), "world to camera, for a camera with x forward"),
        (lambda pose: MIRROR_X @ pose @ MIRROR_Y, "Unity"),
        (lambda pose: rigid(pose[:3, :3], 1000 * pose[:3, 3]), "millimetres"),
        (np.transpose, ""),
    ],
)
def test_the_scans_settle_what_the_poses_mean(tmp_path, frames, written, told):
    scannet(tmp_path, frames)
    for number, frame in enumerate(frames):
        save(tmp_path / f"pose/{5 * number}.txt", written(frame.pose))
    for scan, frame in zip(scans_in(tmp_path), frames, strict=True):
        assert np.allclose(scan.load().pose, frame.pose) and told in "".join(scan.notes)


def test_poses_that_no_reading_explains_are_named(tmp_path, frames):
    scannet(tmp_path, frames)
    save(tmp_path / "pose/5.txt", rigid(translation=(0, 0, 0.3)) @ frames[1].pose)
    assert "Poses disagree with the scans" in scans_in(tmp_path)[0].notes[0]


def test_real_poses_are_taken_as_written(real_data):
    for name, camera in (
        ("kitchen", (585, 585, 320, 240)),
        ("walk", (495.57, 495.48, 269.5, 169.19)),
    ):
        for stride in (1, 10):
            options = ReadOptions(intrinsics=Intrinsics(*camera), stride=stride)
            assert not any(scan.notes for scan in scans_in(real_data / name, options, pytest.fail))


def test_a_fused_cloud_beside_a_sequence_is_read_only_in_its_place(tmp_path, frames):
    redwood(tmp_path, frames)
    save(tmp_path / "fused.xyz", "1 2 3")
    unused = []
    assert len(scans_in(tmp_path, on_unused=unused.append)) == 3 and "fused.xyz" in unused[0]
    for name in ("lounge.log", "camera_intrinsic.json"):
        (tmp_path / name).unlink()
    assert [scan.source for scan in scans_in(tmp_path)] == [str(tmp_path / "fused.xyz")]


def test_a_frame_outside_the_trajectory_is_skipped(tmp_path, frames):
    tum(tmp_path, frames)
    lines = (tmp_path / "groundtruth.txt").read_text().splitlines(True)
    save(tmp_path / "groundtruth.txt", "".join(lines[:-2]))
    assert [isinstance(scan, Skipped) for scan in scans_in(tmp_path)] == [False, False, True]


def test_a_trajectory_is_matched_by_number_or_refused(tmp_path, frames):
    redwood(tmp_path, frames)
    (tmp_path / "depth/000002.png").unlink()
    assert np.allclose(scans_in(tmp_path)[1].load().pose, frames[2].pose, atol=1e-4)
    (tmp_path / "depth/000003.png").rename(tmp_path / "depth/000009.png")
    (error,) = scans_in(tmp_path)
    assert "lounge.log: it has 3 poses, for 2 depth images" in str(error)


@pytest.mark.parametrize("times", [6, 1.5, 0.5, 1 / 160])
def test_intrinsics_of_another_image_are_refused_once(tmp_path, frames, times):
    scannet(tmp_path, frames)
    camera = Intrinsics(*(times * value for value in (FX, FY, CX, CY)))
    (error,) = scans_in(tmp_path, ReadOptions(intrinsics=camera))
    assert "160x120" in str(error) and f"{camera.cx:g}" in str(error)


def test_colour_of_another_view_is_dropped_with_a_note(tmp_path, frames):
    save(tmp_path / "a_depth.png", frames[0].depth)
    save(tmp_path / "a_color.jpg", frames[0].colors[:90])
    (scan,) = scans_in(tmp_path, GIVEN)
    assert scan.load().colors is None and "a_color.jpg is 160x90" in scan.notes[0]


def test_a_depth_scale_may_be_given_in_metres():
    assert ReadOptions(depth_scale=0.00025).depth_scale == 4000
    with pytest.raises(InputError, match="give 10000"):
        ReadOptions(depth_scale=0.1)
