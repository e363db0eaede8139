import numpy as np
import pytest

from spatial_context.cli.main import main
from spatial_context.discovery import DiscoveryParameters, Grouping
from spatial_context.evaluation import datasets
from spatial_context.evaluation.category_trials import MatchedFrame, RealObject, Trial
from spatial_context.evaluation.discovery_experiments import methods
from spatial_context.evaluation.objects import Tally
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.truth import LabelledScan
from spatial_context.settings import Settings


@pytest.fixture
def trial():
    """Two frames, each with a mug, a cap, an optional thing and a false one; a can is missed."""
    truth = {0: RealObject("mug", 1), 1: RealObject("cap", 1)}
    frame = MatchedFrame(
        None, Grouping(None, (None,) * 4, (), None), truth, frozenset({2}), labelled=3
    )
    return Trial([frame, frame], DiscoveryParameters())


def test_v_measure_ignores_false_objects_and_counts_each_uncategorised_one_apart(trial):
    assert trial.v_measure(np.array([5, 7, 5, 5, 5, 7, 7, 7])) == pytest.approx(1)
    assert trial.v_measure(np.array([5, 0, 0, 0, 5, 0, 0, 0])) == pytest.approx(0.8)
    assert trial.v_measure(np.ones(8, int)) == pytest.approx(0)


def test_only_objects_with_a_category_count_as_discovered(trial):
    assert trial.tally(np.array([5, 0, 1, 1, 5, 7, 1, 0])) == Tally(matched=3, predicted=4, true=6)


def test_the_command_prints_every_ablation(tmp_path, capsys):
    assert main(["simulate", "desks", "--scans", "3", "--out", str(tmp_path)]) == 0
    capsys.readouterr()
    assert main(["evaluate", "discovery", str(tmp_path)]) == 0
    tables = capsys.readouterr().out.split("### ")[1:]
    assert [table.count("\n| ") for table in tables] == [9, 6, 8, 6]
    online = tables[0].splitlines()[4].split(" | ")
    assert float(online[3]) > 0.7


def test_scans_in_which_nothing_is_found_score_zero():
    empty = LabelledScan("empty", Cloud(np.eye(3)), np.zeros(3, np.int32))
    rows = list(methods(*Trial.of_methods([empty], Settings())))
    assert {row[3] for row in rows} == {0.0}


def test_the_command_names_a_folder_without_truth(tmp_path, capsys):
    assert main(["evaluate", "discovery", str(tmp_path)]) == 1
    assert "truth.jsonl" in capsys.readouterr().err


def test_washington_meets_its_targets(real_data):
    (trial,) = Trial.of_methods(datasets.washington(real_data), Settings(), ["online"])
    shuffled = trial.shuffled(0)
    assert trial.v_measure(trial.online()) >= 0.92
    assert shuffled.v_measure(shuffled.online()) >= 0.8
    assert trial.identity() >= 0.9
