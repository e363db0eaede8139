"""The nodding SICK laser of Shin et al.: 100° by 60° in steps of 0.25°, at 15° a second."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from spatial_context.geometry import Floats, Ints, LabelledScan
from spatial_context.geometry.rigid import inverted, rigid, transformed
from spatial_context.simulation.shots import Shot, pitched
from spatial_context.simulation.world import Hits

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
class Nod:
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
    """Nods down on even shots and up on odd ones."""

    def scan(self, shot: Shot) -> LabelledScan:
        return self.labelled(shot, self.read(shot))

    def labelled(self, shot: Shot, nod: Nod) -> LabelledScan:
        """The echoes, unorganised, in the head's frame (x forward, z up) as the nod ends."""
        origins, directions = self._beams(shot, nod.seconds, BEARINGS)
        echoed = nod.ranges < MAX_RANGE
        in_map = origins[echoed] + directions[echoed] * nod.ranges[echoed, None]
        pose = shot.motion.poses(nod.seconds[-1]) @ shot.head
        points = transformed(inverted(pose), in_map).astype(np.float32)
        return shot.labelled(points, None, nod.truth[echoed], pose, nod.seconds[-1])

    def read(self, shot: Shot) -> Nod:
        random = shot.noise()
        seconds = shot.index * NOD_SECONDS + LINE_SECONDS * np.arange(LINES)
        tilt_error = random.normal(0, TILT_NOISE, (LINES, 1))
        edges = []
        for side in (-BEAM_RADIUS, BEAM_RADIUS):
            origins, directions = self._beams(shot, seconds, BEARINGS + side, tilt_error + side)
            edges.append(shot.world.cast(origins.reshape(-1, 3), directions.reshape(-1, 3)))
        ranges, truth = _echoes(random, *edges)
        return Nod(ranges.reshape(LINES, -1), truth.reshape(LINES, -1), seconds)

    def tilt(self, shot: Shot, seconds: Floats) -> Floats:
        """The joint's angle at times during the shot's nod; positive is down."""
        lines = (seconds - shot.index * NOD_SECONDS) / LINE_SECONDS
        swing = STEP * (np.clip(lines, 0, LINES - 1) - LINES // 2)
        return shot.pitch + (-swing if shot.index % 2 else swing)

    def _beams(
        self, shot: Shot, seconds: Floats, bearings: Floats, tilt_error: Floats | float = 0.0
    ) -> tuple[Floats, Floats]:
        """(lines, beams, 3) origins and directions in the map, each at its own time."""
        times = seconds[:, None] + BEAM_SECONDS * np.arange(len(bearings))
        joint = pitched(self.tilt(shot, times) + tilt_error)
        poses = shot.motion.poses(times) @ shot.head @ joint @ LASER_TO_JOINT
        forward, left = poses[..., :3, 0], poses[..., :3, 1]
        directions = np.cos(bearings)[:, None] * forward + np.sin(bearings)[:, None] * left
        return poses[..., :3, 3], directions


def _echoes(random: Generator, one: Hits, other: Hits) -> tuple[Floats, Ints]:
    """The range and instance of each beam, from what its two edges met."""
    distances = np.minimum([one.distances, other.distances], MAX_RANGE)
    heard = distances <= distances.min(axis=0) + PULSE_LENGTH
    light = heard * np.array([one.returned_light, other.returned_light])
    split = random.random(len(one.distances))
    weights = heard * (light * [split, 1 - split] + 1e-9)
    ranges = np.average(distances, axis=0, weights=weights)
    ranges += DARK_BIAS * (1 - np.maximum(one.echo, other.echo))
    ranges += random.normal(0, RANGE_NOISE + NOISE_PER_METRE * ranges)
    lost = light.sum(axis=0) / heard.sum(axis=0) <= SURE_RETURN * random.random(len(ranges))
    instances = np.where(weights[0] >= weights[1], one.instances, other.instances)
    return np.where(lost, MAX_RANGE, ranges.round(3)).astype(np.float32), instances * ~lost
