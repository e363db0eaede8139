"""Cubic cells of space, named by integer keys and numbered through a hash table."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry import Ints, Vector3
from spatial_context.kernels import kernel
from spatial_context.segmentation.sampling.samples import NONE

BITS = 21  # Of a key, for each axis.
X, Y, Z = 1 << 2 * BITS, 1 << BITS, 1  # What one step along each axis adds to a key.
FIRST_TABLE_BITS = 17  # Half a megabyte, which stays in the processor's cache.
_MIDDLE = 1 << BITS - 1
_GOLDEN = -7046029254386353131  # 2^64 divided by the golden ratio, as an int64.


@dataclass(frozen=True, eq=False)
class Cells:
    """The distinct cells that some items fall in, numbered as they first occur.

    Attributes:
        of_item: int32 cell of each item, or `NONE`.
        keys: Of each cell.
    """

    of_item: Ints
    keys: Ints

    @classmethod
    def of(cls, keys: Ints, doublings: int) -> "Cells":
        """Cells 2^``doublings`` steps wide around the items' keys; a key of `NONE` has none."""
        mask = cell_mask(doublings)
        of_item, count = np.empty(len(keys), np.int32), NONE
        bits = min(FIRST_TABLE_BITS, len(keys).bit_length() + 2)
        while count == NONE:
            table, distinct = np.full(1 << bits, NONE, np.int32), np.empty(1 << bits - 1, np.int64)
            count, bits = _number(keys, mask, table, distinct, of_item), bits + 2
        return cls(of_item, distinct[:count])


def cell_mask(doublings: int) -> int:
    """The bits of a key that a cell 2^``doublings`` steps wide shares."""
    return ~(((1 << doublings) - 1) * (X + Y + Z))


@kernel
def key_of(point: Vector3, steps_per_metre: float) -> int:
    x = math.floor(point[0] * steps_per_metre) + _MIDDLE
    y = math.floor(point[1] * steps_per_metre) + _MIDDLE
    z = math.floor(point[2] * steps_per_metre) + _MIDDLE
    return x * X + y * Y + z * Z


@kernel
def _find_slot(table: Ints, keys: Ints, key: int) -> int:
    """The slot that holds a key's cell, or the empty one that would."""
    mixed = key * _GOLDEN
    slot = ((mixed ^ mixed >> 32) * _GOLDEN >> 32) & (len(table) - 1)
    while table[slot] != NONE and keys[table[slot]] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def _number(keys: Ints, mask: int, table: Ints, distinct: Ints, of_item: Ints) -> int:
    """The number of cells, or `NONE` if the table is too small for them."""
    count = 0
    for item in range(len(keys)):
        if keys[item] == NONE:
            of_item[item] = NONE
            continue
        key = keys[item] & mask
        slot = _find_slot(table, distinct, key)
        if table[slot] == NONE:
            if count == len(distinct):
                return NONE
            table[slot], distinct[count], count = count, key, count + 1
        of_item[item] = table[slot]
    return count
