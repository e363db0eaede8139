"""The nodding SICK laser of Shin et al.: 100° by 60° in steps of 0.25°, at 15° a second."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from spatial_context.geometry import Floats, Ints, LabelledScan
from spatial_context.geometry.rigid import inverted, rigid, transformed
from spatial_context.simulation.raycasting.world import Hits
from spatial_context.simulation.sensors.setups import ScanSetup, pitched

STEP = math.radians(0.25)
BEARINGS = STEP * np.arange(-200, 201)
LINES = 241
LINE_SECONDS = 1 / 60
BEAM_SECONDS = LINE_SECONDS * STEP / math.tau
# The head rests for one line at each end, so that no line belongs to two nods.
NOD_SECONDS = LINES * LINE_SECONDS
LASER_TO_JOINT = rigid(translation=(0.0, 0.0, 0.04))

MIN_RANGE, MAX_RANGE = 0.1, 32.0
RANGE_NOISE, NOISE_PER_METRE = 0.007, 0.001
# Dark surfaces read this much long at most.
DARK_BIAS = 0.015
# Half the width of a beam. One that straddles surfaces less than a pulse apart reads between.
BEAM_RADIUS, PULSE_LENGTH = 0.3 * STEP, 1.5
# With less light than this coming back, a beam may be lost.
SURE_RETURN = 0.08
# The error of the tilt joint's encoder, on each line.
TILT_NOISE = math.radians(0.03)


@dataclass(frozen=True, eq=False)
class LaserSweep:
    """The lines of one nod, in the order that they were taken.

    Attributes:
        ranges, truth: (lines, beams). A beam with no echo reads `MAX_RANGE`.
        seconds: (lines,) the time of each line's first beam.
    """

    ranges: Floats
    truth: Ints
    seconds: Floats


@dataclass(frozen=True)
class Laser:
    """Nods down on even scans and up on odd ones."""

    def scan(self, setup: ScanSetup) -> LabelledScan:
        return self.labelled(setup, self.read(setup))

    def labelled(self, setup: ScanSetup, sweep: LaserSweep) -> LabelledScan:
        """The echoes, unorganised, in the head's frame (x forward, z up) as the nod ends."""
        origins, directions = _beams(setup, sweep.seconds, BEARINGS)
        echoed = sweep.ranges < MAX_RANGE
        in_map = origins[echoed] + directions[echoed] * sweep.ranges[echoed, None]
        pose = setup.motion.poses(sweep.seconds[-1]) @ setup.head
        points = transformed(inverted(pose), in_map).astype(np.float32)
        return setup.labelled(points, None, sweep.truth[echoed], pose, sweep.seconds[-1])

    def read(self, setup: ScanSetup) -> LaserSweep:
        random = setup.noise()
        seconds = setup.index * NOD_SECONDS + LINE_SECONDS * np.arange(LINES)
        tilt_error = random.normal(0, TILT_NOISE, (LINES, 1))
        edges = []
        for side in (-BEAM_RADIUS, BEAM_RADIUS):
            origins, directions = _beams(setup, seconds, BEARINGS + side, tilt_error + side)
            edges.append(setup.world.cast(origins.reshape(-1, 3), directions.reshape(-1, 3)))
        ranges, truth = _echoes(random, *edges)
        return LaserSweep(ranges.reshape(LINES, -1), truth.reshape(LINES, -1), seconds)


def joint_angle(setup: ScanSetup, seconds: Floats) -> Floats:
    """The joint's angle at times during the setup's nod; positive is down."""
    lines = (seconds - setup.index * NOD_SECONDS) / LINE_SECONDS
    swing = STEP * (np.clip(lines, 0, LINES - 1) - LINES // 2)
    return setup.pitch + (-swing if setup.index % 2 else swing)


def _beams(
    setup: ScanSetup, seconds: Floats, bearings: Floats, tilt_error: Floats | float = 0.0
) -> tuple[Floats, Floats]:
    """(lines, beams, 3) origins and directions in the map, each at its own time."""
    times = seconds[:, None] + BEAM_SECONDS * np.arange(len(bearings))
    joint = pitched(joint_angle(setup, times) + tilt_error)
    poses = setup.motion.poses(times) @ setup.head @ joint @ LASER_TO_JOINT
    forward, left = poses[..., :3, 0], poses[..., :3, 1]
    directions = np.cos(bearings)[:, None] * forward + np.sin(bearings)[:, None] * left
    return poses[..., :3, 3], directions


def _echoes(random: Generator, one: Hits, other: Hits) -> tuple[Floats, Ints]:
    """The range and instance of each beam, from what its two edges met."""
    distances = np.minimum([one.distances, other.distances], MAX_RANGE)
    in_pulse = distances <= distances.min(axis=0) + PULSE_LENGTH
    light = in_pulse * np.array([one.returned_light, other.returned_light])
    split = random.random(len(one.distances))
    weights = in_pulse * (light * [split, 1 - split] + 1e-9)
    ranges = np.average(distances, axis=0, weights=weights)
    ranges += DARK_BIAS * (1 - np.maximum(one.reflectance, other.reflectance))
    ranges += random.normal(0, RANGE_NOISE + NOISE_PER_METRE * ranges)
    lost = light.sum(axis=0) / in_pulse.sum(axis=0) <= SURE_RETURN * random.random(len(ranges))
    instances = np.where(weights[0] >= weights[1], one.instances, other.instances)
    return np.where(lost, MAX_RANGE, ranges.round(3)).astype(np.float32), instances * ~lost
