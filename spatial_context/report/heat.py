"""The picture of a search: each likely surface from above, as its user sees it."""

from pathlib import Path

import numpy as np
from PIL import Image

from spatial_context.context.labels.class_names import is_class
from spatial_context.context.layout.arrangement import box_fault
from spatial_context.context.layout.surfaces import with_supports
from spatial_context.context.queries import HeatMap, Search
from spatial_context.context.queries.room_layout import with_furniture_tops
from spatial_context.geometry import Floats, Scene
from spatial_context.geometry.rigid import rotation_about_z
from spatial_context.report.colors import BACKGROUND, HEAT, LIGHT_TEXT, NEUTRAL, heat_colors
from spatial_context.report.rendering.callouts import Callout, draw_callouts
from spatial_context.report.rendering.drawing import draw_lines, draw_text, save, shortened

_WIDTH, _TALLEST = 1120, 700
_MARGIN = 48
_TEXT_SIZE = 18
_MOST_SURFACES = 3
_CIRCLE = np.column_stack([turn(np.linspace(0, 2 * np.pi, 48)) for turn in (np.cos, np.sin)])


def draw_search(path: Path, scene: Scene, search: Search) -> None:
    """Save the heat maps, with the scene's boxes and the ranked places."""
    scene = with_supports(with_furniture_tops(scene))
    maps = sorted(search.maps, key=lambda heat: -heat.probability.sum())[:_MOST_SURFACES]
    hottest = max((heat.probability.max() / heat.cell**2 for heat in maps), default=1)
    panels = [_panel(scene, search, heat, hottest) for heat in maps]
    sheet = Image.new("RGB", (_WIDTH, sum(panel.height for panel in panels) or _MARGIN), BACKGROUND)
    top = 0
    for panel in panels:
        sheet.paste(panel, (0, top))
        top += panel.height
    if not panels:
        draw_text(sheet, (_MARGIN, 14), search.text, LIGHT_TEXT, _TEXT_SIZE, "la")
    save(sheet, path)


def _panel(scene: Scene, search: Search, heat: HeatMap, hottest: float) -> Image.Image:
    """One surface. ``hottest`` is the greatest probability on a square metre in any panel."""
    rows, columns = heat.probability.shape
    zoom = min((_WIDTH - 2 * _MARGIN) / columns, _TALLEST / rows)
    width, height = max(round(columns * zoom), 1), max(round(rows * zoom), 1)
    left = (_WIDTH - width) // 2
    image = Image.new("RGB", (_WIDTH, height + 2 * _MARGIN), BACKGROUND)
    # The square root lets the lesser hills show.
    shades = heat_colors(np.sqrt(heat.probability[::-1] / heat.cell**2 / hottest))
    shades[heat.probability[::-1] == 0] = BACKGROUND
    smooth = Image.fromarray(shades).resize((width, height), Image.Resampling.BICUBIC)
    image.paste(smooth, (left, _MARGIN))

    metre, origin = zoom / heat.cell, heat.origin[:2]
    axes = rotation_about_z(heat.yaw)[:2, :2] * (metre, -metre)

    def edges(ring: Floats) -> Floats:
        pixels = (ring - origin) @ axes + (left + zoom / 2, _MARGIN + height - zoom / 2)
        return np.stack([pixels, np.roll(pixels, 1, axis=0)], axis=1)

    callouts = [
        Callout(
            f"{rank}: {place.probability:.0%}",
            HEAT[-1],
            edges(place.position[:2] + place.radius * _CIRCLE),
        )
        for rank, place in enumerate(search.places, 1)
        if place.support == heat.support
    ] + [
        Callout(shortened(found.label or ""), NEUTRAL, edges(found.box.footprint()), small=True)
        for found in scene.objects
        if found.support == heat.support and not box_fault(found.box)
    ]
    for callout in callouts:
        draw_lines(image, callout.color, [(callout.edges, 1.5, 0.9)])
    draw_callouts(image, [callout for callout in callouts if is_class(callout.text)], _TEXT_SIZE)

    share = f"surface {heat.support}, {heat.probability.sum():.0%}" if len(search.maps) > 1 else ""
    title = ", ".join(filter(None, [f"Where to look for: {shortened(search.label)}", share]))
    draw_text(image, (left, _MARGIN / 2), title, LIGHT_TEXT, _TEXT_SIZE, "lm")
    caption = f"front edge, {columns * heat.cell:.1f} m"
    draw_text(image, (_WIDTH / 2, image.height - _MARGIN / 2), caption, NEUTRAL, 13, "mm")
    return image
