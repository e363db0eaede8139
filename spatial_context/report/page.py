"""One HTML page on which a run is reviewed and corrected. It needs no network and no other file.

While a run goes on, some scans get a picture, and a preview: what the page needs beyond a scan's
line. At the end, the page is put together from the lines and the previews.
"""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib import resources
from pathlib import Path
from typing import Any

from spatial_context.context import Bank
from spatial_context.discovery.categories.category import Category
from spatial_context.geometry import Cloud, Ints, Scene
from spatial_context.geometry.algorithms.crops import as_jpeg
from spatial_context.report.picture import annotated
from spatial_context.report.rendering.backdrops import backdrop_of
from spatial_context.report.review.blocks import map_blocks, run_blocks
from spatial_context.report.review.previews import Preview, crop_quality, photo_crops, preview_of

# A picture costs as much as several scans, so they thin out: up to this index, one in so many.
_PICTURE_STRIDES = ((4, 1), (200, 25), (math.inf, 200))
# Between pictures, an object is cropped again only if it is seen this many times as well.
_BETTER_CROP = 3
_NEW_BANK = Path("bank.db")
_SCRIPTS = (
    "common", "edits", "saving", "projection", "labels", "viewer", "objects",
    "scans", "map", "categories", "timings", "main",
)  # fmt: skip


def is_pictured(index: int) -> bool:
    """Whether a long run can afford a picture of the scan with this index, counted from 0."""
    return any(index < end and index % stride == 0 for end, stride in _PICTURE_STRIDES)


@contextmanager
def replacing_whole(path: Path) -> Iterator[Path]:
    """Gives a file to write, which then replaces ``path``. An interruption leaves the old one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(".spatial-context.partial")
    try:
        yield partial
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


class Report:
    """The pictures and the page in a run's folder. Every file is written through ``replacing``.

    All that is collected lies on disk, so a resumed run needs only a new `Report`.
    """

    def __init__(
        self,
        folder: Path,
        replacing: Callable[[Path], AbstractContextManager[Path]] = replacing_whole,
    ) -> None:
        self.folder, self.page = folder, folder / "report.html"
        self._replacing = replacing
        # For each object's id, the quality of its best crop in the previews before `_unread`.
        self._crop_qualities: dict[str, float] = {}
        self._unread = 0

    def paths(self, index: int) -> tuple[Path, Path]:
        """Of a scan's picture, and of its preview."""
        return self.folder / f"pictures/{index:06}.jpg", self.folder / f"previews/{index:06}.json"

    def add(self, index: int, cloud: Cloud, scene: Scene, point_ids: Ints) -> Path:
        """Picture one scan, and return the picture's path."""
        backdrop, path = backdrop_of(cloud, scene, point_ids), self.paths(index)[0]
        with self._replacing(path) as partial:
            partial.write_bytes(as_jpeg(annotated(backdrop, scene)))
        self._save_preview(index, scene, preview_of(backdrop, cloud, scene, point_ids))
        return path

    def add_crops(self, index: int, scene: Scene) -> None:
        """Of a scan without a picture, keep the objects that are new or seen far better."""
        best = self._crop_qualities
        for earlier in range(self._unread, index):
            for id_, (quality, _) in self._read_preview(earlier).get("crops", {}).items():
                best[id_] = max(quality, best.get(id_, 0))
        crops = photo_crops(
            found
            for found in scene.objects
            if crop_quality(found) > _BETTER_CROP * best.get(str(found.id), 0)
        )
        self._unread = index if crops else index + 1
        if crops:
            self._save_preview(index, scene, {"crops": crops})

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
        about = {
            "title": self.folder.resolve().name,
            "bank": str((bank.path if bank is not None and bank.path else _NEW_BANK).resolve()),
            "hasBank": bank is not None,
            "memory": memory and str(memory.resolve()),
            "map": map_file and str(map_file.resolve()),
        }
        assets = resources.files("spatial_context.report.review") / "assets"
        opening, closing = (assets / "page.html").read_bytes().split(b"<!-- data and scripts -->")
        plotly = (resources.files("plotly") / "package_data" / "plotly.min.js").read_bytes()
        scripts = b"\n".join((assets / f"{name}.js").read_bytes() for name in _SCRIPTS)
        with self._replacing(self.page) as partial, partial.open("wb") as page:
            page.write(opening.replace(b"/* style */", (assets / "page.css").read_bytes()))
            page.writelines(run_blocks(lines, self._read_preview, categories, bank, about))
            if map_file:
                page.writelines(map_blocks(map_file))
            page.write(b'<script type="text/plain" id="plotly">' + plotly + b"</script>\n")
            page.write(b'<script type="module">' + scripts + b"</script>" + closing)
        return self.page

    def _save_preview(self, index: int, scene: Scene, preview: Preview) -> None:
        with self._replacing(self.paths(index)[1]) as partial:
            partial.write_text(json.dumps({"scene": scene.name, **preview}), "utf-8")

    def _read_preview(self, index: int) -> Preview:
        """Empty if there is none, or it was cut short."""
        try:
            return dict(json.loads(self.paths(index)[1].read_bytes()))
        except (FileNotFoundError, ValueError):
            return {}
