"""Examples gain or lose weight by how they voted on labels that a person confirmed."""

import sqlite3
from functools import cached_property

import numpy as np

from spatial_context.context.bank.working_set import WorkingSet
from spatial_context.context.examples import Examples
from spatial_context.context.labels.class_names import class_key, denied_classes, is_confirmed
from spatial_context.context.layout.surfaces import arrangement_of
from spatial_context.context.taught.nearest_examples import NearestExamples
from spatial_context.context.taught.taught_features import TaughtFeatures
from spatial_context.geometry import Floats, Scene

# What a vote from an exact look-alike does to its log weight, if right and if wrong. Being
# wrong costs less, or the rarer of two classes that look alike would be voted out.
_REWARD, _PENALTY = 1.8, 0.6
# No example is silenced for good, and none drowns out the rest of its class.
_LIGHTEST, _HEAVIEST = 0.01, 2.0
_NEGLIGIBLE = 0.01


class Reweigher:
    """Within one transaction, judges the examples that the bank had at its start."""

    def __init__(self, sql: sqlite3.Connection, working_set: WorkingSet) -> None:
        self._sql, self._working_set = sql, working_set
        self._newest = sql.execute("SELECT ifnull(max(id), 0) FROM scenes").fetchone()[0]

    def judge(self, scene: Scene) -> None:
        if not (self._newest and any(map(is_confirmed, scene.objects))):
            return
        examples, change = self._voters[0], self._log_changes(scene)
        rows = np.flatnonzero(np.abs(change) > _NEGLIGIBLE)
        slots = rows - np.searchsorted(examples.scene, examples.scene[rows])
        names = [examples.scene_names[number] for number in examples.scene[rows]]
        self._sql.executemany(
            f"UPDATE examples SET weight = max({_LIGHTEST}, min({_HEAVIEST}, weight * ?)) WHERE"
            f" scene = (SELECT id FROM scenes WHERE name = ? AND id <= {self._newest})"
            " AND slot = ?",
            zip(np.exp(change[rows].clip(-20, 20)).tolist(), names, slots.tolist(), strict=True),
        )

    @cached_property
    def _voters(self) -> tuple[Examples, NearestExamples]:
        examples = self._working_set.read(self._sql)
        return examples, NearestExamples(examples, TaughtFeatures(examples))

    def _log_changes(self, scene: Scene) -> Floats:
        """For each example, what its votes on the confirmed boxes do to its log weight."""
        (examples, nearest), boxes = self._voters, arrangement_of(scene)
        votes = nearest.vote(TaughtFeatures(boxes))
        keys, change = np.array([*map(class_key, examples.classes)]), np.zeros(len(examples))
        for row, index in enumerate(boxes.object_index):
            found, voters = scene.objects[index], votes.voters[row]
            if not is_confirmed(found):
                continue
            voted = keys[examples.label[voters]]
            if denied := denied_classes(found.label):
                steps = -_PENALTY * np.isin(voted, [*map(class_key, denied)])
            else:
                steps = np.where(voted == class_key(found.label or ""), _REWARD, -_PENALTY)
            change[voters] += votes.likeness[row] * steps
        return change
