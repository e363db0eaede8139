"""Examples gain or lose weight by how they voted on labels that a person confirmed."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from spatial_context.context.evidence import is_confirmed, question_about
from spatial_context.context.examples import Examples
from spatial_context.context.knowledge import Knowledge
from spatial_context.context.labelling_problem import FREE
from spatial_context.context.surfaces import surfaces_of
from spatial_context.geometry.arrays import Floats
from spatial_context.geometry.scene import Scene

# What a vote from an exact look-alike does to its log weight, if right and if wrong. Being
# wrong costs less, or the rarer of two classes that look alike would be voted out.
_REWARD, _PENALTY = 1.5, 0.5
# No example is silenced for good, and none drowns out the rest of its class.
_LIGHTEST, _HEAVIEST = 0.01, 2.0


def corrected_weights(examples: Examples, scenes: Iterable[Scene]) -> Floats:
    """(N,) new weights for ``examples``."""
    knowledge, change = Knowledge(examples), np.zeros(len(examples))
    identity = _identity(examples)
    order = np.argsort(identity)
    for scene in scenes:
        for surface in surfaces_of(scene):
            objects = [scene.objects[index] for index in surface.members]
            if not any(map(is_confirmed, objects)):
                continue
            if model := knowledge.combined(surface.ground):
                measured = scene.sensor_pose is not None
                asked = question_about(objects, surface.layout(), model.classes, measured=measured)
                votes = model.assess(replace(asked, fixed=np.full(len(objects), FREE))).votes
                right = model.examples.label[votes.voters] == asked.fixed[:, None]
                steps = votes.likeness * np.where(right, _REWARD, -_PENALTY)
                judged = (asked.fixed != FREE) & (asked.fixed < len(model.classes))
                voters = _identity(model.examples)[votes.voters[judged]]
                np.add.at(
                    change, order[np.searchsorted(identity, voters, sorter=order)], steps[judged]
                )
    return np.clip(examples.weight * np.exp(np.clip(change, -20, 20)), _LIGHTEST, _HEAVIEST)


def _identity(examples: Examples) -> Floats:
    """A number for each row that survives taking a subset."""
    return examples.scene << 32 | examples.position
