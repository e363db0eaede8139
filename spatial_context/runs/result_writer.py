"""What a run writes for each scan, and at its end."""

import json
from dataclasses import replace
from typing import Any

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


class ResultWriter:
    def __init__(self, folder: OutputFolder, options: RunOptions, input_files: int) -> None:
        self.folder, self.options = folder, options
        self._few_files = input_files <= _FEW_FILES

    def add(self, number: int, pending: PendingScan, scan: Scan, pose: Floats | None) -> None:
        folder = self.folder
        extra: dict[str, Any] = {"source": pending.source, **scan.scene.extra}
        if self.options.point_labels:
            largest = max((item.id or 0 for item in scan.scene.objects), default=0)
            labels = folder.write_labels(number, scan.point_ids, largest)
            extra["labels"] = labels.relative_to(folder.path).as_posix()
        if notes := pending.notes + scan.parts.notes:
            extra["notes"] = list(notes)
        extra["ms"] = {"objects": round(scan.ms_objects, 3), "total": round(scan.ms_total, 3)}
        scene = replace(scan.scene, name=pending.name, extra=extra)
        if self._is_pictured(number, pending):
            with folder.writing(*folder.report.paths(number)):
                folder.report.add(number, pending.load(), scene, scan.point_ids)
        elif self.options.pictures == "some" and (
            crops := folder.report.better_crops(number, scene)
        ):
            with folder.writing(folder.report.paths(number)[1]):
                folder.report.add_preview(number, scene, crops)
        place = [pending.frame, None if pose is None else pose.tolist(), pending.recorded]
        line = scene_to_json(scene, digits=_DIGITS)
        folder.add_scan(number, f"{line}\n".encode(), json.dumps(place))

    def conclude(self, pipeline: Pipeline) -> None:
        """Bring every category up to date, and write the report."""
        folder, discovery = self.folder, pipeline.discovery
        folder.replace_scans(_recategorised(line, discovery) for line, _ in folder.record.scans())
        with folder.writing(folder.report.page):
            folder.report.write(
                folder.lines(),
                discovery.categories(),
                bank=pipeline.labeller.bank,
                memory=self.options.memory,
                map_file=self.options.map,
            )
        if self.options.result_bag:
            from spatial_context.runs.result_bag import write_result_bag

            write_result_bag(folder)

    def _is_pictured(self, number: int, pending: PendingScan) -> bool:
        if self.options.pictures != "some":
            return self.options.pictures == "all"
        return is_pictured(number) or (self._few_files and pending.recorded is None)


def _recategorised(line: bytes, discovery: Discovery) -> bytes:
    fields, changed = json.loads(line), False
    for item in fields["objects"]:
        category = discovery.category_of(item["id"], item["category"])
        if category != item["category"]:
            item["category"], changed = category and int(category), True
    return f"{json.dumps(fields, ensure_ascii=False)}\n".encode() if changed else line
