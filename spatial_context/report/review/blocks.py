"""The page's data, as compressed blocks of JSON that the browser opens only when they are needed.

So a long run opens as quickly as a short one, and no text of a user's is ever read as HTML.
"""

import itertools
import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from spatial_context.context import BUILTIN_CLASSES, Bank
from spatial_context.discovery.categories.category import Category
from spatial_context.formats.scene_files.fields import scene_from_fields
from spatial_context.mapping import ObjectMap
from spatial_context.report.colors import NEUTRAL, PALETTE
from spatial_context.report.rendering.drawn_points import evenly
from spatial_context.report.review.map_preview import map_things, map_view
from spatial_context.report.review.previews import Preview, encoded
from spatial_context.report.review.summary import Summary

# A cloud adds about half a megabyte to the page, and a crop 4 kilobytes.
_MOST_CLOUDS, _MOST_CROPS = 40, 3000
# Scans, or crops by their ids.
_IN_BLOCK = 100


def run_blocks(
    lines: Iterable[Mapping[str, Any]],
    read_preview: Callable[[int], Preview],
    categories: Sequence[Category],
    bank: Bank | None,
    about: Mapping[str, Any],
) -> Iterator[bytes]:
    """The scans, some previews, each object's best crop, and last ``about`` with a summary."""
    summary, pictured, taught = Summary(), [], []
    summary.classes.update(BUILTIN_CLASSES, () if bank is None else bank.classes())
    for number, numbered in itertools.groupby(enumerate(lines), lambda it: it[0] // _IN_BLOCK):
        scans = []
        for index, line in numbered:
            preview = read_preview(index)
            if preview.get("scene") != line["scene"]:
                preview = {}  # It is another run's.
            summary.add(line, preview.get("crops", {}))
            if "cloud" in preview:
                pictured.append(index)
            if bank is not None and bank.has_scene(line["scene"]):
                line = _with_taught_labels(line, bank)
                taught.append(index)
            scans.append(line)
        yield _block(f"scans-{number}", scans)

    clouds = [pictured[place] for place in evenly(len(pictured), _MOST_CLOUDS)]
    for index in clouds:
        yield _block(f"preview-{index}", read_preview(index), compressed=False)

    best_crops: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for index, ids in summary.best_crops(_MOST_CROPS).items():
        crops = read_preview(index)["crops"]
        for id_ in ids:
            best_crops[id_ // _IN_BLOCK][id_] = crops[str(id_)][1]
    for number, crops in best_crops.items():
        yield _block(f"crops-{number}", crops, compressed=False)

    run = {**summary.to_json(categories), **about, "clouds": clouds, "taught": taught}
    yield _block("run", {**run, "block": _IN_BLOCK, "palette": PALETTE, "neutral": NEUTRAL})


def map_blocks(path: Path) -> Iterator[bytes]:
    with ObjectMap(path, writable=False) as object_map:
        yield _block("map-things", map_things(object_map))
        yield _block("map-view", map_view(object_map))


def _with_taught_labels(line: Mapping[str, Any], bank: Bank) -> dict[str, Any]:
    held = zip(line["objects"], bank.taught(scene_from_fields(line)), strict=True)
    objects = [{**found, "taught": box.label} if box else found for found, box in held]
    return {**line, "objects": objects}


def _block(name: str, content: Any, *, compressed: bool = True) -> bytes:
    """Compressing pictures again would be most of the work of writing the page."""
    text = json.dumps(content, separators=(",", ":"), check_circular=False)
    packed = encoded(zlib.compress(text.encode(), level=1 if compressed else 0))
    return f'<script type="text/plain" id="{name}">{packed}</script>\n'.encode()
