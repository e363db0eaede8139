"""Which way is up, and the frame in which that is z.

What tf, the poses or a convention say is a prior. The planes propose axes, a fitted network says
how much the scene looks upright along each, and the prior stands unless the scene outweighs it.
"""

import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.common.networks import Network
from spatial_context.geometry import Cloud, Floats, Vector3
from spatial_context.geometry.algorithms.vectors import as_tuple, at, cross, dot, unit
from spatial_context.geometry.rigid import rigid, rotation_to_upright, transformed
from spatial_context.segmentation.patches.region_growing import Patches
from spatial_context.segmentation.sampling.samples import Samples
from spatial_context.segmentation.structure.up_features import MAIN_PLANE, SampleSubset
from spatial_context.segmentation.structure.vertical_axes import (
    aligned_axis,
    candidate_axes,
    shares_aligned_only,
    weighted_normals,
)

MODEL = Path(__file__).with_name("upright.npz")
IN_DOUBT = "Up in doubt"

# These are in logits, like the network's scores.
UNLIKELY = -2.0  # A view of a bare wall scores far lower and yet has an up, so lower counts little.
STRAIGHT_DOWN = 3.0  # The cost of a sensor that looks straight down.
UNCONVENTIONAL = 4.5  # The cost of one that is held in any other unusual way.
SIDEWAYS = 2.0  # Added for one on its side, since a wall with a sofa then looks like the floor.
Y_UP, ANY_UP = 4.0, 7.0  # The costs in a fused scan. Phones and modelling programs have y up.
OVERTURNING, DOUBTING = 6.5, 4.0  # By how much another axis must lead a given up.
RARE_FAULT = 8.0  # By how much more, if tf is seldom wrong in that way.

BESIDE = 0.5  # m. A plane so near one side of a camera is far more often a wall than the ground.
ROLL = math.sin(math.radians(25))  # From here a sensor is not upright.
USUAL_TILT = math.cos(math.radians(75))  # An up that is tilted more is reported.
SAME_PITCH = math.sin(math.radians(12))
SAME_AXIS = math.cos(math.radians(40))
TOLERATED = 2.0  # Degrees. A depth camera bends planes by this much, so a given up stands.
WRONG = 4.0  # Degrees. A given up that is this far off is corrected in full.
SQUARE = math.cos(math.radians(0.5))  # A fused scan so near an axis of its frame was saved upright.
FEWEST_FOR = 0.02  # The share of the planes that must bear a correction out.
MOST_AGAINST = 0.05  # The share that forbids it, as the floor beside a ramp does.


class Upright(NamedTuple):
    """The upright frame of a scan. The fields are those of `Parts`."""

    sensor_pose: Floats
    anchored: bool
    notes: tuple[str, ...] = ()

    @property
    def up(self) -> Floats:
        """In the input's frame."""
        return self.sensor_pose[2, :3]


def assumed_upright(cloud: Cloud) -> Upright:
    """By the cloud's own pose and up, without a look at the scene."""
    pose = np.eye(4) if cloud.pose is None else np.asarray(cloud.pose, np.float64)
    if cloud.up is None:
        return Upright(pose, False)
    return Upright(rigid(rotation_to_upright(cloud.up)) @ pose, cloud.pose is not None)


def find_upright(cloud: Cloud, samples: Samples, patches: Patches) -> Upright:
    """Check the cloud's own up against the scene, or find one if it has none."""
    assumed = assumed_upright(cloud)
    given = None if cloud.up is None else assumed.up
    candidates = _Candidates(samples, patches, samples.likely_up if given is None else given)
    up, note = candidates.likeliest() if given is None else candidates.checked(given)
    notes = (note,) if note else ()
    if up is given:
        return Upright(assumed.sensor_pose, assumed.anchored, notes)

    turn = rigid(rotation_to_upright((assumed.sensor_pose[:3, :3] @ up).tolist()))
    anchored = assumed.anchored and bool(up @ assumed.up > SAME_AXIS)
    if anchored:  # The mount is tilted, so the scene turns about the sensor.
        pivot = samples.viewpoint if samples.has_viewpoint else patches.centers[0]
        pivot = transformed(assumed.sensor_pose, samples.origin + pivot)
        turn[:3, 3] = pivot - turn[:3, :3] @ pivot
    return Upright(turn @ assumed.sensor_pose, anchored, notes)


class _Candidates:
    """The axes that may be up, each with the network's score and the costs of holding a sensor so.

    A choice among them comes with a note for the user, which is empty if all is as usual.
    """

    def __init__(self, samples: Samples, patches: Patches, expected: Floats) -> None:
        subset = SampleSubset.of(samples, patches)
        self.conventional, self.ahead = samples.likely_up, subset.ahead
        self.oriented = subset.oriented
        self.normals, self.weights = weighted_normals(patches)
        self.axes = candidate_axes(self.normals, self.weights, as_tuple(expected))
        features = subset.features(self.axes)
        self.logits = _network()(features)[:, 0]
        self.scores = np.maximum(self.logits, UNLIKELY + (self.logits - UNLIKELY) / 5)
        self.sideways, self.costs = _costs(
            self.axes, as_tuple(self.conventional), self.ahead, self.oriented
        )
        self.sideways *= np.where(features[:, MAIN_PLANE] > -BESIDE, 3, 1)

    def likeliest(self) -> tuple[Floats, str]:
        best = (self.scores - self.costs - self.sideways).argmax()
        up = self._refined(best)
        if not self.oriented and np.abs(up).max() > SQUARE:
            up = up.round() + 0.0
        if self.scores.max() > self.scores[best] + DOUBTING / 2:
            return up, _doubt_note(up, self.axes[self.scores.argmax()])
        if up @ self.conventional > USUAL_TILT:
            return up, ""
        return up, _unconventional_note(up, "the sensor's top" if self.oriented else "z")

    def checked(self, given: Floats) -> tuple[Floats, str]:
        """``given`` itself if it stands, else what overturns or corrects it."""
        near = self.axes @ given > SAME_AXIS
        nearby = np.where(near, self.scores, -np.inf).argmax()
        leads = self.scores - self.sideways - max(self.scores[nearby], UNLIKELY)
        leads[near] = -np.inf
        if self.oriented:  # tf may well miss a mount's roll, or mix up an upright one's axes.
            only_rolled = np.abs((self.axes - given) @ self.ahead) < SAME_PITCH
            leads -= RARE_FAULT * ~(only_rolled | (self.costs < STRAIGHT_DOWN))
        rival = leads.argmax()
        if leads[rival] > OVERTURNING:
            up = self._refined(rival)
            return up, _disagreement_note("Up overturned", up, given)
        if leads[rival] > DOUBTING:
            return given, _disagreement_note(IN_DOUBT, self.axes[rival], given, used="given")
        if self.logits[nearby] < UNLIKELY:
            return given, ""
        return self._corrected(given, self._refined(nearby))

    def _refined(self, index: np.intp) -> Floats:
        return np.array(aligned_axis(self.normals, self.weights, as_tuple(self.axes[index])))

    def _corrected(self, given: Floats, seen: Floats) -> tuple[Floats, str]:
        """The correction sets in gradually, so that a scan at the threshold does not flicker."""
        error = _degrees_between(seen, given)
        if error <= TOLERATED:
            return given, ""
        favour, against = shares_aligned_only(
            self.normals, self.weights, as_tuple(seen), as_tuple(given)
        )
        evidence = min(favour - 3 * against - FEWEST_FOR, MOST_AGAINST - against) / FEWEST_FOR
        trust = min((error - TOLERATED) / (WRONG - TOLERATED), evidence, 1.0)
        if trust <= 0:
            return given, ""
        up = np.array(unit(as_tuple(given + trust * (seen - given))))
        return up, _disagreement_note("Up corrected", up, given) if trust * error > WRONG else ""


@kernel
def _costs(axes: Floats, conventional: Vector3, ahead: Vector3, oriented: bool) -> Floats:
    """Of lying sideways, and of being unusual. A sensor is often pitched down, seldom rolled."""
    costs, across = np.zeros((2, len(axes))), unit(cross(ahead, conventional))
    for number in range(len(axes)):
        axis = at(axes, number)
        rise, sideways = dot(axis, conventional), dot(axis, across) ** 2
        if oriented:
            roll = (sideways + min(rise, 0.0) ** 2) / ROLL**2
            raised = max(dot(axis, ahead) - dot(conventional, ahead), 0.0)
            cost = UNCONVENTIONAL * (roll + raised**2) + STRAIGHT_DOWN * (1 - rise)
            steep = max(-dot(axis, ahead), 0.0) ** 8  # From above, a roll is only a heading.
            most = UNCONVENTIONAL + steep * (STRAIGHT_DOWN - UNCONVENTIONAL)
            costs[0, number], costs[1, number] = SIDEWAYS * sideways, min(cost, most)
        elif rise < SAME_AXIS:
            costs[1, number] = Y_UP if abs(axis[1]) > SAME_AXIS else ANY_UP
    return costs


def _unconventional_note(up: Floats, usual: str) -> str:
    return (
        f"Up found from the scene: it is {_spelt(up)} in the input's frame, and not {usual}."
        " If that is wrong, give --up or tf."
    )


def _doubt_note(up: Floats, rival: Floats) -> str:
    return (
        f"{IN_DOUBT}: {_spelt(up)} in the input's frame is used, as for a sensor held the usual"
        f" way, but the scene suggests {_spelt(rival)}. If that is right, give --up or tf."
    )


def _disagreement_note(kind: str, seen: Floats, given: Floats, used: str = "scene's") -> str:
    return (
        f"{kind}: the scene's up is {_degrees_between(seen, given):.0f}° from what tf, the poses or"
        f" --up give, and the {used} one is used. In the input's frame they are {_spelt(seen)} and"
        f" {_spelt(given)}. Check the sensor's mount and its frame in tf, or --up."
    )


def _degrees_between(first: Floats, second: Floats) -> float:
    return math.degrees(math.acos(min(max(float(first @ second), -1.0), 1.0)))


def _spelt(direction: Floats) -> str:
    return "({:g} {:g} {:g})".format(*direction.round(2) + 0.0)


@cache
def _network() -> Network:
    with np.load(MODEL) as arrays:
        return Network.from_arrays(arrays, "up")
