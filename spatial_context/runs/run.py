"""One run: recordings in, a folder of results out.

Workers find the boxes of each scan. This process takes their results in order, learns and names,
writes, and saves a checkpoint every so often.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from spatial_context.common.closable import Closable
from spatial_context.context import Bank
from spatial_context.errors import InputError
from spatial_context.formats.recording import Notice, PendingScan, Recording, Skipped, printable
from spatial_context.pipeline import Pipeline
from spatial_context.runs.checkpoint import RunCheckpoint, RunProgress, fingerprint
from spatial_context.runs.options import RunOptions
from spatial_context.runs.output_folder import OutputFolder
from spatial_context.runs.result_writer import ResultWriter
from spatial_context.runs.tasks import Task, TaskResult, tasks_after
from spatial_context.runs.workers import Workers, WorkersLost

# A kill loses about a second of work, or more where checkpoints would cost over 2% of the time.
_CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT = 1.0, 50
# A recording may begin before its tf does. Past this share of its scans, it was not really used.
_MOST_SKIPPED = 0.1


class Run(Closable):
    """Carries on where the same run was stopped or killed, with the same results.

    Attributes:
        stop: Set it, from any thread or a signal handler, to end after the current scan.
        finished: All recordings were read to their end.
    """

    def __init__(
        self,
        recordings: Sequence[Recording | InputError],
        out: Path,
        options: RunOptions | None = None,
    ) -> None:
        self.recordings = recordings
        self.options = options = options or RunOptions()
        self.stop = threading.Event()
        self.finished = self._began = False
        self.progress, self._checkpoint_due = RunProgress(), 0.0
        self._notices: list[InputError] = []
        self._kinds_noted: set[str] = set()
        with ExitStack() as opened:
            bank = opened.enter_context(Bank(options.bank)) if options.bank else None
            self._pipeline = opened.enter_context(
                Pipeline(options.settings, bank=bank, memory=options.memory, map_file=options.map)
            )
            self.map = self._pipeline.map
            self.folder = OutputFolder(out, with_bag=options.result_bag, restart=options.restart)
            opened.callback(self.folder.close)
            self._workers = opened.enter_context(closing(Workers(options.jobs, options.scheduler)))
            files = sum(len(it.paths) for it in recordings if not isinstance(it, InputError))
            self._writer = opened.enter_context(closing(ResultWriter(self.folder, options, files)))
            self._fingerprint = fingerprint(recordings, options)
            self._resume()
            self._opened = opened.pop_all()

    @property
    def scans(self) -> int:
        """How many scans are done, those of an earlier attempt included."""
        return self.progress.scans

    @property
    def failures(self) -> int:
        """How many inputs could not be used."""
        return self.progress.failures

    def steps(self) -> Iterator[InputError | None]:
        """Do the run. Yields after each scan: None, or why it could not be used.

        In between, it yields each kind of `Notice` once.
        """
        done = self.progress.recording, self.progress.items
        tasks = tasks_after(done, self.recordings, self.options.settings)
        try:
            for task, result in self._workers.in_order(tasks, self.stop):
                self._take(task, result)
                if self._began and time.monotonic() > self._checkpoint_due:
                    self._save_checkpoint()
                yield from self._new_notices()
                yield result if isinstance(result, InputError) else None
                if self.stop.is_set():
                    break
            self.finished = not self.stop.is_set()
        except WorkersLost as error:
            if not self.stop.is_set():
                yield error
        self._conclude()
        yield from self._new_notices()

    def close(self) -> None:
        self._opened.close()

    def _take(self, task: Task, result: TaskResult | InputError) -> None:
        progress, pending = self.progress, task.item
        if task.position[0] != progress.recording:
            self._end_recording()
            self._pipeline.reset()
        elif isinstance(pending, PendingScan) and pending.restarted:
            self._pipeline.reset()
        if isinstance(pending, PendingScan) and isinstance(result, TaskResult):
            self._interpret(pending, result)
        elif isinstance(result, Skipped):
            progress.skipped += 1
        else:
            progress.failures += 1
        progress.recording, progress.items = task.position

    def _interpret(self, pending: PendingScan, result: TaskResult) -> None:
        if not self._began:
            self._begin()
        scan = self._pipeline.interpret(result.detection)
        self._writer.add(self.scans, pending, scan, result.pose, in_thread=self._workers.started)
        self.progress.scans += 1
        for note in pending.notes + scan.parts.notes:
            if (kind := note.partition(":")[0]) not in self._kinds_noted:
                self._kinds_noted.add(kind)
                self._notices.append(Notice(f"{pending.source}: {note}"))

    def _new_notices(self) -> list[InputError]:
        notices, self._notices = self._notices, []
        return notices

    def _begin(self) -> None:
        """Clear the folder. Not before the first usable scan: a mistyped input costs no results."""
        self.folder.rewind(self.scans)
        if self.map:
            self.map.begin_visit(resumed=self.progress.visit)
            self.progress.visit = self.map.visit
        self._save_checkpoint()
        self._began = True

    def _end_recording(self) -> None:
        """A recording of which too many scans were skipped counts as a failure."""
        progress = self.progress
        if progress.skipped > _MOST_SKIPPED * progress.items:
            recording = self.recordings[progress.recording]
            assert not isinstance(recording, InputError)
            place = recording.paths[0].parent if len(recording.paths) > 1 else recording.paths[0]
            count = f"{progress.skipped} of {progress.items} scans were skipped"
            # A bag without any scan ends with an error that says so.
            if not (progress.failures and progress.skipped + 1 == progress.items):
                self._notices.append(InputError(f"{printable(place)}: {count}"))
            progress.failures += 1
        progress.skipped = 0

    def _conclude(self) -> None:
        self._writer.wait()
        if self.finished:
            self._end_recording()
        elif self.scans:
            self._save_checkpoint()
        if self.scans:
            if self.map:
                self.map.restart()
                self.map.save(durable=True)
            self._writer.conclude(self._pipeline)
            if self.finished:
                self.folder.record.drop_progress()

    def _save_checkpoint(self) -> None:
        self._writer.wait()
        # Each crop is compressed once, however rare checkpoints are, so that is not their cost.
        for example in self._pipeline.discovery.catalogue.examples:
            example.best_view.crop.jpeg()
        start = time.monotonic()
        if self.map:
            self.map.save()
        checkpoint = RunCheckpoint.of(self.progress, self._pipeline)
        self.folder.record.save_checkpoint(self._fingerprint, checkpoint.to_bytes())
        cost = time.monotonic() - start
        self._checkpoint_due = start + max(_CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT * cost)

    def _resume(self) -> None:
        if self.folder.set_aside:
            moved = f"its record was damaged, so its results are now in {self.folder.set_aside}"
            self._notices.append(Notice(f"{self.folder.path}: {moved}"))
        checkpoint = None if self.options.restart else self._saved_checkpoint()
        self.folder.check(checkpoint.progress.scans if checkpoint else 0)
        if checkpoint:
            with self._resuming():
                checkpoint.restore(self._pipeline)
            self.progress = checkpoint.progress
            self._begin()

    def _saved_checkpoint(self) -> RunCheckpoint | None:
        """None unless the folder holds this very run, unfinished, and was not emptied since."""
        if not (saved := self.folder.record.checkpoint()):
            return None
        saved_fingerprint, state = saved
        if saved_fingerprint != self._fingerprint:
            cause = "its unfinished run had other inputs, options, bank contents or another release"
            self._notices.append(Notice(f"{self.folder.path}: starting over, since {cause}"))
            return None
        with self._resuming():
            checkpoint = RunCheckpoint.from_bytes(state)
        labels = map(self.folder.labels_file, range(checkpoint.progress.scans))
        emptied = self.options.point_labels and not all(path.exists() for path in labels)
        return None if emptied else checkpoint

    @contextmanager
    def _resuming(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            cause = f"cannot resume: {error}; --restart starts over"
            raise InputError(f"{self.folder.path}: {cause}") from error
