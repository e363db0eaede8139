import io
from dataclasses import replace
from weakref import WeakSet

import numpy as np
from PIL import Image

from spatial_context.discovery import read_memory
from spatial_context.geometry.algorithms import crops
from spatial_context.geometry.algorithms.crops import CROP_SIDE, crop_jpeg
from spatial_context.pipeline import Pipeline
from spatial_context.simulation import Camera, desk_scans


def test_a_crop_is_the_photo_around_its_object():
    cloud = next(desk_scans(0, 1, Camera(256, 192))).cloud
    rows, columns = np.indices(cloud.points.shape[:2], np.uint8)
    with Pipeline() as pipeline:
        scan = pipeline.process(replace(cloud, colors=np.dstack([rows, columns, rows * 0])))
        assert all(
            found.crop is None
            for found in pipeline.process(replace(cloud, colors=None)).scene.objects
        )
    assert scan.scene.objects
    for found in scan.scene.objects:
        own = np.argwhere(scan.point_ids == found.id)
        first, last = found.crop[0, 0, :2], found.crop[-1, -1, :2]
        assert ((own >= first) & (own <= last)).all(axis=1).mean() > 0.9
        assert max(found.crop.shape[:2]) < 1.2 * np.ptp(own, axis=0).max() + 12


def test_a_memory_keeps_a_photo_of_each_category(tmp_path):
    with Pipeline(memory=tmp_path / "memory.db") as pipeline:
        for desk in desk_scans(0, 4, Camera(320, 240)):
            pipeline.process(desk.cloud)
    categories = read_memory(tmp_path / "memory.db").categories()
    assert categories
    assert {Image.open(io.BytesIO(each.crop)).format for each in categories} == {"JPEG"}


def test_a_large_crop_is_stored_small():
    stored = Image.open(io.BytesIO(crop_jpeg(np.zeros((1000, 3, 3), np.uint8))))
    assert CROP_SIDE / 2 < stored.height <= CROP_SIDE
    assert crop_jpeg(None) == b""


def test_a_kept_crop_is_a_copy_and_only_so_many_wait_as_pixels(monkeypatch):
    photo = np.random.default_rng(0).integers(0, 256, (400, 300, 3), np.uint8)
    expected, encoded = crop_jpeg(photo), []
    monkeypatch.setattr(crops, "_waiting", WeakSet())
    monkeypatch.setattr(crops, "_MOST_WAITING", 2)
    monkeypatch.setattr(crops, "crop_jpeg", lambda it: encoded.append(it) or crop_jpeg(it))
    kept = [crops.KeptCrop(photo) for _ in range(3)]
    photo[:] = 0
    assert len(encoded) == 1
    assert [it.jpeg() for it in kept * 2] == [expected] * 6
    assert len(encoded) == 3
