"""The short table that tells what a run found."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from spatial_context.cli.terminal import aligned, centimetres
from spatial_context.geometry import UNKNOWN, Floats

_MOST_ROWS = 25
_CATEGORIES_SHOWN = 4

Line = Mapping[str, Any]


class _Object(NamedTuple):
    id: int
    label: str
    score: float
    size: list[float]  # Length, width and height, whichever way the box is turned.
    category: int | None


@dataclass
class _LabelTotals:
    boxes: int = 0
    scans: int = 0
    score: float = 0.0
    size: Floats = field(default_factory=lambda: np.zeros(3))
    categories: Counter[int] = field(default_factory=Counter)


def tabulate(lines: Iterator[Line]) -> str:
    """A row for each object of a single scan; for several scans, a row for each label."""
    first = list(islice(lines, 2))
    rows = list(_object_rows(first[0]) if len(first) == 1 else _label_rows(chain(first, lines)))
    if len(rows) == 1:
        return "No objects were found."
    text = aligned(rows)[: 1 + _MOST_ROWS]
    if len(rows) > len(text):
        text.append(f"... and {len(rows) - len(text)} more")
    return "\n".join(text)


def _object_rows(line: Line) -> Iterator[list[str]]:
    yield ["id", "label", "score", "size (cm)", "category"]
    for it in sorted(_objects(line), key=lambda it: (it.label == UNKNOWN, -it.score)):
        yield [
            str(it.id),
            it.label,
            f"{it.score:.2f}",
            centimetres(it.size),
            str(it.category or "-"),
        ]


def _label_rows(lines: Iterable[Line]) -> Iterator[list[str]]:
    totals: defaultdict[str, _LabelTotals] = defaultdict(_LabelTotals)
    for objects in map(_objects, lines):
        for found in objects:
            total = totals[found.label]
            total.boxes += 1
            total.score += found.score
            total.size += found.size
            if found.category:
                total.categories[found.category] += 1
        for label in {found.label for found in objects}:
            totals[label].scans += 1
    yield ["label", "boxes", "scans", "mean score", "mean size (cm)", "categories"]
    for label, total in sorted(totals.items(), key=lambda it: (it[0] == UNKNOWN, -it[1].boxes)):
        means = f"{total.score / total.boxes:.2f}", centimetres(total.size / total.boxes)
        yield [label, str(total.boxes), str(total.scans), *means, _commonest(total.categories)]


def _objects(line: Line) -> list[_Object]:
    return [
        _Object(
            it["id"],
            " ".join((it.get("label") or UNKNOWN).split()),
            it.get("score") or 0,
            [*sorted(it["size"][:2], reverse=True), it["size"][2]],
            it["category"],
        )
        for it in line["objects"]
    ]


def _commonest(categories: Counter[int]) -> str:
    shown = [str(category) for category, _ in categories.most_common(_CATEGORIES_SHOWN)]
    if len(categories) > len(shown):
        shown.append("...")
    return ", ".join(shown) or "-"
