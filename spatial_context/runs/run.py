"""One run: recordings in, a folder of results out."""

import json
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from spatial_context.context import Bank
from spatial_context.errors import InputError
from spatial_context.formats.recording import PendingScan, Recording, Skipped
from spatial_context.formats.scene_files import scene_to_json
from spatial_context.pipeline import Pipeline
from spatial_context.report.page import is_pictured
from spatial_context.runs.checkpoint import Checkpoint, fingerprint
from spatial_context.runs.folder import OutputFolder
from spatial_context.runs.tasks import Found, Position, tasks_of
from spatial_context.runs.workers import Workers, WorkersLost
from spatial_context.settings import Settings

# So few files that a picture of each takes about a second in all.
_FEW_FILES = 40
# A micrometre: far below any sensor's noise, and short enough for a person to edit.
_DIGITS = 6
# A kill loses about a second of work, or more where checkpoints would cost over 2% of the time.
_CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT = 1.0, 50


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Options of a run; docs/running.md gives their meaning.

    ``jobs``, ``scheduler`` and ``result_bag`` may differ when a run is resumed.
    """

    settings: Settings = field(default_factory=Settings)
    bank: Path | None = None
    memory: Path | None = None
    pictures: str = "some"
    point_labels: bool = True
    result_bag: bool = False
    jobs: int = 1
    scheduler: str | None = None
    restart: bool = False


class Run:
    """Carries on where the same run was stopped or killed, with the same results.

    Attributes:
        stop: Set it, from any thread or a signal handler, to end after the current scan.
        scans: How many scans are done, those of an earlier attempt included.
        failures: How many inputs could not be used.
        finished: All recordings were read to their end.
    """

    def __init__(
        self,
        recordings: Sequence[Recording | InputError],
        out: Path,
        options: RunOptions | None = None,
    ) -> None:
        self.recordings, self.options = recordings, options or RunOptions()
        self.stop = threading.Event()
        self.position: Position = (0, 0)
        self.scans = self.failures = 0
        self.finished = self._began = False
        self._checkpoint_due = 0.0
        with ExitStack() as opened:
            options = self.options
            bank = opened.enter_context(Bank(options.bank)) if options.bank else None
            self._workers = opened.enter_context(closing(Workers(options.jobs, options.scheduler)))
            self._pipeline = opened.enter_context(
                Pipeline(options.settings, bank=bank, memory=options.memory)
            )
            self.folder = OutputFolder(out, with_bag=options.result_bag)
            opened.callback(self.folder.close)
            self._fingerprint = self._identity()
            self._resume()
            self._opened = opened.pop_all()

    def steps(self) -> Iterator[InputError | None]:
        """Do the run. Yields after each scan: None, or why it could not be used."""
        tasks = tasks_of(self.recordings, self.options.settings, self.position)
        try:
            for (position, scan), found in self._workers.in_order(tasks, self.stop):
                if position[0] != self.position[0] or (scan and scan.restarted):
                    self._pipeline.reset()
                if scan and isinstance(found, Found):
                    self._record(scan, found)
                elif not isinstance(found, Skipped):
                    self.failures += 1
                self.position = position
                if self._began and time.monotonic() > self._checkpoint_due:
                    self._checkpoint()
                yield found if isinstance(found, InputError) else None
            self.finished = not self.stop.is_set()
        except WorkersLost as error:
            self.failures += 1
            yield error
        if self.scans:
            self._conclude()

    def lines(self) -> Iterator[dict[str, Any]]:
        """What ``scans.jsonl`` holds."""
        with self.folder.scans_file.open("rb") as file:
            yield from map(json.loads, file)

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _identity(self) -> str:
        usable = [item for item in self.recordings if not isinstance(item, InputError)]
        files = [path for recording in usable for path in recording.paths]
        self._few_files = len(files) <= _FEW_FILES
        memory = self.options.memory and self.options.memory.resolve()
        options = replace(
            self.options, memory=memory, jobs=1, scheduler=None, result_bag=False, restart=False
        )
        reading = [getattr(item, "options", item) for item in self.recordings]
        return fingerprint([*files, *filter(None, [options.bank])], options, reading)

    def _resume(self) -> None:
        saved = None if self.options.restart else self.folder.ledger.checkpoint(self._fingerprint)
        if saved is None:
            self.folder.check(0)
            return
        try:
            checkpoint = Checkpoint.from_bytes(saved)
        except InputError as error:
            raise self._cannot_resume(error) from error
        self.folder.check(checkpoint.scans)
        try:
            self._pipeline.discovery.restore(checkpoint.discovery)
        except InputError as error:
            raise self._cannot_resume(error) from error
        self._pipeline.labeller.restore(checkpoint.labeller)
        self.position, self.scans = checkpoint.position, checkpoint.scans
        self.failures = checkpoint.failures
        self._begin()

    def _cannot_resume(self, cause: InputError) -> InputError:
        return InputError(f"{self.folder.path}: cannot resume: {cause}; --restart starts over")

    def _begin(self) -> None:
        """Waits for the first usable scan, so that a mistyped input costs no earlier results."""
        self.folder.rewind(self.scans)
        self._checkpoint()
        self._began = True

    def _checkpoint(self) -> None:
        start = time.monotonic()
        snapshots = self._pipeline.discovery.snapshot(), self._pipeline.labeller.snapshot()
        checkpoint = Checkpoint(self.position, self.scans, self.failures, *snapshots)
        self.folder.ledger.save_checkpoint(self._fingerprint, checkpoint.to_bytes())
        cost = time.monotonic() - start
        self._checkpoint_due = start + max(_CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT * cost)

    def _record(self, pending: PendingScan, found: Found) -> None:
        if not self._began:
            self._begin()
        folder, number = self.folder, self.scans
        scan = self._pipeline.interpret(found.detection)
        extra: dict[str, Any] = {"source": pending.source}
        if self.options.point_labels:
            largest = max((item.id or 0 for item in scan.scene.objects), default=0)
            labels = folder.write_labels(number, scan.point_ids, largest)
            extra["labels"] = labels.relative_to(folder.path).as_posix()
        extra["ms"] = {"objects": round(scan.ms_objects, 3), "total": round(scan.ms_total, 3)}
        scene = replace(scan.scene, name=pending.name, extra=extra)
        if self._is_pictured(pending):
            with folder.writing(*folder.report.paths(number)):
                folder.report.add(number, pending.load(), scene, scan.point_ids)
        pose = None if found.pose is None else found.pose.tolist()
        place = json.dumps([pending.frame, pose, pending.recorded])
        folder.add_scan(number, f"{scene_to_json(scene, digits=_DIGITS)}\n".encode(), place)
        self.scans += 1

    def _is_pictured(self, pending: PendingScan) -> bool:
        if self.options.pictures != "some":
            return self.options.pictures == "all"
        return is_pictured(self.scans) or (self._few_files and pending.recorded is None)

    def _conclude(self) -> None:
        folder = self.folder
        if not self.finished:
            self._checkpoint()
        folder.replace_scans(self._final_line(line) for line, _ in folder.ledger.scans())
        with folder.writing(folder.report.page):
            folder.report.write(self.lines(), self._pipeline.discovery.categories())
        if self.options.result_bag:
            from spatial_context.runs.result_bag import write_result_bag

            write_result_bag(folder)
        if self.finished:
            folder.ledger.drop_progress()

    def _final_line(self, line: bytes) -> bytes:
        """With each category as it is known now."""
        fields = json.loads(line)
        for item in fields["objects"]:
            category = self._pipeline.discovery.category_of(item["id"], item["category"])
            item["category"] = category and int(category)
        return f"{json.dumps(fields, ensure_ascii=False)}\n".encode()
