"""Three-vectors. Kernels take them as tuples, which stay in registers."""

import math

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Ints, Vector3

ZERO = (0.0, 0.0, 0.0)


def lengths(vectors: Floats) -> Floats:
    """Of the rows of a table."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def as_tuple(vector: Floats) -> Vector3:
    x, y, z = vector.tolist()
    return x, y, z


@kernel
def at(vectors: Floats, index: int) -> Vector3:
    row = np.uintp(index)  # Unsigned, so that Numba makes no test for counting from the end.
    # Adding a float64 widens float32, so that the kernels below are compiled once.
    return vectors[row, 0] + -0.0, vectors[row, 1] + -0.0, vectors[row, 2] + -0.0


@kernel
def put(vectors: Floats, index: int, a: Vector3) -> None:
    row = np.uintp(index)
    vectors[row, 0], vectors[row, 1], vectors[row, 2] = a


@kernel
def take_transformed(matrix: Floats, vectors: Floats, rows: Ints, taken: Floats) -> Floats:
    """Fill ``taken`` with some rows, each turned by a 3x3 or moved by a 4x4 matrix."""
    x, y, z = at(matrix, 0), at(matrix, 1), at(matrix, 2)
    shift = (matrix[0, 3], matrix[1, 3], matrix[2, 3]) if len(matrix) == 4 else ZERO
    for place in range(len(rows)):
        vector = at(vectors, rows[place])
        put(taken, place, plus((dot(x, vector), dot(y, vector), dot(z, vector)), shift))
    return taken


@kernel
def plus(a: Vector3, b: Vector3) -> Vector3:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@kernel
def minus(a: Vector3, b: Vector3) -> Vector3:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def times(a: Vector3, factor: float) -> Vector3:
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel
def dot(a: Vector3, b: Vector3) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector3, b: Vector3) -> Vector3:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def squared(a: Vector3) -> float:
    return dot(a, a)


@kernel
def unit(a: Vector3) -> Vector3:
    """The direction of a vector; +z for one that has none."""
    length = math.sqrt(squared(a))
    return times(a, 1 / length) if length > 0 else (0.0, 0.0, 1.0)
