"""What stands on desks, in sizes and designs drawn at random. Labels are KTH-3D-Total's."""

import math

import numpy as np
from numpy.random import Generator

from spatial_context.simulation.furnishing.materials import (
    BLACK,
    CASINGS,
    CHARCOAL,
    GREY,
    PAINTS,
    SILVER,
    WHITE,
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

KEY_PITCH = 0.019
SCREEN_REFLECTANCE = 0.55
COFFEE = Material((74, 46, 28))
CARDBOARD, TAPE = Material((190, 150, 104)), Material((214, 184, 140))
WALLPAPERS = ((38, 92, 158), (30, 116, 128), (84, 66, 138))


def monitor(random: Generator) -> Thing:
    width, lift = random.uniform(0.46, 0.6), random.uniform(0.07, 0.14)
    height, casing = width * random.uniform(0.58, 0.66), pick(random, CASINGS)
    panel = _display(random, width, height, 0.025, casing)
    panel.append(block((0, 0.025, 0.2 * height), (0.6 * width, 0.04, 0.6 * height), casing, 0.018))
    if random.random() < 0.5:
        foot = cone((0, 0.03, 0), random.uniform(0.09, 0.11), 0.014, casing, taper=0.9)
    else:
        foot = block((0, 0.03, 0), (random.uniform(0.2, 0.26), 0.18, 0.014), casing, 0.006)
    neck = block((0, 0.065, 0), (0.06, 0.03, lift + height / 2), casing, 0.01)
    return Thing.of("Monitor", [foot, neck, *leaned(panel, (0, 0, lift), random.uniform(0, 0.15))])


def keyboard(random: Generator) -> Thing:
    columns, casing = int(random.integers(21, 24)), pick(random, (*CASINGS, WHITE))
    size = (columns * KEY_PITCH + 0.02, random.uniform(0.135, 0.165), random.uniform(0.012, 0.02))
    keys = _keys(columns, size[2], 0.007, WHITE if casing in (WHITE, SILVER) else GREY)
    body = [block((0, 0, 0), size, casing, 0.005), *keys]
    return Thing.of("Keyboard", leaned(body, (0, 0, 0.003), -0.04))


def mouse(random: Generator) -> Thing:
    width, length = random.uniform(0.058, 0.068), random.uniform(0.1, 0.12)
    height, casing = random.uniform(0.033, 0.04), pick(random, (*CASINGS, WHITE))
    sole = block((0, 0, 0), (0.85 * width, 0.8 * length, 0.5 * height), casing, 0.01)
    wheel = ball((0, 0.25 * length, 0.6 * height), (0.007, 0.018, 0.018), GREY)
    return Thing.of("Mouse", [sole, ball((0, 0, 0), (width, length, height), casing), wheel])


def mug(random: Generator) -> Thing:
    radius, height = random.uniform(0.037, 0.044), random.uniform(0.088, 0.11)
    glaze = pick(random, (*PAINTS, WHITE))
    arc = np.linspace(0, math.pi, 6)
    handle = [(radius + 0.03 * math.sin(a), 0, height * (0.52 + 0.28 * math.cos(a))) for a in arc]
    coffee = cone((0, 0, 0), 0.97 * radius, height * random.uniform(0.2, 0.8), COFFEE)
    cup = tube((0, 0, 0), radius, height, glaze, taper=random.uniform(1, 1.1))
    return Thing.of("Mug", [cup, coffee, *bent_rod(handle, 0.006, glaze)])


def lamp(random: Generator) -> Thing:
    height, reach = random.uniform(0.4, 0.55), random.uniform(0.1, 0.2)
    paint = pick(random, (*PAINTS, CHARCOAL, SILVER))
    arm = bent_rod([(0, 0.02, 0.02), (0, 0.08, 0.6 * height), (0, -reach, height)], 0.009, SILVER)
    shade = cone((0, 0, -0.09), random.uniform(0.065, 0.085), 0.12, paint, taper=0.35)
    foot = cone((0, 0, 0), random.uniform(0.07, 0.09), 0.025, paint, taper=0.85)
    return Thing.of("Lamp", [foot, *arm, *leaned([shade], (0, -reach, height), -0.4)])


def laptop(random: Generator) -> Thing:
    width, casing = random.uniform(0.31, 0.37), pick(random, CASINGS)
    depth = 0.68 * width
    lid = _display(random, width, depth, 0.008, casing)
    lid = leaned(lid, (0, depth / 2, 0.015), random.uniform(0.15, 0.4))
    base = block((0, 0, 0), (width, depth, 0.018), casing, 0.006)
    keys = leaned(_keys(14, 0.018, 0.002, BLACK), (0, 0.03, 0), 0.0)
    return Thing.of("Laptop", [base, *keys, *lid])


def book(random: Generator) -> Thing:
    width, thickness = random.uniform(0.14, 0.2), random.uniform(0.02, 0.05)
    length, cover = width * random.uniform(1.3, 1.5), pick(random, PAINTS)
    boards = [block((0, 0, z), (width, length, 0.003), cover) for z in (0, thickness - 0.003)]
    spine = block((-width / 2, 0, 0), (0.004, length, thickness), cover)
    pages = block((0, 0, 0.003), (width - 0.006, length - 0.006, thickness - 0.006), WHITE)
    title = block((0, 0.2 * length, thickness), (0.6 * width, 0.03, 0.0002), WHITE)
    return Thing.of("Book", [*boards, spine, pages, title])


def papers(random: Generator) -> Thing:
    thickness = random.uniform(0.002, 0.008)
    rows = np.arange(-0.11, 0.12, 0.018)
    lines = [block((0, y, thickness), (0.16, 0.003, 0.0002), GREY) for y in rows]
    return Thing.of("Papers", [block((0, 0, 0), (0.21, 0.297, thickness), WHITE), *lines])


def pen(random: Generator) -> Thing:
    return Thing.of("Pen", [rod((0, -0.07, 0.005), (0, 0.07, 0.005), 0.005, pick(random, PAINTS))])


def pen_stand(random: Generator) -> Thing:
    radius, height = random.uniform(0.035, 0.045), random.uniform(0.09, 0.11)
    tips = [(radius * math.cos(a), radius * math.sin(a), 0.155) for a in random.uniform(0, 7, 5)]
    pens = [rod((0, 0, 0.005), tip, 0.0045, pick(random, PAINTS)) for tip in tips]
    return Thing.of("PenStand", [tube((0, 0, 0), radius, height, pick(random, CASINGS)), *pens])


def bottle(random: Generator) -> Thing:
    radius, height = random.uniform(0.031, 0.04), random.uniform(0.14, 0.19)
    paint = pick(random, (*PAINTS, SILVER))
    shoulder = cone((0, 0, height), radius, 0.04, paint, taper=0.42)
    cap = cone((0, 0, height + 0.04), 0.46 * radius, 0.022, pick(random, (WHITE, CHARCOAL)))
    return Thing.of("Bottle", [cone((0, 0, 0), radius, height, paint), shoulder, cap])


def headphones(random: Generator) -> Thing:
    span, casing = random.uniform(0.06, 0.075), pick(random, CASINGS)
    arc = np.linspace(0, math.pi, 8)
    band = [(1.2 * span * math.cos(a), 0.13 * math.sin(a) - 0.04, 0.04) for a in arc]
    cups = [block((x, -0.05, 0), (0.04, 0.09, 0.075), casing, 0.02) for x in (-span, span)]
    return Thing.of("Headphones", [*cups, *bent_rod(band, 0.011, casing)])


def carton(random: Generator, scale: float = 1.0) -> Thing:
    width, depth, height = scale * random.uniform((0.1, 0.07, 0.05), (0.2, 0.14, 0.14))
    tape = block((0, 0, 0), (width + 0.0004, 0.25 * depth, height + 0.0002), TAPE)
    return Thing.of("Carton", [block((0, 0, 0), (width, depth, height), CARDBOARD), tape])


def _display(
    random: Generator, width: float, height: float, thickness: float, casing: Material
) -> list[Solid]:
    """An upright screen that shows two windows."""

    def picture(x: float, z: float, across: float, up: float, layer: int, color: tuple) -> Solid:
        base = (x * width, -0.0002 * layer, z * height)
        size = (across * width, thickness, up * height)
        return block(base, size, Material(color, SCREEN_REFLECTANCE, emissive=True))

    left, right = random.uniform((-0.24, 0.16), (-0.14, 0.24))
    return [
        block((0, 0, 0), (width, thickness, height), casing, 0.004),
        picture(0, 0.06, 0.94, 0.89, 1, pick(random, WALLPAPERS)),
        picture(left, 0.24, 0.42, 0.62, 2, (232, 235, 240)),
        picture(right, 0.14, 0.4, 0.5, 3, (34, 38, 48)),
    ]


def _keys(columns: int, level: float, height: float, material: Material) -> list[Solid]:
    size = (0.8 * KEY_PITCH, 0.8 * KEY_PITCH, height)
    # Columns 14 and 18 are the gaps before the arrows and the number pad.
    xs = (np.setdiff1d(range(columns), (14, 18)) - (columns - 1) / 2) * KEY_PITCH
    ys = (np.arange(6) - 2.5) * KEY_PITCH
    return [block((x, y, level), size, material) for y in ys for x in xs]
