"""The two fitted scorers: whether two groups belong together, and whether one is a whole thing."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from zipfile import BadZipFile

import numpy as np

from spatial_context.discovery.grouping.agglomeration import MergeScorer, MergeTree
from spatial_context.errors import InputError
from spatial_context.geometry import Floats, Ints
from spatial_context.kernels import kernel
from spatial_context.networks import Network, sigmoid

SHIPPED = Path(__file__).with_name("grouping.npz")
FORMAT = 1  # Goes up whenever a feature changes its meaning.
# The scorer of wholes gives the chance that a group overlaps a thing by more than each of these.
OVERLAPS = (0.5, 0.7, 0.85, 0.95)


@dataclass(frozen=True, eq=False)
class GroupingModel:
    """``merges`` reads `merge_features`, and ``wholes`` reads `whole_features`.

    Attributes:
        source: What it was fitted to.
    """

    merges: Network
    wholes: Network
    source: str = ""

    def save(self, file: BinaryIO) -> None:
        np.savez_compressed(file, format=FORMAT, **self.arrays())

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


class Scoring:
    """What the scorers see of one scan. Here, that is its geometry as it is."""

    def follow(self, parents: Ints) -> None:
        """Take in a round of merges."""

    def groups(self, geometric: Floats) -> Floats:
        """The features of all groups so far."""
        return geometric

    def pairs(self, groups: Floats, ends: Ints, relations: Floats) -> Floats:  # noqa: ARG002
        """The features of some pairs, from what a `MergeScorer` is given."""
        return relations

    def first_guess(self, relations: Floats) -> Floats:
        """The chances of merges, before any scorer is fitted."""
        return np.zeros(len(relations))

    def wholes(self, tree: MergeTree, groups: Ints) -> Floats:
        return whole_features(tree, groups)


def merge_features(groups: Floats, ends: Ints, relations: Floats) -> Floats:
    return np.hstack([groups[ends[:, 0]], groups[ends[:, 1]], relations])


def merge_scorer(network: Network, most_groups: int) -> MergeScorer:
    """The network on `merge_features`, for one scan. A group's share is worked out only once."""
    as_large, as_small = np.empty((2, most_groups, len(network.biases[0])), np.float32)
    known = 0

    def score(groups: Floats, ends: Ints, relations: Floats) -> Floats:
        nonlocal known
        new, known = slice(known, len(groups)), len(groups)
        as_large[new] = network.begin(groups[new])
        as_small[new] = network.begin(groups[new], groups.shape[1])
        begun = network.begin(relations, 2 * groups.shape[1])
        _add_ends(begun, as_large, as_small, ends)
        return sigmoid(network.finish(begun)[:, 0])

    return score


@kernel
def _add_ends(begun: Floats, as_large: Floats, as_small: Floats, ends: Ints) -> None:
    for pair in range(len(ends)):
        large, small = np.uintp(ends[pair, 0]), np.uintp(ends[pair, 1])
        for unit in range(begun.shape[1]):
            begun[pair, unit] += as_large[large, unit] + as_small[small, unit]


def whole_features(tree: MergeTree, groups: Ints) -> Floats:
    """Of each group and of the neighbour that it would most likely join, with the chances."""
    chances = np.column_stack([1 - tree.inner_chance[groups], tree.outer_chance[groups]])
    return np.hstack([tree.features[groups], tree.features[tree.partners[groups]], chances])
