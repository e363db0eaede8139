"""The real DINOv2, from the hub's cache, and all that reads it."""

import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from spatial_context.appearance import ImageModelParameters, image_model
from spatial_context.appearance.dense_features import NO_COLOUR
from spatial_context.appearance.models.checkpoints import CONFIG, DINOV2, WEIGHTS, open_checkpoint
from spatial_context.appearance.models.dinov2 import Dinov2
from spatial_context.appearance.models.siglip import Siglip
from spatial_context.cli.main import main
from spatial_context.discovery.grouping.steps import OTHER_MODEL
from spatial_context.errors import InputError
from spatial_context.evaluation import datasets
from spatial_context.evaluation.datasets import labelled_files
from spatial_context.evaluation.objects import count_things
from spatial_context.pipeline import Pipeline
from spatial_context.settings import Settings

APPEARANCE = Settings(appearance=True)


def process(cloud, settings=APPEARANCE):
    with Pipeline(settings) as pipeline:
        return pipeline.process(cloud)


@pytest.fixture(scope="module")
def folder():
    return open_checkpoint(DINOV2, "dinov2").folder


def test_eight_bits_keep_the_features():
    rows, columns = np.indices((84, 112))
    image = np.dstack([2 * columns, 3 * rows, 255 * ((rows // 20 + columns // 30) % 2)]).astype(
        np.uint8
    )
    exact = Dinov2(DINOV2, exact=True)(image, tokens=48)
    assert exact.shape == (6, 8, 384)
    rounded = image_model(ImageModelParameters())(image, tokens=48)
    cosines = (
        (rounded * exact).sum(2) / np.linalg.norm(rounded, axis=2) / np.linalg.norm(exact, axis=2)
    )
    assert cosines.mean() > 0.97


def test_objects_get_embeddings_and_class_evidence(desk):
    objects = process(desk.cloud).scene.objects
    assert len(objects) >= 5
    for found in objects:
        assert np.linalg.norm(found.embedding.features) == pytest.approx(1)
        assert "unknown" in found.evidence and 0.5 < sum(found.evidence.values()) < 1.01


def test_without_colour_results_are_the_geometric_ones(desk):
    cloud = replace(desk.cloud, colors=None)
    scan, plain = process(cloud), process(cloud, Settings())
    assert scan.scene.objects == plain.scene.objects and (scan.point_ids == plain.point_ids).all()
    assert NO_COLOUR in scan.parts.notes and NO_COLOUR not in plain.parts.notes


def test_a_folder_serves_as_the_hub_does_and_other_weights_are_told_apart(folder, desk, tmp_path):
    shutil.copy(folder / CONFIG, tmp_path)
    weights = load_file(folder / WEIGHTS)
    assert Dinov2(str(folder)).signature == image_model(ImageModelParameters()).signature
    save_file(
        weights | {"layernorm.weight": weights["layernorm.weight"][::-1].copy()}, tmp_path / WEIGHTS
    )
    scan = process(
        desk.cloud, replace(APPEARANCE, image_model=ImageModelParameters(image_model=str(tmp_path)))
    )
    assert OTHER_MODEL in scan.parts.notes
    assert (scan.point_ids == process(desk.cloud, Settings()).point_ids).all()
    assert all(found.embedding and not found.evidence for found in scan.scene.objects)


def test_a_bad_model_folder_is_named(folder, tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        Dinov2(str(tmp_path / "nowhere"))
    shutil.copy(folder / CONFIG, tmp_path)
    with pytest.raises(InputError, match=r"lacks model\.safetensors"):
        Dinov2(str(tmp_path))
    (tmp_path / WEIGHTS).write_bytes(b"cut short")
    with pytest.raises(InputError, match="download it again"):
        Dinov2(str(tmp_path))
    (tmp_path / "spiece.model").touch()
    with pytest.raises(InputError, match="a siglip model is needed"):
        Siglip(str(tmp_path))


def test_a_missing_extra_gets_one_line_with_the_remedy(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    image_model.cache_clear()
    np.save(tmp_path / "scan.npy", np.ones((9, 3)))
    assert main(["run", str(tmp_path / "scan.npy"), "--out", str(tmp_path / "out"), "--appearance"])
    (line,) = capsys.readouterr().err.splitlines()
    assert "pip install '.[appearance]'" in line


def test_appearance_finds_and_names_more_of_real_rooms(real_data):
    files = labelled_files([real_data / "nyu"])[::100]
    scans = [file.read(datasets.NYU_CAMERA) for file in files]
    plain, seeing = (count_things(scans, settings) for settings in (Settings(), APPEARANCE))
    assert seeing.f > plain.f + 0.04
    assert seeing.found_and_named > plain.found_and_named + 0.15 and seeing.names_right > 0.75
