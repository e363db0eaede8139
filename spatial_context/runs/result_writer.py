"""What a run writes for each scan, and at its end."""

import io
import json
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib import format as npy

from spatial_context.discovery import Discovery
from spatial_context.formats.recording import PendingScan
from spatial_context.formats.scene_files import scene_to_json
from spatial_context.geometry import Floats
from spatial_context.pipeline import Pipeline, Scan
from spatial_context.report.page import is_pictured
from spatial_context.runs.options import RunOptions
from spatial_context.runs.output_folder import OutputFolder

# So few files that a picture of each takes a second or two in all.
_FEW_FILES = 40
# A micrometre: far below any sensor's noise, and short enough for a person to edit.
_DIGITS = 6
_MOST_QUEUED = 16


class ResultWriter:
    def __init__(self, folder: OutputFolder, options: RunOptions, input_files: int) -> None:
        self._folder, self._options = folder, options
        self._few_files = input_files <= _FEW_FILES
        self._thread = ThreadPoolExecutor(1)
        self._queued: deque[Future[None]] = deque()

    def add(
        self, number: int, pending: PendingScan, scan: Scan, pose: Floats | None, *, in_thread: bool
    ) -> None:
        """Write one scan's results: now, or in a thread after all earlier ones."""

        def write(earlier: Future[None] | None) -> None:
            if earlier:
                earlier.result()  # Nothing is written after a write that failed.
            self._write(number, pending, scan, pose)

        if in_thread:
            self.wait(_MOST_QUEUED)
            last = self._queued[-1] if self._queued else None
            self._queued.append(self._thread.submit(write, last))
        else:
            write(None)

    def wait(self, remaining: int = 0) -> None:
        """Until at most so many scans are still to be written. Raises what writing raised."""
        while len(self._queued) > remaining:
            self._queued.popleft().result()

    def conclude(self, pipeline: Pipeline) -> None:
        """Bring every category up to date, and write the report."""
        folder, options, discovery = self._folder, self._options, pipeline.discovery
        lines = (_recategorised(line, discovery) for line in folder.record.lines())
        folder.write(folder.scans_file, lines)
        folder.report.write(
            folder.lines(),
            discovery.categories(),
            bank=pipeline.labeller.bank,
            memory=options.memory,
            map_file=options.map,
        )
        if options.result_bag:
            from spatial_context.runs.result_bag import write_result_bag

            write_result_bag(folder)

    def close(self) -> None:
        self._thread.shutdown()

    def _write(self, number: int, pending: PendingScan, scan: Scan, pose: Floats | None) -> None:
        extra: dict[str, Any] = {"source": pending.source, **scan.scene.extra}
        if self._options.point_labels:
            extra["labels"] = self._write_labels(number, scan)
        if notes := pending.notes + scan.parts.notes:
            extra["notes"] = list(notes)
        extra["ms"] = {"objects": round(scan.ms_objects, 3), "total": round(scan.ms_total, 3)}
        scene = replace(scan.scene, name=pending.name, extra=extra)

        pictures = self._options.pictures
        affordable = is_pictured(number) or (self._few_files and pending.recorded is None)
        if pictures == "all" or (pictures == "some" and affordable):
            self._folder.report.add(number, pending.load(), scene, scan.point_ids)
        elif pictures == "some":
            self._folder.report.add_crops(number, scene)

        place = [pending.frame, None if pose is None else pose.tolist(), pending.recorded]
        line = scene_to_json(scene, digits=_DIGITS)
        self._folder.add_scan(number, f"{line}\n".encode(), json.dumps(place))

    def _write_labels(self, number: int, scan: Scan) -> str:
        """Flat, in the smallest integer type that holds the ids. Returns the file's name."""
        path = self._folder.labels_file(number)
        largest = max((found.id or 0 for found in scan.scene.objects), default=0)
        ids = scan.point_ids.astype(np.min_scalar_type(largest)).reshape(-1)
        header = io.BytesIO()
        npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(ids))
        self._folder.write(path, [header.getvalue(), ids.tobytes()])
        return path.relative_to(self._folder.path).as_posix()


def _recategorised(line: bytes, discovery: Discovery) -> bytes:
    """A scan's line, with the categories that its objects have at the end of the run."""
    fields, changed = json.loads(line), False
    for item in fields["objects"]:
        category = discovery.category_of(item["id"], item["category"])
        if category != item["category"]:
            item["category"], changed = category and int(category), True
    return f"{json.dumps(fields, ensure_ascii=False)}\n".encode() if changed else line
