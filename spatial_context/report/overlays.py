"""Coloured points for rviz: parts by saliency, objects by category, and a search's heat map."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spatial_context.context.queries import HeatMap
from spatial_context.discovery import Grouping
from spatial_context.formats.ros.result_messages import (
    Make,
    Placement,
    cloud_message,
    header_message,
)
from spatial_context.geometry import Bytes, Floats, Parts, Scene
from spatial_context.geometry.rigid import transformed
from spatial_context.report.colors import category_color, heat_colors

_FAINTEST = 0.02  # Of the peak. Cells below it are left out, so that the desk shows.


def saliency_cloud(make: Make, parts: Parts, place: Placement) -> Any:
    saliency = np.repeat(parts.saliency, parts.sizes)
    return _cloud(make, place, parts.points, heat_colors(saliency))


def category_cloud(
    make: Make, parts: Parts, grouping: Grouping, scene: Scene, place: Placement
) -> Any:
    colors = np.array([category_color(it.category) for it in scene.objects], np.uint8)
    owner = np.repeat(grouping.object_of_part, parts.sizes)
    return _cloud(make, place, parts.points[owner > 0], colors[owner[owner > 0] - 1])


def heat_cloud(make: Make, maps: Sequence[HeatMap], place: Placement) -> Any:
    points = np.vstack([np.empty((0, 3)), *(it.centers().reshape(-1, 3) for it in maps)])
    heat = np.hstack([np.empty(0), *(it.probability.ravel() for it in maps)])
    shown = heat > _FAINTEST * heat.max(initial=0)
    return _cloud(make, place, points[shown], heat_colors(heat[shown] / heat.max(initial=0)))


def _cloud(make: Make, place: Placement, points: Floats, colors: Bytes) -> Any:
    header = header_message(make, place.frame, place.stamp)
    return cloud_message(make, header, transformed(place.origin, points), colors)
