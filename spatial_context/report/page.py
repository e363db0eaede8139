"""One HTML page on which a run is reviewed and corrected. It needs no network and no other file.

The page's data lies in compressed blocks that the browser opens only when they are looked at,
so a long run opens as quickly as a short one, and no text of a user's is ever read as HTML.
"""

import itertools
import json
import math
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

from spatial_context.context import BUILTIN_CLASSES, Bank
from spatial_context.discovery.categories.category import Category
from spatial_context.formats.scene_files.fields import scene_from_fields
from spatial_context.geometry import Cloud, Ints, Scene
from spatial_context.geometry.algorithms.crops import as_jpeg
from spatial_context.mapping import ObjectMap
from spatial_context.report.colors import NEUTRAL, PALETTE
from spatial_context.report.picture import annotated
from spatial_context.report.rendering.backdrops import backdrop_of
from spatial_context.report.rendering.thinning import evenly
from spatial_context.report.review.map_preview import map_things, map_view
from spatial_context.report.review.previews import crop_quality, encoded, photo_crops, preview
from spatial_context.report.review.summary import Summary

# A picture costs as much as several scans, so they thin out: up to this index, one in so many.
_PICTURE_STRIDES = ((4, 1), (200, 25), (math.inf, 200))
# Between pictures, an object is cropped again only if it is seen this many times as well.
_BETTER_CROP = 3
# A cloud adds about half a megabyte to the page, and a crop 4 kilobytes.
_MOST_CLOUDS, _MOST_CROPS = 40, 3000
# Scans, or crops by their ids.
_IN_BLOCK = 100
_NEW_BANK = Path("bank.db")
_SCRIPTS = (
    "common", "edits", "saving", "projection", "labels", "viewer", "objects",
    "scans", "map", "categories", "timings", "main",
)  # fmt: skip


def is_pictured(index: int) -> bool:
    """Whether a long run can afford a picture of the scan with this index, counted from 0."""
    return any(index < end and index % stride == 0 for end, stride in _PICTURE_STRIDES)


class Report:
    """The pictures and the page in a run's folder.

    All that is collected lies on disk, so a resumed run needs only a new `Report`.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.page = folder / "report.html"
        self._crop_qualities: dict[str, float] | None = None

    def paths(self, index: int) -> tuple[Path, Path]:
        """Where `add` puts a scan's picture, and what the page needs of the scan."""
        return self.folder / f"pictures/{index:06}.jpg", self.folder / f"previews/{index:06}.json"

    def add(self, index: int, cloud: Cloud, scene: Scene, point_ids: Ints) -> Path:
        """Picture one scan, and return the picture's path."""
        backdrop, path = backdrop_of(cloud, scene, point_ids), self.paths(index)[0]
        _write_whole(path, [as_jpeg(annotated(backdrop, scene))])
        self.add_preview(index, scene, preview(backdrop, cloud, scene, point_ids))
        return path

    def better_crops(self, index: int, scene: Scene) -> dict[str, Any]:
        """A preview of just the objects that are new, or seen far better than before. Often {}."""
        known = self._qualities_before(index)
        crops = photo_crops(
            found
            for found in scene.objects
            if crop_quality(found) > _BETTER_CROP * known.get(str(found.id), 0)
        )
        return {"crops": crops} if crops else {}

    def add_preview(self, index: int, scene: Scene, content: dict[str, Any]) -> None:
        _note_qualities(self._qualities_before(index), content)
        _write_whole(self.paths(index)[1], [json.dumps({"scene": scene.name, **content}).encode()])

    def write(
        self,
        lines: Iterable[Mapping[str, Any]],
        categories: Sequence[Category] = (),
        *,
        bank: Bank | None = None,
        memory: Path | None = None,
        map_file: Path | None = None,
    ) -> Path:
        """Write the page from all lines of ``scans.jsonl``, a few at a time. Returns its path.

        The page shows what the run's stores were taught, and addresses its corrections to them.
        """
        stores = {
            "bank": str((bank.path if bank is not None and bank.path else _NEW_BANK).resolve()),
            "hasBank": bank is not None,
            "memory": memory and str(memory.resolve()),
            "map": map_file and str(map_file.resolve()),
        }
        of_run = self._blocks(iter(lines), categories, bank, stores)
        _write_whole(self.page, _html(itertools.chain(of_run, _map_blocks(map_file))))
        return self.page

    def _blocks(
        self,
        lines: Iterator[Mapping[str, Any]],
        categories: Sequence[Category],
        bank: Bank | None,
        stores: Mapping[str, Any],
    ) -> Iterator[bytes]:
        summary, pictured, taught = Summary(), [], []
        summary.classes.update(BUILTIN_CLASSES, () if bank is None else bank.classes())
        for first in itertools.count(0, _IN_BLOCK):
            if not (block := list(itertools.islice(lines, _IN_BLOCK))):
                break
            for index, line in enumerate(block, first):
                shown = self._preview(index)
                shown = shown if shown.get("scene") == line["scene"] else {}
                summary.add(line, shown.get("crops", {}))
                if "cloud" in shown:
                    pictured.append(index)
                if bank is not None and bank.has_scene(line["scene"]):
                    block[index - first] = _with_taught(line, bank)
                    taught.append(index)
            yield _block(f"scans-{first // _IN_BLOCK}", block)

        clouds = [pictured[place] for place in evenly(len(pictured), _MOST_CLOUDS)]
        yield from (_block(f"preview-{index}", self._preview(index), 0) for index in clouds)
        yield from self._crop_blocks(summary.best_crops(_MOST_CROPS))
        about = {"title": self.folder.resolve().name, "clouds": clouds, "taught": taught}
        constants = {"block": _IN_BLOCK, "palette": PALETTE, "neutral": NEUTRAL}
        yield _block("run", {**summary.to_json(categories), **about, **stores, **constants})

    def _crop_blocks(self, ids_by_scan: Mapping[int, list[int]]) -> Iterator[bytes]:
        blocks: defaultdict[int, dict[int, str]] = defaultdict(dict)
        for index, ids in ids_by_scan.items():
            crops = self._preview(index)["crops"]
            for id_ in ids:
                blocks[id_ // _IN_BLOCK][id_] = crops[str(id_)][1]
        return (_block(f"crops-{number}", crops, 0) for number, crops in blocks.items())

    def _preview(self, index: int) -> dict[str, Any]:
        """Empty if there is none, or it was cut short."""
        try:
            return dict(json.loads(self.paths(index)[1].read_bytes()))
        except (FileNotFoundError, ValueError):
            return {}

    def _qualities_before(self, index: int) -> dict[str, float]:
        """Of each object's best crop so far. A resumed run reads them back."""
        if self._crop_qualities is None:
            self._crop_qualities = {}
            for earlier in range(index):
                _note_qualities(self._crop_qualities, self._preview(earlier))
        return self._crop_qualities


def _map_blocks(path: Path | None) -> Iterator[bytes]:
    if path:
        with ObjectMap(path, writable=False) as object_map:
            yield _block("map-things", map_things(object_map))
            yield _block("map-view", map_view(object_map))


def _note_qualities(best: dict[str, float], shown: Mapping[str, Any]) -> None:
    for id_, (quality, _) in shown.get("crops", {}).items():
        best[id_] = max(quality, best.get(id_, 0))


def _with_taught(line: Mapping[str, Any], bank: Bank) -> dict[str, Any]:
    held = zip(line["objects"], bank.taught(scene_from_fields(line)), strict=True)
    objects = [{**found, "taught": box.label} if box else found for found, box in held]
    return {**line, "objects": objects}


def _html(blocks: Iterable[bytes]) -> Iterator[bytes]:
    assets = resources.files("spatial_context.report.review") / "assets"
    opening, closing = (assets / "page.html").read_bytes().split(b"<!-- data and scripts -->")
    yield opening.replace(b"/* style */", (assets / "page.css").read_bytes())
    yield from blocks
    plotly = resources.files("plotly") / "package_data" / "plotly.min.js"
    yield b'<script type="text/plain" id="plotly">' + plotly.read_bytes() + b"</script>\n"
    scripts = b"\n".join((assets / f"{name}.js").read_bytes() for name in _SCRIPTS)
    yield b'<script type="module">' + scripts + b"</script>" + closing


def _block(name: str, content: Any, level: int = 1) -> bytes:
    """Pictures take ``level`` 0: compressing them again would be most of the work."""
    text = json.dumps(content, separators=(",", ":"), check_circular=False)
    packed = encoded(zlib.compress(text.encode(), level))
    return f'<script type="text/plain" id="{name}">{packed}</script>\n'.encode()


def _write_whole(path: Path, pieces: Iterable[bytes]) -> None:
    """An interruption leaves the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(pieces)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
