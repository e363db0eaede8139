"""Office furniture, in sizes and designs drawn at random."""

import math

import numpy as np
from numpy.random import Generator

from spatial_context.simulation.furnishing.materials import (
    BLACK,
    CHARCOAL,
    CHROME,
    FABRICS,
    GREY,
    PAINTS,
    SILVER,
    WHITE,
    WOODS,
    pick,
)
from spatial_context.simulation.raycasting.solids import (
    Material,
    Solid,
    Thing,
    ball,
    bent_rod,
    block,
    cone,
    leaned,
    rod,
    tube,
)

SIDES = (-1, 1)
CORNERS = ((-1, -1), (-1, 1), (1, -1), (1, 1))


def swivel_chair(random: Generator) -> Thing:
    width, level = random.uniform(0.45, 0.5), random.uniform(0.4, 0.45)
    fabric, spokes = pick(random, FABRICS), np.arange(5) * math.tau / 5 + random.uniform(0, 1)
    solids = [
        block((0, 0, level), (width, 0.46, 0.07), fabric, 0.03),
        cone((0, 0, 0.08), 0.028, level - 0.08, CHARCOAL),
        *bent_rod([(0, 0.1, level - 0.02), (0, 0.28, level), (0, 0.31, level + 0.3)], 0.022, BLACK),
    ]
    back = block((0, 0, 0), (0.92 * width, 0.06, random.uniform(0.32, 0.5)), fabric, 0.03)
    hinge = (0, 0.24, level + random.uniform(0.1, 0.17))
    solids += leaned([back], hinge, random.uniform(0.05, 0.2))
    for x, y in 0.3 * np.column_stack([np.cos(spokes), np.sin(spokes)]):
        solids.append(rod((0, 0, 0.12), (x, y, 0.07), 0.02, CHARCOAL))
        solids.append(ball((x, y, 0), (0.055,) * 3, BLACK))
    if random.random() < 0.6:
        for x in (-width / 2 - 0.03, width / 2 + 0.03):
            solids.append(rod((0.85 * x, 0.05, level), (x, 0.05, 0.65), 0.016, BLACK))
            solids.append(block((x, 0.02, 0.64), (0.06, 0.26, 0.03), BLACK, 0.012))
    return Thing.of("Chair", solids)


def four_legged_chair(random: Generator) -> Thing:
    width, level = random.uniform(0.41, 0.46), random.uniform(0.42, 0.45)
    shell = pick(random, WOODS + FABRICS)
    frame, radius = (shell, 0.019) if shell in WOODS else (CHROME, 0.012)
    side, top = width / 2 - 0.02, random.uniform(0.8, 0.9)
    solids = _seat_and_back(random, width, level, top, shell)
    for x in (-side, side):
        solids.append(rod((1.08 * x, -0.21, 0), (x, -0.18, level), radius, frame))
        solids += bent_rod([(x, 0.25, 0), (x, 0.2, level), (x, 0.265, top - 0.03)], radius, frame)
    return Thing.of("Chair", solids)


def cantilever_chair(random: Generator) -> Thing:
    width, level = random.uniform(0.44, 0.5), random.uniform(0.42, 0.45)
    side, top = width / 2, random.uniform(0.82, 0.92)
    solids = _seat_and_back(random, width, level, top, pick(random, FABRICS))
    profile = [(0.26, 0.013), (-0.21, 0.013), (-0.2, level), (0.2, level), (0.265, top - 0.03)]
    half_frame = [(side, y, z) for y, z in profile]
    frame = [(-x, y, z) for x, y, z in reversed(half_frame)] + half_frame
    return Thing.of("Chair", solids + bent_rod(frame, 0.013, CHROME))


def couch(random: Generator) -> Thing:
    seats, depth = int(random.integers(2, 4)), random.uniform(0.78, 0.9)
    seat, arm = random.uniform(0.52, 0.62), random.uniform(0.1, 0.2)
    fabric, width, lift = pick(random, FABRICS), seats * seat, random.uniform(0.04, 0.12)
    back, arm_top = random.uniform(0.74, 0.86), random.uniform(0.55, 0.64)
    solids = [
        block((0, 0, lift), (width, depth, 0.3 - lift), fabric, 0.02),
        block((0, depth / 2 - 0.07, lift), (width, 0.14, back - lift - 0.05), fabric, 0.04),
    ]
    for x in (np.arange(seats) - (seats - 1) / 2) * seat:
        solids.append(block((x, -0.08, 0.29), (seat, depth - 0.16, 0.15), fabric, 0.05))
        cushion = block((0, 0, 0), (seat, 0.16, back - 0.42), fabric, 0.06)
        solids += leaned([cushion], (x, depth / 2 - 0.24, 0.42), 0.2)
    for x in (-(width + arm) / 2, (width + arm) / 2):
        solids.append(block((x, 0, lift), (arm, depth, arm_top - lift), fabric, 0.04))
    solids += [cone((x * width / 2, y * 0.33, 0), 0.025, lift, BLACK) for x, y in CORNERS]
    return Thing.of("Couch", solids)


def poster_board(random: Generator) -> Thing:
    width, top = random.uniform(0.85, 1.2), random.uniform(1.75, 1.95)
    bottom, on_easel = random.uniform(0.7, 0.9), random.random() < 0.35
    height, paint = top - bottom, pick(random, PAINTS)
    poster = block((0, -0.013, bottom + 0.1), (0.7 * width, 0.001, height - 0.2), paint)
    solids = [block((0, 0, bottom), (width, 0.025, height), WHITE), poster]
    if on_easel:
        for i in SIDES:
            solids.append(rod((i * 0.42 * width, 0.03, 0), (i * 0.1, 0.03, top), 0.015, SILVER))
        prop = rod((0, 0.4, 0), (0, 0.0, 0.9 * top), 0.015, SILVER)
        return Thing.of("PosterBoard", [*leaned(solids, (0, -0.25, 0), 0.13), prop])
    for x in (-width / 2, width / 2):
        solids.append(cone((x, 0, 0.04), 0.016, top - 0.04, SILVER))
        solids.append(block((x, 0, 0), (0.04, 0.52, 0.045), SILVER, 0.01))
    crossbar = rod((-width / 2, 0, 0.25), (width / 2, 0, 0.25), 0.012, SILVER)
    return Thing.of("PosterBoard", [*solids, crossbar])


def waste_bin(random: Generator) -> Thing:
    height, paint = random.uniform(0.3, 0.45), pick(random, (CHARCOAL, GREY, SILVER, PAINTS[1]))
    radius, design = random.uniform(0.11, 0.15), random.integers(3)
    if design == 0:
        return Thing.of("Bin", [tube((0, 0, 0), radius, height, paint, random.uniform(1.1, 1.3))])
    if design == 1:
        lid = ball((0, 0, height - 0.04), (2.1 * radius, 2.1 * radius, 0.08), paint)
        return Thing.of("Bin", [cone((0, 0, 0), radius, height, paint), lid])
    lid = block((0, 0, height - 0.02), (2.4 * radius, 1.9 * radius, 0.04), BLACK, 0.015)
    body = block((0, 0, 0), (2.3 * radius, 1.8 * radius, height), paint, 0.03)
    return Thing.of("Bin", [body, lid])


def divider(random: Generator) -> Thing:
    width, height = random.uniform(1.1, 1.6), random.uniform(1.25, 1.6)
    lift, thickness = random.uniform(0.03, 0.1), random.uniform(0.04, 0.06)
    fabric = pick(random, FABRICS[:4])
    solids = [block((0, 0, lift), (width, thickness, height - lift), fabric, 0.02)]
    for x in (-0.38 * width, 0.38 * width):
        solids.append(block((x, 0, 0), (0.05, 0.38, 0.02), SILVER))
        solids.append(cone((x, 0, 0), 0.015, lift + 0.02, SILVER))
    return Thing.of("Divider", solids)


def table(random: Generator, width: float, depth: float) -> Thing:
    height, top = random.uniform(0.72, 0.77), pick(random, WOODS)
    under, frame = height - 0.028, pick(random, (SILVER, CHARCOAL, WHITE))
    solids = [block((0, 0, under), (width, depth, 0.028), top, 0.004)]
    x, y, design = width / 2 - 0.05, depth / 2 - 0.05, random.integers(3)
    if design == 0:
        solids += [block((i * x, j * y, 0), (0.045, 0.045, under), frame) for i, j in CORNERS]
    elif design == 1:
        solids += [block((i * x, 0, 0), (0.05, 0.09, under), frame) for i in SIDES]
        solids += [block((i * x, 0, 0), (0.06, 2 * y, 0.03), frame, 0.01) for i in SIDES]
    else:
        solids += [block((i * x, 0, 0), (0.025, 2 * y, under), top) for i in SIDES]
    return Thing.of("Table", solids)


def cabinet(random: Generator) -> Thing:
    """A cupboard with two doors, or open shelves with rows of binders."""
    width, depth, height = random.uniform((0.75, 0.36, 1.0), (1.0, 0.45, 1.9))
    wood = pick(random, (*WOODS, WHITE))
    if random.random() < 0.5:
        handle = (0.015, 0.05, 0.14)
        handles = [block((x, -depth / 2, 0.5 * height), handle, SILVER) for x in (-0.04, 0.04)]
        return Thing.of("Cabinet", [block((0, 0, 0), (width, depth, height), wood), *handles])
    solids = [block((i * width / 2, 0, 0), (0.02, depth, height), wood) for i in SIDES]
    solids.append(block((0, depth / 2, 0), (width, 0.01, height), wood))
    levels = np.linspace(0.04, height - 0.02, int(height / 0.36) + 1)
    solids += [block((0, 0, level), (width, depth, 0.02), wood) for level in levels]
    for level in levels[:-1]:
        for x in np.arange(0.05, width * random.uniform(0.3, 0.95), 0.07) - width / 2:
            size = (0.065, random.uniform(0.22, 0.29), random.uniform(0.24, 0.31))
            solids.append(block((x, 0, level + 0.02), size, pick(random, PAINTS)))
    return Thing.of("Cabinet", solids)


def _seat_and_back(
    random: Generator, width: float, level: float, top: float, material: Material
) -> list[Solid]:
    height, padding = random.uniform(0.18, 0.34), 0.02 if material in WOODS else 0.045
    back = block((0, 0, -height), (width, padding, height), material, 0.02)
    seat = block((0, 0, level), (width, 0.43, padding), material, 0.02)
    return [seat, *leaned([back], (0, 0.25, top), 0.15)]
