from itertools import islice

import pytest

from benchmarks import workloads
from spatial_context.errors import InputError
from spatial_context.evaluation import datasets
from spatial_context.geometry.truth import ImageBox


def test_mosd_frames_come_with_their_truth(real_data):
    scan = next(workloads.mosd(real_data, "learn"))
    assert scan.name == "learn0"
    assert scan.truth.shape == scan.cloud.points.shape[:2] == (480, 640)
    assert 0.4 < scan.cloud.points[scan.truth > 0, 2].mean() < 1.5


def test_washington_boxes_count_from_zero_and_omit_the_truncated(real_data):
    _, second, third = islice(datasets.washington(real_data), 3)
    assert second.boxes == ()
    assert third.boxes == (ImageBox("soda_can", 4, 300, 413, 30, 102),)


@pytest.mark.parametrize("load", [workloads.mosd, datasets.washington, datasets.simulated])
def test_a_folder_without_the_data_is_named(load, tmp_path):
    with pytest.raises(InputError, match=tmp_path.name):
        next(load(tmp_path))
