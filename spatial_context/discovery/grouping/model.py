"""The two fitted scorers: whether two groups belong together, and whether one is a whole thing."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.common.networks import Network, sigmoid
from spatial_context.discovery.grouping.agglomeration import Merges, MergeTree
from spatial_context.errors import InputError
from spatial_context.geometry import Floats, Ints

SHIPPED = Path(__file__).with_name("grouping.npz")
FORMAT = 1  # Goes up whenever a feature changes its meaning.
# The scorer of wholes gives the chance that a group overlaps a thing by more than each of these.
OVERLAPS = (0.5, 0.7, 0.85, 0.95)


@dataclass(frozen=True, eq=False)
class GroupingModel:
    """Both networks read `ScorerInputs`.

    Attributes:
        source: What it was fitted to.
    """

    merges: Network
    wholes: Network
    source: str = ""

    def save(self, path: Path) -> None:
        content = io.BytesIO()  # NumPy would add ".npz" to a path.
        np.savez_compressed(content, format=FORMAT, **self.arrays())
        path.write_bytes(content.getvalue())

    def arrays(self) -> dict:
        return self.merges.arrays("merges") | self.wholes.arrays("wholes") | {"source": self.source}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats]) -> "GroupingModel":
        merges, wholes = (Network.from_arrays(arrays, name) for name in ("merges", "wholes"))
        return GroupingModel(merges, wholes, str(arrays["source"]))


Fitted = TypeVar("Fitted", bound=GroupingModel)


def load_model(path: str, *, any_release: bool = False) -> GroupingModel:
    """The model in a file that ``train`` wrote, or the shipped one if the path is empty."""
    return read_fitted(GroupingModel, path or SHIPPED, "train", any_release)


def read_fitted(kind: type[Fitted], path: Path | str, command: str, any_release: bool) -> Fitted:
    file = Path(path).expanduser()
    try:
        version, model = _read(kind, file, file.stat().st_mtime_ns)  # type: ignore[arg-type]
    except OSError as error:
        raise InputError(f"model {file}: {error.strerror}") from error
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"model {file}: not a file that `spatial-context {command}` wrote"
        ) from error
    if version != FORMAT and not any_release:
        raise InputError(f"model {file}: it is for another release; train it again")
    return model


@lru_cache(maxsize=4)
def _read(kind: type[GroupingModel], file: Path, _modified: int) -> tuple[int, Any]:
    with np.load(file) as arrays:
        model = kind.from_arrays(arrays)
        if set(arrays) != {"format", *model.arrays()}:
            raise ValueError("it is a model of another kind")
        return int(arrays["format"]), model


class ScorerInputs:
    """What the two networks see of one scan. Here, that is its geometry alone."""

    def of_merges(self, merges: Merges) -> Merges:
        return merges

    def of_wholes(self, tree: MergeTree, groups: Ints) -> Floats:
        """The features of each group and of the one that it would most likely join; the chances."""
        chances = np.column_stack([1 - tree.inner_chance[groups], tree.outer_chance[groups]])
        return np.hstack([tree.features[groups], tree.features[tree.partners[groups]], chances])


class MergeScorer:
    """A network on `Merges.table`, through the rounds of one scan.

    A group is in many pairs, so its share of the first layer is worked out once, and kept.
    """

    def __init__(self, network: Network, part_count: int) -> None:
        self._network, self._known = network, 0
        units = len(network.biases[0])
        self._as_large, self._as_small = np.empty((2, 2 * part_count, units), np.float32)

    def __call__(self, merges: Merges) -> Floats:
        count, width = merges.groups.shape
        new, self._known = slice(self._known, count), count
        self._as_large[new] = self._network.first_layer(merges.groups[new])
        self._as_small[new] = self._network.first_layer(merges.groups[new], width)
        sums = self._network.first_layer(merges.relations, 2 * width)
        _add_ends(sums, self._as_large, self._as_small, merges.ends)
        return sigmoid(self._network.later_layers(sums)[:, 0])


@kernel
def _add_ends(sums: Floats, as_large: Floats, as_small: Floats, ends: Ints) -> None:
    for pair in range(len(ends)):
        large, small = np.uintp(ends[pair, 0]), np.uintp(ends[pair, 1])
        for unit in range(sums.shape[1]):
            sums[pair, unit] += as_large[large, unit] + as_small[small, unit]
