from dataclasses import replace

import numpy as np
import pytest

from spatial_context.evaluation.naming import protocol
from spatial_context.evaluation.naming.trials import Outcome, outcome_of, taught
from spatial_context.formats.scene_files import read_scenes


def test_accuracy_is_by_class_and_calibration_by_box(office, edited):
    truth = [office(), replace(office(), objects=office().objects[:1])]
    answers = [replace(s, objects=tuple(replace(o, score=1.0) for o in s.objects)) for s in truth]
    outcome = Outcome(truth, [answers[0], edited(answers[1], 0, label="unknown")])
    assert outcome.accuracy == pytest.approx(4.5 / 5)
    assert outcome.calibration_error == pytest.approx(1 / 6)
    assert outcome.whole_scenes == 0.5


def test_a_label_outside_the_tested_classes_is_confused_with_unknown(office, edited):
    classes = sorted({found.label for found in office().objects})
    counts = Outcome([office()], [edited(office(), 0, label="Cactus")]).confusion(classes)
    assert counts[:, -1].sum() == 1
    assert counts.trace() == len(office().objects) - 1


def test_desk_folds_test_every_scene_once_and_never_on_a_taught_desk(office):
    scenes = [office(seed) for seed in range(20)]
    folds = protocol.desk_folds(scenes, np.random.default_rng(0))
    assert sorted(s.name for _, test in folds for s in test) == sorted(s.name for s in scenes)
    for training, test in folds:
        assert {scene.group for scene in training}.isdisjoint(scene.group for scene in test)


def test_the_papers_sampling_prefers_scenes_with_every_class(office):
    full = [office(seed) for seed in range(4)]
    sparse = protocol.keeping([office(seed) for seed in range(4, 20)], ["Mug"])
    for _, test in protocol.paper_trials(sparse + full, np.random.default_rng(0)):
        assert set(test) == set(full)


def test_noise_stays_within_the_papers_bounds(office):
    random = np.random.default_rng(0)
    assert protocol.with_noise(office(), random, 0).objects == office().objects
    for old, new in zip(
        office().objects, protocol.with_noise(office(), random).objects, strict=True
    ):
        assert 0 < np.abs(np.divide(new.box.size, old.box.size) - 1).max() <= 0.25
        assert abs(new.box.yaw - old.box.yaw) <= np.pi / 4


@pytest.mark.parametrize(
    "folds, least", [(protocol.random_folds, 0.91), (protocol.desk_folds, 0.84)]
)
def test_the_default_meets_its_targets_on_kth(real_data, folds, least):
    scenes = protocol.keeping(
        read_scenes(real_data / "kth" / "scenes.jsonl"), protocol.PAPER_CLASSES
    )
    outcome = outcome_of(taught(folds(scenes, np.random.default_rng(200))))
    assert outcome.accuracy >= least
    assert outcome.calibration_error <= 0.05
