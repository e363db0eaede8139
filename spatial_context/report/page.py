"""One HTML page on which a run is reviewed and corrected. It needs no network and no other file.

The page's data lies in compressed blocks that the browser opens only when they are looked at,
so a long run opens as quickly as a short one, and no text of a user's is ever read as HTML.
"""

import base64
import itertools
import json
import math
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

from spatial_context.discovery.categories.category import Category
from spatial_context.geometry.arrays import Ints
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.scene import Scene
from spatial_context.report.backdrops import view_of
from spatial_context.report.picture import annotated
from spatial_context.report.previews import as_jpeg, jpeg_url, preview
from spatial_context.report.summary import Summary
from spatial_context.report.thinning import evenly

# A picture costs as much as several scans, so they thin out: up to this index, one in so many.
_PICTURE_STRIDES = ((8, 1), (200, 20), (math.inf, 100))
# Each adds about half a megabyte to the page.
_MOST_CLOUDS = 40
_SCANS_IN_BLOCK = 100
_SCRIPTS = ("common", "edits", "stage", "objects", "scans", "categories", "timings", "main")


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

    def paths(self, index: int) -> tuple[Path, Path]:
        """Where `add` puts a scan's picture, and what the page needs of its cloud."""
        return self.folder / f"pictures/{index:06}.jpg", self.folder / f"previews/{index:06}.json"

    def add(self, index: int, cloud: Cloud, scene: Scene, point_ids: Ints) -> Path:
        """Picture one scan, and return the picture's path. Safe to call from any thread."""
        picture_path, preview_path = self.paths(index)
        view = view_of(cloud, scene, point_ids)
        _write_whole(picture_path, [as_jpeg(annotated(view, scene))])
        _write_whole(preview_path, [json.dumps(preview(view, cloud, scene, point_ids)).encode()])
        return picture_path

    def write(
        self, lines: Iterable[Mapping[str, Any]], categories: Sequence[Category] = ()
    ) -> Path:
        """Write the page from all lines of ``scans.jsonl``, a few at a time. Returns its path."""
        _write_whole(self.page, self._html(iter(lines), categories))
        return self.page

    def _html(
        self, lines: Iterator[Mapping[str, Any]], categories: Sequence[Category]
    ) -> Iterator[bytes]:
        assets = resources.files(__package__) / "assets"
        opening, closing = (assets / "page.html").read_bytes().split(b"<!-- data and scripts -->")
        yield opening.replace(b"/* style */", (assets / "page.css").read_bytes())
        yield from self._blocks(lines, categories)
        plotly = resources.files("plotly") / "package_data" / "plotly.min.js"
        yield b"<script>" + plotly.read_bytes() + b"</script>\n"
        scripts = b"\n".join((assets / f"{name}.js").read_bytes() for name in _SCRIPTS)
        yield b'<script type="module">' + scripts + b"</script>" + closing

    def _blocks(
        self, lines: Iterator[Mapping[str, Any]], categories: Sequence[Category]
    ) -> Iterator[bytes]:
        summary, pictured, checksum = Summary(), {}, 0
        on_disk = set(self.paths(0)[1].parent.glob("*.json"))
        for first in itertools.count(0, _SCANS_IN_BLOCK):
            block = list(itertools.islice(lines, _SCANS_IN_BLOCK))
            if not block:
                break
            for index, line in enumerate(block, first):
                shown = (
                    self._preview(index, line["scene"]) if self.paths(index)[1] in on_disk else None
                )
                summary.add(line, shown["crops"] if shown else {})
                if shown:
                    pictured[index] = line["scene"]
            packed = _block(f"scans-{first // _SCANS_IN_BLOCK}", block)
            checksum = zlib.crc32(packed, checksum)
            yield packed

        indices = list(pictured)
        clouds = [indices[place] for place in evenly(len(indices), _MOST_CLOUDS)]
        for index in clouds:
            picture = jpeg_url(self.paths(index)[0].read_bytes())
            shown = self._preview(index, pictured[index]) or {}
            yield _block(f"preview-{index}", {**shown, "picture": picture})
        about = {"title": self.folder.resolve().name, "checksum": checksum, "clouds": clouds}
        yield _block("run", {**summary.to_json(categories), **about, "block": _SCANS_IN_BLOCK})

    def _preview(self, index: int, name: str) -> dict[str, Any] | None:
        """None if it is left from another run, was cut short, or has lost its picture."""
        picture_path, preview_path = self.paths(index)
        try:
            shown = json.loads(preview_path.read_bytes())
        except ValueError:
            return None
        return shown if shown["scene"] == name and picture_path.exists() else None


def _block(name: str, content: Any) -> bytes:
    text = json.dumps(content, separators=(",", ":"), check_circular=False)
    packed = base64.b64encode(zlib.compress(text.encode(), 1))
    return b'<script type="text/plain" id="%s">%s</script>\n' % (name.encode(), packed)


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
