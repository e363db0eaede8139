"""The `desk` preset: things are convex, and so end where their surface creases inward.

Each rule below mends a kind of everyday thing that is not, by saying whether two convex
clumps near each other are one. The numbers are those things' sizes, in metres.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from spatial_context.discovery.grouping.clumps import Clumps
from spatial_context.discovery.grouping.shapes import Shape, describe_parts, shapes_of
from spatial_context.geometry.arrays import Bools, Floats, Ints
from spatial_context.geometry.parts import Parts
from spatial_context.kernels import kernel

ROUNDS = 3  # A mug's inside is whole after one, then joins the outside, then the handle.
TELLING_GROWTH = 0.12  # Of its area. If no clump grew by this, another round seldom pays.
FARTHEST = 0.2  # A monitor is at most this far above its foot.
LEVEL = 0.03  # Heights that differ by less are the same.
NEAR = 0.04  # A gap that missing returns can explain.
CURVED = 0.35  # The typical plane of a curved clump has less than this share of its area.
HOLLOW = 0.012  # Normals that converge by this much for each metre of length.
LIDLESS = 0.65  # The horizontal part of a mean normal.
BULGING = 0.05  # Normals that diverge by this much.
CREASE = -2.0  # Affinity below which two clumps clearly meet in a crease.

# Areas are in square metres. A share is of the larger clump's, and a growth is over its length.
SHRED_AREA, SHRED_SAMPLES = 0.0012, 20  # Less than half of a mouse.
HANDLE_AREA, HANDLE_SHARE, HANDLE_SIZE, HANDLE_GAP = 0.004, 0.12, 0.11, 0.01
LOOP_BREADTH, LOOP_SHARE = 0.04, 0.35  # A mug's handle is thin, but large beside the mug.

CAN_WIDTH, MUG_WIDTH, WIDEST_ROUND_THING = 0.09, 0.15, 0.34
RIM_STEP = 0.016  # Between the tops of a vessel's near and far walls.
VESSEL_GROWTH, VESSEL_GAP = 1.25, 0.08  # Its sides are seen edge-on, and so are missing.
SLIVER_SHARE = 0.3  # A piece of the inside that is too narrow to look hollow.
LINING_HEIGHT, LINING_GROWTH = 0.02, 1.05

BRIM_HEIGHT_SHARE = 0.6
BRIM_HUE, BRIM_SHADE = 0.1, 0.5  # Share of the light, and log ratio: the peak is lit otherwise.
BLACK = 10.0  # Added to each colour, since near black, hue is only noise.

SCREEN_LENGTH, SCREEN_HEIGHT, SCREEN_THINNESS = 0.28, 0.18, 0.45  # From a 13-inch screen up.
NECK_LENGTH, NECK_OVERLAP = 0.12, 0.08  # A neck goes on up behind the screen; a foot does not.
FOOT_OFF_CENTRE, FOOT_SHARE = 0.12, 0.8

LID_LENGTH, LID_HEIGHT, BASE_HEIGHT, BASE_BREADTH = 0.24, 0.13, 0.045, 0.15  # A small laptop.
HINGE_GAP, HINGE_GROWTH = 0.06, 1.25
HINGE_SHARE = 0.62  # Of the base's diagonal.

STEM_HEIGHT, STEM_WIDTH, STEM_LEAN = 0.07, 0.03, 0.6
SHADE_LENGTH, SHADE_HEIGHT, SHADE_GAP = 0.25, 0.22, 0.14

LEAF_SAMPLES, LEAF_GAP = 45, 0.06
LEAF_FILL, BUSH_FILL = 0.5, 0.8  # Area over size squared. A solid has more.
BUSH_SIZE = 0.18


class Meeting(NamedTuple):
    """How two clumps lie to each other: as in `Pairs`, and their greatest width together."""

    aside: float
    apart: float
    affinity: float
    length: float


def desk_things(parts: Parts) -> Clumps:
    clumps, described = Clumps.convex(parts), describe_parts(parts)
    for _ in range(ROUNDS):
        pairs = clumps.pairs(FARTHEST)
        lengths = clumps.joint_widths(pairs.small, pairs.large).max(axis=1)
        meetings = np.column_stack([pairs.aside, pairs.apart, pairs.affinity, lengths])
        chosen, placed = np.zeros(len(pairs), np.bool_), np.zeros(len(clumps), np.bool_)
        ends = np.column_stack([pairs.small, pairs.large])
        _choose(shapes_of(clumps, described), ends, meetings, placed, chosen)
        if not chosen.any():
            break
        small, large = pairs.small[chosen], pairs.large[chosen]
        growth = np.bincount(large, clumps.areas[small], len(clumps)) / clumps.areas
        clumps = clumps.joined(small, large)
        if growth.max() < TELLING_GROWTH:
            break
    return clumps


@kernel
def _choose(shapes: Any, ends: Ints, meetings: Floats, placed: Bools, chosen: Bools) -> None:
    """A clump is a piece of the nearest other at most, or a shred would tie two things together."""
    for pair in range(len(ends)):
        small, large = shapes[ends[pair, 0]], shapes[ends[pair, 1]]
        meeting = Meeting(
            meetings[pair, 0], meetings[pair, 1], meetings[pair, 2], meetings[pair, 3]
        )
        if not placed[ends[pair, 0]] and _is_piece_of(small, large, meeting):
            chosen[pair] = placed[ends[pair, 0]] = True
        elif _is_leaf(small) and (_is_leaf(large) or _is_bush(large)):
            chosen[pair] = meeting.apart < LEAF_GAP
        else:
            chosen[pair] = _is_stem_of(small, large, meeting) or _is_stem_of(large, small, meeting)


@kernel
def _is_piece_of(small: Shape, large: Shape, meeting: Meeting) -> bool:
    return (
        _is_attachment(small, large, meeting)
        or _is_wall_of_vessel(small, large, meeting)
        or _is_lining(small, large, meeting)
        or _is_brim(small, large, meeting)
        or _is_stand(small, large, meeting)
        or _is_lid(small, large, meeting)
        or _is_lid(large, small, meeting)
    )


@kernel
def _is_curved(shape: Shape) -> bool:
    return shape.part_area < CURVED * shape.area


@kernel
def _is_hollow(shape: Shape) -> bool:
    return shape.outward < -HOLLOW * shape.length


@kernel
def _is_attachment(small: Shape, large: Shape, meeting: Meeting) -> bool:
    """A shred, a handle or a bottle's cap: too slight to be a thing beside what it is on."""
    if small.area < SHRED_AREA or small.samples < SHRED_SAMPLES:
        return meeting.apart < NEAR / 2
    loop = small.breadth < LOOP_BREADTH and small.top < large.top + RIM_STEP
    slight = small.area < min(HANDLE_AREA, (LOOP_SHARE if loop else HANDLE_SHARE) * large.area)
    touching = meeting.affinity != 0 and meeting.apart < HANDLE_GAP
    return slight and touching and max(small.length, small.height) < HANDLE_SIZE


@kernel
def _is_wall_of_vessel(small: Shape, large: Shape, meeting: Meeting) -> bool:
    """The inside of a mug or bowl ends at the same rim as the outside, and is no wider.

    A shiny can comes back in pieces, which together are no wider than a can.
    """
    same_rim = abs(large.top - small.top) < RIM_STEP
    if meeting.length < CAN_WIDTH and meeting.apart < LEVEL:
        return same_rim or meeting.affinity > CREASE
    sliver = _is_curved(large) and small.area < SLIVER_SHARE * large.area
    widest = min(VESSEL_GROWTH * max(small.length, large.length), WIDEST_ROUND_THING)
    no_wider = meeting.length < widest
    far_wall = meeting.length < MUG_WIDTH and (_backs(small, large) or _backs(large, small))
    round_ = sliver or _is_hollow(small) or _is_hollow(large)
    return same_rim and (far_wall or (round_ and no_wider and meeting.apart < VESSEL_GAP))


@kernel
def _backs(far: Shape, near: Shape) -> bool:
    """Whether a piece that has no top and does not bulge looks into the back of another."""
    faces = (near.x - far.x) * far.facing_x + (near.y - far.y) * far.facing_y > 0
    lidless = math.hypot(far.facing_x, far.facing_y) > LIDLESS
    return faces and lidless and far.outward < BULGING * far.length and far.z > near.z


@kernel
def _is_lining(small: Shape, large: Shape, meeting: Meeting) -> bool:
    """The bottom of a bowl is hollow or flat, unlike a thing that lies in it.

    Its underside reaches up past its inside, unlike a thing that it stands on.
    """
    if (
        not _is_hollow(large)
        or small.top > large.top
        or meeting.length > LINING_GROWTH * large.length
    ):
        return False
    if small.bottom < large.bottom - LINING_HEIGHT:
        return small.top > large.bottom + LINING_HEIGHT / 2
    return _is_hollow(small) or small.height < LINING_HEIGHT


@kernel
def _is_brim(small: Shape, large: Shape, meeting: Meeting) -> bool:
    """A low flap at the foot of a rounded thing, and of its colour: the peak of a cap."""
    low = small.height < BRIM_HEIGHT_SHARE * large.height
    low &= abs(small.bottom - large.bottom) < LEVEL
    rounded = _is_curved(large) and meeting.length < WIDEST_ROUND_THING
    if not (low and rounded and meeting.affinity != 0 and large.red > 0):
        return False
    light = small.red + small.green + small.blue + 3 * BLACK
    shade = light / (large.red + large.green + large.blue + 3 * BLACK)
    off = abs(small.red + BLACK - shade * (large.red + BLACK))
    off += abs(small.green + BLACK - shade * (large.green + BLACK))
    off += abs(small.blue + BLACK - shade * (large.blue + BLACK))
    return off < BRIM_HUE * light and abs(math.log(shade)) < BRIM_SHADE


@kernel
def _is_stand(stand: Shape, screen: Shape, meeting: Meeting) -> bool:
    """A foot or a neck, beneath the middle of a screen."""
    large = screen.length > SCREEN_LENGTH and screen.height > SCREEN_HEIGHT
    if not (large and screen.breadth < SCREEN_THINNESS * screen.length):
        return False
    lower_edge = 2 * screen.z - screen.top  # Its bottom may be that of the neck already.
    overlap = NECK_OVERLAP if stand.length < NECK_LENGTH else -LEVEL / 2
    beneath = stand.top < lower_edge + overlap and stand.bottom < lower_edge - LEVEL
    central = math.hypot(stand.x - screen.x, stand.y - screen.y) < FOOT_OFF_CENTRE
    smaller = stand.length < FOOT_SHARE * screen.length
    return beneath and central and smaller and meeting.aside < NEAR


@kernel
def _is_lid(lid: Shape, base: Shape, meeting: Meeting) -> bool:
    """An open laptop: one plane that rises from the edge of a base of its width, and faces it."""
    if lid.height < LID_HEIGHT or lid.length < max(LID_LENGTH, HINGE_SHARE * base.length):
        return False
    if base.height > BASE_HEIGHT or base.breadth < BASE_BREADTH or _is_curved(lid):
        return False
    x, y = base.x - lid.x, base.y - lid.y
    ahead, sideways = x * lid.facing_x + y * lid.facing_y, x * lid.facing_y - y * lid.facing_x
    faces = ahead > base.breadth / 3 and abs(sideways) < HINGE_GAP
    hinged = abs(lid.bottom - base.top) < LEVEL and abs(meeting.aside) < HINGE_GAP
    no_wider = meeting.length < HINGE_GROWTH * base.length
    return faces and hinged and no_wider and meeting.affinity != 0


@kernel
def _is_stem_of(rod: Shape, end: Shape, meeting: Meeting) -> bool:
    """A rod holds together what is at its two ends: the foot and the shade of a lamp."""
    slender = rod.area < STEM_WIDTH * rod.height and rod.length < STEM_LEAN * rod.height
    aloft = end.bottom > max(rod.top - 2 * LEVEL, end.ground + SHADE_HEIGHT)
    shade = aloft and end.bottom < rod.top + SHADE_GAP  # It leans out, and hides the rod's end.
    next_piece = end.bottom > rod.top - 2 * LEVEL or end.top < rod.bottom + LEVEL
    at_end = shade or (next_piece and meeting.apart < 2 * NEAR)
    return slender and rod.height > STEM_HEIGHT and at_end and end.length < SHADE_LENGTH


@kernel
def _is_bush(shape: Shape) -> bool:
    """Leaves that have been joined, down to the table."""
    airy = shape.area < BUSH_FILL * shape.length * shape.height
    large = min(shape.length, shape.height) > BUSH_SIZE
    return airy and large and shape.part_samples < LEAF_SAMPLES


@kernel
def _is_leaf(shape: Shape) -> bool:
    """A ragged bit in the air. Those near one another are a plant, or a tangle of wires."""
    thin = shape.area < LEAF_FILL * (shape.length**2 + shape.height**2)
    return thin and shape.part_samples < LEAF_SAMPLES and shape.bottom > shape.ground + LEVEL
