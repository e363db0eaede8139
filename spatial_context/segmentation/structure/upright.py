"""Which way is up, and the frame in which that is z.

What tf, the poses or a convention say is a prior. The planes propose axes, a fitted network says
how much the scene looks upright along each, and the prior stands unless the scene outweighs it.
"""

import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spatial_context.geometry import Cloud, Floats, Vector3
from spatial_context.geometry.algorithms.vectors import as_tuple, at, cross, dot, unit
from spatial_context.geometry.rigid import rigid, rotation_to_upright, transformed
from spatial_context.kernels import kernel
from spatial_context.networks import Network
from spatial_context.segmentation.sampling.patches import Patches
from spatial_context.segmentation.sampling.samples import Samples
from spatial_context.segmentation.structure.up_features import MAIN_PLANE, Survey
from spatial_context.segmentation.structure.vertical_axes import (
    aligned_axis,
    candidate_axes,
    plane_weights,
    shares_aligned_only,
)

MODEL = Path(__file__).with_name("upright.npz")
IN_DOUBT = "Up in doubt"

# These are logits, like the network's.
UNLIKELY = -2.0  # A view of a bare wall scores far lower and yet has an up, so lower counts little.
STRAIGHT_DOWN, UNCONVENTIONAL = 3.0, 4.5  # The costs of such a view, and of any other axis.
SIDEWAYS = 2.0  # On top of that: from its side, a camera takes a wall with a sofa for the floor.
Y_UP, ANY_UP = 4.0, 7.0  # For a fused scan. Phones and modelling programs save them along y.
OVERTURNING, DOUBTING = 6.5, 4.0  # By how much another axis must lead a given up.
RARE_FAULT = 8.0

BESIDE = 0.5  # m. A plane so near one side of a camera is far more often a wall than the ground.
ROLL = math.sin(math.radians(25))  # From here a sensor is not upright.
SAME_PITCH = math.sin(math.radians(12))
SAME_AXIS = math.cos(math.radians(40))
# Degrees. A depth camera bends planes by the first, so a given up stands. The second is a fault.
TOLERATED, WRONG = 2.0, 4.0
SQUARE = math.cos(math.radians(0.5))  # A fused scan so near an axis of its frame was saved upright.
# Shares of the planes: that must bear a correction out; that forbid it, as a floor by a ramp does.
FEWEST_FOR, MOST_AGAINST = 0.02, 0.05


class Upright(NamedTuple):
    """``sensor_pose``, ``anchored`` and ``notes`` as `Parts` has them."""

    sensor_pose: Floats
    anchored: bool
    notes: tuple[str, ...] = ()


def assumed_upright(cloud: Cloud) -> Upright:
    """What the cloud says of itself."""
    pose = np.eye(4) if cloud.pose is None else np.asarray(cloud.pose, np.float64)
    if cloud.up is None:
        return Upright(pose, False)
    return Upright(rigid(rotation_to_upright(cloud.up)) @ pose, cloud.pose is not None)


def find_upright(cloud: Cloud, origin: Floats, samples: Samples, patches: Patches) -> Upright:
    """``origin`` is where the samples have their zero, in the cloud's frame."""
    assumed = assumed_upright(cloud)
    given = None if cloud.up is None else assumed.sensor_pose[2, :3]
    survey = Survey.of(samples, patches)
    normals, weights = patches.normals[: patches.flat], plane_weights(patches)
    up, note = choose_up(survey, normals, weights, samples.likely_up, given)
    notes = (note,) if note else ()
    if up is given:
        return Upright(assumed.sensor_pose, assumed.anchored, notes)

    turn = rigid(rotation_to_upright((assumed.sensor_pose[:3, :3] @ up).tolist()))
    anchored = given is not None and assumed.anchored and bool(up @ given > SAME_AXIS)
    if anchored:  # The mount is tilted, so the scene turns about the sensor.
        pivot = patches.centers[0] if samples.viewpoint is None else samples.viewpoint
        pivot = transformed(assumed.sensor_pose, origin + pivot)
        turn[:3, 3] = pivot - turn[:3, :3] @ pivot
    return Upright(turn @ assumed.sensor_pose, anchored, notes)


def choose_up(
    survey: Survey, normals: Floats, weights: Floats, conventional: Floats, given: Floats | None
) -> tuple[Floats, str]:
    """Up, which is ``given`` itself if that stands, and what the user should know of it."""
    axes = candidate_axes(normals, weights, as_tuple(conventional if given is None else given))
    features = survey.features(axes)
    logits = _network()(features)[:, 0]
    sideways, costs = _costs(axes, as_tuple(conventional), survey.ahead, survey.oriented)
    sideways *= np.where(features[:, MAIN_PLANE] > -BESIDE, 3, 1)
    scores = np.maximum(logits, UNLIKELY + (logits - UNLIKELY) / 5)

    def refined(index: np.intp) -> Floats:
        return np.array(aligned_axis(normals, weights, as_tuple(axes[index]), 4))

    if given is None:
        up = refined(best := (scores - costs - sideways).argmax())
        if not survey.oriented and np.abs(up).max() > SQUARE:
            up = up.round() + 0.0
        if scores.max() > scores[best] + DOUBTING / 2:
            return up, _doubt_note(up, axes[scores.argmax()])
        return up, _unconventional_note(up, conventional, survey)

    near = axes @ given > SAME_AXIS
    nearby = np.where(near, scores, -np.inf).argmax()
    leads = np.where(near, -np.inf, scores - sideways - max(scores[nearby], UNLIKELY))
    if survey.oriented:  # tf may miss a mount's roll, or mix up an upright one's axes.
        only_rolled = np.abs((axes - given) @ survey.ahead) < SAME_PITCH
        leads -= RARE_FAULT * ~(only_rolled | (costs < STRAIGHT_DOWN))
    if leads.max() > OVERTURNING:
        return (up := refined(leads.argmax())), _disagreement_note("Up overturned", up, given)
    if leads.max() > DOUBTING:
        return given, _disagreement_note(IN_DOUBT, axes[leads.argmax()], given, used="given")
    if logits[nearby] < UNLIKELY:
        return given, ""
    return _corrected(given, refined(nearby), normals, weights)


def _corrected(given: Floats, seen: Floats, normals: Floats, weights: Floats) -> tuple[Floats, str]:
    """Moves by degrees, so that a scan at the threshold does not flicker."""
    error = _degrees_between(seen, given)
    if error <= TOLERATED:
        return given, ""
    favour, against = shares_aligned_only(normals, weights, as_tuple(seen), as_tuple(given))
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


def _unconventional_note(up: Floats, conventional: Floats, survey: Survey) -> str:
    if up @ conventional > math.cos(math.radians(75)):
        return ""
    usual = "the sensor's top" if survey.oriented else "z"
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
