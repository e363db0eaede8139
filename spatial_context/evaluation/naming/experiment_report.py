"""Tables and plots of labelling experiments."""

import io
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from spatial_context.evaluation.naming.context_experiments import Point
from spatial_context.evaluation.naming.name_measures import Names, reliability
from spatial_context.formats.files.spreadsheet import csv_text
from spatial_context.geometry import UNKNOWN, Ints

# Inches.
_PANEL = (4.8, 3.4)


def tables(points: Sequence[Point], split: str) -> Iterator[tuple[str, list[str], list[list]]]:
    """The title, header and rows of each."""
    for table, own in _by_table(points):
        methods, xs = _distinct(p.method for p in own), _distinct(p.x for p in own)
        value = {(point.x, point.method): point.value for point in own}
        rows = [[f"{x:g}", *(value[x, name] for name in methods)] for x in xs]
        yield f"{table} ({split} split)", [own[0].axis, *methods], rows


def points_csv(by_split: Mapping[str, Sequence[Point]]) -> str:
    rows = [(split, *point) for split, points in by_split.items() for point in points]
    return csv_text([("split", "table", "axis", "x", "method", "value"), *rows])


def confusion_csv(counts: Ints, classes: Sequence[str]) -> str:
    rows = [(name, *row) for name, row in zip(classes, counts.tolist(), strict=True)]
    return csv_text([("true class", *classes, UNKNOWN), *rows])


def curves_png(by_split: Mapping[str, Sequence[Point]]) -> bytes:
    """A row of panels for each table, and a column for each split."""
    rows = _distinct(point.table for points in by_split.values() for point in points)
    figure = Figure((_PANEL[0] * len(by_split), _PANEL[1] * len(rows)), constrained_layout=True)
    panels = figure.subplots(len(rows), len(by_split), squeeze=False)
    for column, (split, points) in enumerate(by_split.items()):
        for table, own in _by_table(points):
            panel = panels[rows.index(table), column]
            for method in _distinct(point.method for point in own):
                curve = np.array([(p.x, p.value) for p in own if p.method == method])
                style = ":" if "approximate" in method else "-"
                color = "C0" if "kNN" in method else "C3" if "RBNN" in method else "C2"
                panel.plot(*curve.T, style, marker=".", color=color, label=method)
            panel.set(xlabel=own[0].axis, ylim=(0, 1.02))
            panel.set_title(f"{table}\n{split} split", fontsize="medium")
            panel.grid(alpha=0.3)
            panel.legend(fontsize="small")
    return _png(figure)


def confusion_png(counts: Ints, classes: Sequence[str], split: str) -> bytes:
    side = 2.5 + 0.45 * len(classes)
    figure = Figure((side, side), constrained_layout=True)
    panel = figure.subplots()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*np.nonzero(counts), strict=True):
        color = "white" if shares[row, column] > 0.5 else "black"
        panel.text(column, row, counts[row, column], ha="center", va="center", color=color)
    names = [name.replace("$", r"\$") for name in (*classes, UNKNOWN)]  # Not as mathematics.
    panel.set_xticks(range(len(names)), names, rotation=60, ha="right")
    panel.set_yticks(range(len(classes)), names[:-1])
    panel.set(xlabel="label given", ylabel="true class", title=f"Default, {split} split")
    return _png(figure)


def reliability_png(curves: Mapping[str, Names]) -> bytes:
    figure = Figure((4.2, 4.0), constrained_layout=True)
    panel = figure.subplots()
    panel.plot((0, 1), (0, 1), ":", color="grey")
    for title, names in curves.items():
        means, shares, _ = reliability(names.scores, names.guesses == names.truth)
        panel.plot(means, shares, marker="o", label=title)
    panel.set(xlabel="score of the best guess", ylabel="share that is right", aspect="equal")
    panel.grid(alpha=0.3)
    panel.legend(fontsize="small")
    return _png(figure)


def _by_table(points: Sequence[Point]) -> Iterator[tuple[str, list[Point]]]:
    for table in _distinct(point.table for point in points):
        yield table, [point for point in points if point.table == table]


def _distinct(values: Iterator) -> list:
    return list(dict.fromkeys(values))


def _png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
