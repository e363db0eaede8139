"""Cubic cells of space, named by integer keys and numbered through a hash table.

Sorting is slower: for a million points of a room, ``np.unique`` takes 59 ms against 26 ms here.
"""

import math

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Ints, Vector3
from spatial_context.segmentation.sampling.samples import NONE

BITS = 21  # Of a key, for each axis.
X, Y, Z = 1 << (2 * BITS), 1 << BITS, 1  # What one step along each axis adds to a key.
FIRST_TABLE_BITS = 17  # Half a megabyte, which stays in the processor's cache.
_MIDDLE = 1 << (BITS - 1)
_GOLDEN = -7046029254386353131  # 2^64 divided by the golden ratio, as an int64.


def number_cells(keys: Ints, doublings: int) -> tuple[Ints, Ints]:
    """Number the cells, 2^``doublings`` steps wide, that the keys fall in, as they first occur.

    Returns:
        The int32 cell of each key, which is `NONE` for a key of `NONE`; and the key of each cell.
    """
    mask, cell_of = cell_mask(doublings), np.empty(len(keys), np.int32)
    bits = min(FIRST_TABLE_BITS, len(keys).bit_length() + 2)
    while True:
        table, distinct = np.full(1 << bits, NONE, np.int32), np.empty(1 << (bits - 1), np.int64)
        count = _number(keys, mask, table, distinct, cell_of)
        if count != NONE:
            return cell_of, distinct[:count]
        bits += 2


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
    slot = ((mixed ^ (mixed >> 32)) * _GOLDEN >> 32) & (len(table) - 1)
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
            table[slot], distinct[count] = count, key
            count += 1
        of_item[item] = table[slot]
    return count
