"""However a cloud is encoded or posed, the same objects come out."""

from dataclasses import replace
from types import SimpleNamespace as Message

import numpy as np
import pytest

from spatial_context.formats.files.point_records import cloud_of_records
from spatial_context.formats.ros.sensor_messages import point_records
from spatial_context.geometry.rigid import rigid, rotation_to_upright
from spatial_context.pipeline import Pipeline
from spatial_context.simulation import Camera, drive_scans


@pytest.fixture(scope="module")
def clouds():
    return [replace(scan.cloud, colors=None) for scan in drive_scans(0, 2, Camera(240, 180))]


def found_in(cloud):
    with Pipeline() as pipeline:
        return pipeline.process(cloud)


@pytest.mark.parametrize(
    ("number_type", "missing"), [("<f4", np.nan), (">f4", np.inf), ("<f8", 0), (">f8", -np.inf)]
)
def test_number_types_and_missing_returns_change_no_object(clouds, number_type, missing):
    cloud, size = clouds[0], np.dtype(number_type).itemsize
    holes = ~(cloud.points[..., 2] > 0)
    message = Message(
        header=Message(stamp=Message(sec=1, nanosec=0)),
        height=180,
        width=240,
        fields=[
            Message(name=axis, offset=size * index, datatype=6 + size // 4)
            for index, axis in enumerate("xyz")
        ],
        is_bigendian=number_type[0] == ">",
        point_step=3 * size,
        row_step=720 * size,
        data=np.where(holes[..., None], missing, cloud.points).astype(number_type).tobytes(),
        is_dense=True,
    )

    scan = found_in(replace(cloud_of_records(point_records(message)), pose=cloud.pose, up=cloud.up))

    wanted = found_in(cloud)
    assert holes.any() and not scan.point_ids[holes].any() and wanted.scene.objects
    assert np.array_equal(scan.point_ids, wanted.point_ids)
    assert [item.label for item in scan.scene.objects] == [i.label for i in wanted.scene.objects]


def test_up_comes_from_the_pose_and_without_one_from_the_scene(clouds):
    cloud = clouds[0]
    assert np.array_equal(found_in(cloud).scene.sensor_pose, cloud.pose)
    guessed = found_in(replace(cloud, pose=None, up=None)).scene
    assert guessed.sensor_pose[2, :3] @ cloud.pose[2, :3] > 0.999 and not guessed.anchored


def test_poses_in_a_tilted_world_share_one_upright_frame(clouds):
    tilt = rigid(rotation_to_upright((1, 2, -1)))
    with Pipeline() as pipeline:
        scenes = [
            pipeline.process(replace(cloud, pose=tilt @ cloud.pose, up=None)).scene
            for cloud in clouds
        ]
    first, second = (
        s.sensor_pose @ np.linalg.inv(c.pose) for s, c in zip(scenes, clouds, strict=True)
    )
    assert np.allclose(first, second) and first[2, 2] > 0.999 and scenes[1].anchored


@pytest.mark.parametrize("posed", [True, False])
def test_ids_outlast_a_late_cloud_and_a_second_camera_but_not_a_jump_in_time(clouds, posed):
    other = next(iter(drive_scans(5, 1, Camera(240, 180)))).cloud
    other = replace(other, colors=None, pose=rigid(None, (9, 0, 0)) @ other.pose)
    turns = [(clouds[0], 9), (other, 8.99)] * 3 + [(clouds[0], 2)]
    unposed = {} if posed else {"pose": None, "up": None}
    with Pipeline() as pipeline:
        scans = [pipeline.process(replace(it, stamp=int(t * 1e9), **unposed)) for it, t in turns]
    ids = [{found.id for found in scan.scene.objects} for scan in scans]
    assert ids[0] and ids[:2] == ids[2:4] == ids[4:6] and not ids[6] & ids[0]
