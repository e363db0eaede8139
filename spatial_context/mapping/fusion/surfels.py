"""Surfels: spots of surface, each with the votes of the views that saw it.

A surfel's *owner* is the number of the group that it belongs to. Some groups have a record.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Bools, Bytes, Floats, Index, Ints

# Metres between the surfels of each level. A thing gets a few hundred, whatever its size.
SPACINGS = np.array([0.02, 0.04, 0.08, 0.16])
COARSEST = len(SPACINGS) - 1
_SURFELS_IN_VIEW = 60
TILE = 2.0  # m
BACKGROUND = 0  # As an owner.
VOTES = 24  # A surfel keeps at most so many.
HORIZONTAL = 0.7  # A surface counts as horizontal if the z of its normal is larger.
_PRIMES = (73856093, 19349663, 83492791)  # Teschner's spatial hash.

SURFEL = np.dtype(
    [
        ("point", "<f8", 3),
        ("born", "<f8"),  # By the map's clock.
        ("normal", "<f4", 3),
        ("owner", "<i4"),
        ("color", "u1", 4),  # The last is 0 if the scan had no colour.
        ("level", "i1"),
        ("misses", "u1"),  # Views that found it empty, since one found it present.
        ("voters", "u1"),
        ("backers", "u1"),  # Those of the voters that took it for part of an object.
        ("votes", "<u4", VOTES),
    ]
)

Tile = tuple[int, int]
_NO_ROWS = np.zeros(0, np.int64)


def level_for(areas: Floats) -> Ints:
    """The level that suits an object with this many square metres in view."""
    spacings = np.sqrt(np.maximum(areas, 1e-9) / _SURFELS_IN_VIEW)
    return np.log2(spacings / SPACINGS[0]).round().clip(0, COARSEST).astype(np.int8)


def colors_of(surfels: Floats) -> Bytes:
    """(N, 3) RGB, or (0, 3) if none was seen in colour."""
    colors = surfels["color"]
    return (colors if colors[:, 3].any() else colors[:0])[:, :3].copy()


class Surfels:
    """A table of `SURFEL` rows, found by tile and by owner, so that no step reads all of it.

    Attributes:
        members: The rows of each owner but the background.
        unsaved: The tiles that have changed.
    """

    def __init__(self, stored: Floats | None = None) -> None:
        self.table = np.zeros(0, SURFEL)
        self.tiles: dict[Tile, Ints] = {}
        self.members: dict[int, Ints] = {}
        self.unsaved: set[Tile] = set()
        self._free: list[int] = []
        if stored is not None:
            rows = self.add(stored)
            self.assign(rows, stored["owner"])
            self.unsaved.clear()

    def __len__(self) -> int:
        return len(self.table) - len(self._free)

    def rows(self) -> Ints:
        return np.concatenate([_NO_ROWS, *self.tiles.values()])

    def near(self, low: Floats, high: Floats) -> Ints:
        """The rows in all tiles that a rectangle touches."""
        return np.concatenate([_NO_ROWS, *map(self.tiles.__getitem__, self.tiles_in(low, high))])

    def tiles_in(self, low: Floats, high: Floats) -> list[Tile]:
        xs, ys = (range(int(low[i] // TILE), int(high[i] // TILE) + 1) for i in (0, 1))
        if len(xs) * len(ys) > len(self.tiles):
            return [(x, y) for x, y in self.tiles if x in xs and y in ys]
        return [(x, y) for x in xs for y in ys if (x, y) in self.tiles]

    def geometry(self, rows: Ints) -> tuple[Floats, Floats]:
        """Points and normals. Four times as fast as indexing the table's fields."""
        points, normals = np.empty((len(rows), 3)), np.empty((len(rows), 3), np.float32)
        _gather(self.table, rows, points, normals)
        return points, normals

    def of_owners(self, owners: Iterable[int]) -> Ints:
        return np.concatenate([_NO_ROWS, *map(self.members.__getitem__, owners)])

    def add(self, surfels: Floats) -> Ints:
        """Returns their rows, which are those of removed surfels where there are such."""
        if len(surfels) > len(self._free):
            size = len(self.table)
            grown = np.zeros(size + size // 2 + len(surfels), SURFEL)
            grown[:size] = self.table
            self.table = grown
            self._free[:0] = range(len(grown) - 1, size - 1, -1)
        kept = len(self._free) - len(surfels)
        rows = np.array(self._free[kept:][::-1], np.int64)
        del self._free[kept:]
        self.table[rows] = surfels
        x, y = (surfels["point"][:, :2] // TILE).T
        for key, added in _grouped(x + 1j * y, rows):
            tile = int(key.real), int(key.imag)
            self.unsaved.add(tile)
            self.tiles[tile] = np.concatenate([self.tiles.get(tile, _NO_ROWS), added])
        return rows

    def remove(self, rows: Ints) -> None:
        if not len(rows):
            return
        levels = self.table["level"]
        levels[rows] = -1  # Marks them as removed.
        owners = set(self.table["owner"][rows].tolist()) - {BACKGROUND}
        tiles = self._tiles_of(rows)
        self.unsaved |= tiles
        indices: list[tuple[dict, Iterable]] = [(self.tiles, tiles), (self.members, owners)]
        for index, keys in indices:
            for key in keys:
                index[key] = index[key][levels[index[key]] >= 0]
                if not len(index[key]):
                    del index[key]
        self._free.extend(rows.tolist())

    def assign(self, rows: Ints, owners: Ints, former: Iterable[int] = ()) -> None:
        """Give new owners to rows, among which are all those of the ``former`` owners."""
        for owner in former:
            del self.members[owner]
        changed = self.table["owner"][rows] != owners
        self.table["owner"][rows] = owners
        self.unsaved |= self._tiles_of(rows[changed])
        self.members.update(_grouped(owners, rows))
        self.members.pop(BACKGROUND, None)

    def _tiles_of(self, rows: Ints) -> set[Tile]:
        x, y = (self.table["point"][rows, :2] // TILE).astype(int).T.tolist()
        return set(zip(x, y, strict=True))


@kernel
def _gather(table: Floats, rows: Ints, points: Floats, normals: Floats) -> None:
    for index in range(len(rows)):
        surfel = table[rows[index]]
        for axis in range(3):
            points[index, axis], normals[index, axis] = surfel.point[axis], surfel.normal[axis]


def _grouped(keys: Ints, rows: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct key with its rows."""
    order = keys.argsort(kind="stable")
    keys, rows = keys[order], rows[order]
    bounds = [0, *(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist(), len(keys)]
    for start, stop in pairwise(bounds if len(keys) else ()):
        yield keys.item(start), rows[start:stop].copy()


@kernel
def uncovered(
    known: Floats, wanted: Ints, samples: Floats, levels: Ints, usable: Bools
) -> tuple[Bools, Bools]:
    """One sample for each voxel of its level that has no surfel yet; and the crowded surfels.

    Args:
        known: (N, 3) surfels.
        wanted: (N,) the level at which each is one too many, if its voxel has another.
    """
    size = 1 << int(np.log2(len(SPACINGS) * len(known) + len(samples) + 1.0) + 1.5)
    taken, crowded = np.zeros(size, np.int64), np.zeros(len(known), np.bool_)
    for index in range(len(known)):
        for level in range(len(SPACINGS)):
            if not _claim(taken, known, index, level) and level == wanted[index]:
                crowded[index] = True
    chosen = np.zeros(len(samples), np.bool_)
    for index in range(len(samples)):
        chosen[index] = usable[index] and _claim(taken, samples, index, np.int64(levels[index]))
    return chosen, crowded


@kernel
def _claim(taken: Ints, points: Floats, index: int, level: Index) -> bool:
    """Enter a point's voxel in a hash set. False if it was there."""
    key = mixed = level + 1
    for axis in range(3):
        # The offset keeps a floor at 0 from lying between two layers of voxels.
        step = math.floor(points[index, axis] * (1 / SPACINGS[0]) + 2.7) >> level & 0xFFFFF
        key, mixed = key << 20 | step, mixed + step * _PRIMES[axis]
    slot = mixed >> 8 & (len(taken) - 1)
    while taken[slot] and taken[slot] != key:
        slot = (slot + 1) & (len(taken) - 1)
    free = taken[slot] == 0
    taken[slot] = key
    return free
