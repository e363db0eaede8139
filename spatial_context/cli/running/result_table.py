"""The short table that tells what a run found."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np

from spatial_context.cli.terminal import aligned
from spatial_context.geometry import UNKNOWN

_MOST_ROWS = 25
_CATEGORIES_SHOWN = 4

Line = Mapping[str, Any]


@dataclass
class _Label:
    boxes: int = 0
    scans: int = 0
    scores: float = 0.0
    sizes: Any = 0.0
    categories: Counter[int] = field(default_factory=Counter)


def tabulate(lines: Iterable[Line]) -> str:
    """A row for each object of a single scan; for several scans, a row for each label."""
    lines = iter(lines)
    first = list(islice(lines, 2))
    rows = _object_rows(first[0]) if len(first) == 1 else _label_rows(chain(first, lines))
    if len(rows) == 1:
        return "No objects were found."
    text = aligned(rows)[: 1 + _MOST_ROWS]
    hidden = len(rows) - len(text)
    return "\n".join(text + [f"... and {hidden} more"] * bool(hidden))


def _object_rows(line: Line) -> list[list[str]]:
    ranked = sorted(line["objects"], key=lambda item: (_name(item) == UNKNOWN, -_score(item)))
    return [["id", "label", "score", "size (cm)", "category"]] + [
        [
            str(item["id"]),
            _name(item),
            f"{_score(item):.2f}",
            _centimetres(_extents(item)),
            str(item["category"] or "-"),
        ]
        for item in ranked
    ]


def _label_rows(lines: Iterable[Line]) -> list[list[str]]:
    labels: defaultdict[str, _Label] = defaultdict(_Label)
    for line in lines:
        for item in line["objects"]:
            label = labels[_name(item)]
            label.boxes += 1
            label.scores += _score(item)
            label.sizes += np.array(_extents(item))
            label.categories.update(filter(None, [item["category"]]))
        for name in set(map(_name, line["objects"])):
            labels[name].scans += 1
    ranked = sorted(labels.items(), key=lambda pair: (pair[0] == UNKNOWN, -pair[1].boxes))
    return [["label", "boxes", "scans", "mean score", "mean size (cm)", "categories"]] + [
        [
            name,
            str(label.boxes),
            str(label.scans),
            f"{label.scores / label.boxes:.2f}",
            _centimetres(label.sizes / label.boxes),
            _commonest(label.categories),
        ]
        for name, label in ranked
    ]


def _name(item: Line) -> str:
    return " ".join((item.get("label") or UNKNOWN).split())


def _score(item: Line) -> float:
    return float(item.get("score") or 0)


def _extents(item: Line) -> list[float]:
    """Length, width and height, whichever way the box is turned."""
    return [*sorted(item["size"][:2], reverse=True), item["size"][2]]


def _centimetres(extents: Sequence[float]) -> str:
    return " x ".join(f"{100 * extent:.0f}" for extent in extents)


def _commonest(categories: Counter[int]) -> str:
    shown = [str(category) for category, _ in categories.most_common(_CATEGORIES_SHOWN)]
    return ", ".join(shown + ["..."] * (len(categories) > len(shown))) or "-"
