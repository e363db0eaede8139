"""Names for the array types in signatures. Docstrings give the shapes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[Any]
Bytes: TypeAlias = NDArray[Any]

Index: TypeAlias = int | np.int64  # Kernels cast to the latter.
Vector2: TypeAlias = tuple[float, float]
Vector3: TypeAlias = tuple[float, float, float]
Sparse: TypeAlias = Any  # SciPy's csr_matrix


def sparse_matrix(*arguments: Any) -> Sparse:
    from scipy.sparse import csr_matrix  # Slow to import, and only appearance needs it.

    return csr_matrix(*arguments)
