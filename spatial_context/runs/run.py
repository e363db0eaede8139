"""One run: recordings in, a folder of results out."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from spatial_context.context import Bank
from spatial_context.errors import InputError
from spatial_context.formats.recording import PendingScan, Recording, Skipped
from spatial_context.pipeline import Pipeline
from spatial_context.runs.checkpoint import Checkpoint, fingerprint
from spatial_context.runs.options import RunOptions
from spatial_context.runs.output_folder import OutputFolder
from spatial_context.runs.result_writer import ResultWriter
from spatial_context.runs.tasks import Detected, Position, tasks_of
from spatial_context.runs.workers import Workers, WorkersLost

# A kill loses about a second of work, or more where checkpoints would cost over 2% of the time.
_CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT = 1.0, 50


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
            self._pipeline = opened.enter_context(
                Pipeline(options.settings, bank=bank, memory=options.memory)
            )
            self.folder = OutputFolder(out, with_bag=options.result_bag)
            opened.callback(self.folder.close)
            self._workers = opened.enter_context(closing(Workers(options.jobs, options.scheduler)))
            usable = [item for item in recordings if not isinstance(item, InputError)]
            files = [path for recording in usable for path in recording.paths]
            self._writer = ResultWriter(self.folder, options, len(files))
            self._fingerprint = self._identity(files)
            self._resume()
            self._opened = opened.pop_all()

    def steps(self) -> Iterator[InputError | None]:
        """Do the run. Yields after each scan: None, or why it could not be used."""
        tasks = tasks_of(self.recordings, self.options.settings, self.position)
        try:
            for (position, scan), found in self._workers.in_order(tasks, self.stop):
                if position[0] != self.position[0] or (scan and scan.restarted):
                    self._pipeline.reset()
                if scan and isinstance(found, Detected):
                    self._record(scan, found)
                elif not isinstance(found, Skipped):
                    self.failures += 1
                self.position = position
                if self._began and time.monotonic() > self._checkpoint_due:
                    self._checkpoint()
                yield found if isinstance(found, InputError) else None
            self.finished = not self.stop.is_set()
        except WorkersLost as error:
            if not self.stop.is_set():
                yield error
        self._workers.settle()
        if self.scans:
            if not self.finished:
                self._checkpoint()
            self._writer.conclude(self._pipeline.discovery)
            if self.finished:
                self.folder.record.drop_progress()

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _identity(self, files: list[Path]) -> str:
        memory = self.options.memory and self.options.memory.resolve()
        options = replace(
            self.options, memory=memory, jobs=1, scheduler=None, result_bag=False, restart=False
        )
        reading = [getattr(item, "options", item) for item in self.recordings]
        return fingerprint([*files, *filter(None, [options.bank])], options, reading)

    def _resume(self) -> None:
        checkpoint = None if self.options.restart else self._saved_checkpoint()
        self.folder.check(checkpoint.scans if checkpoint else 0)
        if checkpoint:
            with self._resuming():
                self._pipeline.discovery.restore(checkpoint.discovery)
            self._pipeline.labeller.restore(checkpoint.labeller)
            self.position, self.scans = checkpoint.position, checkpoint.scans
            self.failures = checkpoint.failures
            self._begin()

    def _saved_checkpoint(self) -> Checkpoint | None:
        """None unless the folder holds this very run, unfinished, and was not emptied since."""
        saved = self.folder.record.checkpoint(self._fingerprint)
        if saved is None:
            return None
        with self._resuming():
            checkpoint = Checkpoint.from_bytes(saved)
        whole = not self.options.point_labels or self.folder.has_labels(checkpoint.scans)
        return checkpoint if whole else None

    @contextmanager
    def _resuming(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            message = f"{self.folder.path}: cannot resume: {error}; --restart starts over"
            raise InputError(message) from error

    def _begin(self) -> None:
        """Waits for the first usable scan, so that a mistyped input costs no earlier results."""
        self.folder.rewind(self.scans)
        self._checkpoint()
        self._began = True

    def _checkpoint(self) -> None:
        self._workers.settle()
        start = time.monotonic()
        snapshots = self._pipeline.discovery.snapshot(), self._pipeline.labeller.snapshot()
        checkpoint = Checkpoint(self.position, self.scans, self.failures, *snapshots)
        self.folder.record.save_checkpoint(self._fingerprint, checkpoint.to_bytes())
        cost = time.monotonic() - start
        self._checkpoint_due = start + max(_CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT * cost)

    def _record(self, pending: PendingScan, found: Detected) -> None:
        if not self._began:
            self._begin()
        scan = self._pipeline.interpret(found.detection)
        self._workers.aside(partial(self._writer.add, self.scans, pending, scan, found.pose))
        self.scans += 1
