"""Fits the table of per-class figures that `office_desks` generates desks from."""

import json
import math
from collections.abc import Sequence

import numpy as np
from sklearn.mixture import GaussianMixture

from spatial_context.context.bank.bank_store import Bank
from spatial_context.context.builtin.office_desks import Figures
from spatial_context.context.layout.arrangement import ELEVATION, HEIGHT, LENGTH, WIDTH, YAW, X, Y
from spatial_context.errors import InputError
from spatial_context.geometry import Floats, Ints, Scene

CREDIT = (
    "Summary figures fitted to KTH-3D-Total: A. Thippur et al., 'KTH-3D-Total: A 3D dataset "
    "for discovering spatial structures for long-term autonomous learning', ICARCV 2014."
)
ANCHOR = "Keyboard"
MOST_INSTANCES = 3
SIZE_MODES, POSE_MODES = 2, 3
# Fewer examples than this would be copied by the modes, not summarised.
_LEAST_EXAMPLES = 10


def fit_table(scenes: Sequence[Scene], classes: Sequence[str]) -> Figures:
    with Bank() as bank:
        bank.teach(scenes)
        examples = bank.examples()
    desks = [group or examples.scene_names[scene] for scene, group in enumerate(examples.groups)]
    desk, layout = np.unique(desks, return_inverse=True)[1][examples.scene], examples.layout
    surface = np.unique(examples.surface, return_inverse=True)[1]
    rows_of = {
        name: np.flatnonzero(examples.label == label) for label, name in enumerate(examples.classes)
    }

    origin = np.full((surface.max(initial=0) + 1, 2), np.nan)
    for row in sorted(rows_of.get(ANCHOR, ()), key=lambda row: -layout[row, Y]):
        origin[surface[row]] = layout[row, [X, Y]]  # The last is the nearest to the user.
    anchored = ~np.isnan(origin[:, 0])
    sides = layout[:, [LENGTH, WIDTH]]
    log_size = np.log(np.column_stack([sides.max(axis=1), sides.min(axis=1), layout[:, HEIGHT]]))
    long_axis = layout[:, YAW] + (sides[:, 1] > sides[:, 0]) * math.pi / 2
    pose = np.column_stack([layout[:, [X, Y]] - origin[surface], long_axis])

    table = {}
    for name in dict.fromkeys([ANCHOR, *classes]):
        rows = rows_of.get(name, np.empty(0, int))
        placed = rows[anchored[surface[rows]]]
        if len(placed) < _LEAST_EXAMPLES:
            raise InputError(f"need {_LEAST_EXAMPLES} of {name} on desks with a {ANCHOR}")
        counts = np.bincount(surface[rows], minlength=len(origin))
        low, middle, high = np.percentile(layout[rows, ELEVATION], [16, 50, 84])
        table[name] = {
            "count": _count_shares(counts[anchored]),
            "count_without_anchor": _count_shares(counts[~anchored]),
            "elevation": _rounded([middle, (high - low) / 2]),
            "log_size": _modes(log_size[rows], desk[rows], SIZE_MODES),
            "pose": _modes(pose[placed], desk[placed], POSE_MODES),
        }
    return {"credit": CREDIT, "anchor_share": round(anchored.mean(), 3), "classes": table}


def table_text(table: Figures) -> str:
    """JSON with one figure on each line."""
    classes = ",\n".join(
        f" {json.dumps(name)}: {{\n"
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in figures.items())
        + "\n }"
        for name, figures in table["classes"].items()
    )
    head = json.dumps({key: value for key, value in table.items() if key != "classes"}, indent=0)
    return f'{head[:-2]},\n"classes": {{\n{classes}\n}}}}\n'


def _count_shares(counts: Ints) -> list[float]:
    tally = np.bincount(np.minimum(counts, MOST_INSTANCES), minlength=MOST_INSTANCES + 1)
    return _rounded(tally / max(tally.sum(), 1))


def _modes(values: Floats, desk: Ints, count: int) -> list[Figures]:
    """A desk that shows one mug every day is not thirty mugs, so such rows count for less."""
    repeats = np.round(8 / np.sqrt(np.bincount(desk)[desk])).astype(int).clip(1)
    mixture = GaussianMixture(count, covariance_type="diag", reg_covar=0.003, random_state=0)
    mixture.fit(np.repeat(values, repeats, axis=0))
    return [
        {"share": round(share, 3), "mean": _rounded(mean), "spread": _rounded(np.sqrt(variance))}
        for share, mean, variance in zip(
            mixture.weights_, mixture.means_, mixture.covariances_, strict=True
        )
    ]


def _rounded(values: Sequence[float] | Floats) -> list[float]:
    return [round(float(value), 3) for value in values]
