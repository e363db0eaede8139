"""Draws the figures of the pages on segmentation and discovery: python docs/methods/figures.py"""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from spatial_context import simulation
from spatial_context.pipeline import Pipeline
from spatial_context.segmentation import SegmentationParameters, segment

PALETTE = np.vstack([(0.93, 0.93, 0.93), np.tile(colormaps["tab20"].colors, (200, 1))])


def save(name, panels, columns):
    rows = len(panels) // columns
    figure = Figure((2.4 * columns, 2.05 * rows), layout="constrained")
    for axes, (title, image) in zip(figure.subplots(rows, columns).flat, panels, strict=True):
        axes.imshow(image, cmap="magma", interpolation="nearest")
        axes.set_title(title, fontsize=9)
        axes.set_axis_off()
    figure.savefig(Path(__file__).with_name(name))


def segmentation():
    *_, scan = simulation.office_scans(1000, 3, simulation.Camera())
    segmented = segment(scan.cloud, SegmentationParameters())
    with Pipeline() as pipeline:
        found = pipeline.process(scan.cloud)
    panels = [
        ("A simulated frame", scan.cloud.colors),
        ("Parts", PALETTE[segmented.spread(np.arange(1, len(segmented.parts) + 1))]),
        ("Their saliency", segmented.spread(np.rint(100 * segmented.parts.saliency))),
        ("Objects", PALETTE[found.point_ids]),
    ]
    save("segmentation.png", panels, 4)


def discovery():
    frames, categories = [], []
    with Pipeline() as pipeline:
        for number, scan in enumerate(simulation.desk_scans(1000, 4), 1):
            found = pipeline.process(scan.cloud)
            category_of = np.zeros(found.point_ids.max() + 1, int)
            for thing in found.scene.objects:
                category_of[thing.id] = thing.category or 0
            frames.append((f"Simulated desk {number}", scan.cloud.colors))
            categories.append(("Categories so far", PALETTE[category_of[found.point_ids]]))
    save("discovery.png", frames + categories, 4)


if __name__ == "__main__":
    segmentation()
    discovery()
