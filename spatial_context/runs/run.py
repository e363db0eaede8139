"""One run: recordings in, a folder of results out."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from spatial_context.context import Bank
from spatial_context.errors import InputError
from spatial_context.formats.recording import Notice, PendingScan, Recording, Skipped, printable
from spatial_context.mapping import ObjectMap
from spatial_context.pipeline import Pipeline
from spatial_context.runs.checkpoint import RunCheckpoint
from spatial_context.runs.fingerprint import fingerprint
from spatial_context.runs.options import RunOptions
from spatial_context.runs.output_folder import OutputFolder
from spatial_context.runs.result_writer import ResultWriter
from spatial_context.runs.tasks import Detected, Position, tasks_of
from spatial_context.runs.workers import Workers, WorkersLost

# A kill loses about a second of work, or more where checkpoints would cost over 2% of the time.
_CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT = 1.0, 50
# A recording may begin before its tf does. Past this share of its scans, it was not really used.
_MOST_SKIPPED = 0.1


@dataclass
class _Progress:
    """``skipped`` counts within the current recording, of which ``items`` are done."""

    recording: int = 0
    items: int = 0
    skipped: int = 0
    scans: int = 0
    failures: int = 0
    visit: int | None = None


class Run:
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
        self._progress, self._checkpoint_due = _Progress(), 0.0
        self._notices: list[InputError] = []
        self._kinds_noted: set[str] = set()
        with ExitStack() as opened:
            bank = opened.enter_context(Bank(options.bank)) if options.bank else None
            self._pipeline = opened.enter_context(
                Pipeline(options.settings, bank=bank, memory=options.memory, map_file=options.map)
            )
            self.folder = OutputFolder(out, with_bag=options.result_bag, restart=options.restart)
            opened.callback(self.folder.close)
            self._workers = opened.enter_context(closing(Workers(options.jobs, options.scheduler)))
            files = sum(len(it.paths) for it in recordings if not isinstance(it, InputError))
            self._writer = ResultWriter(self.folder, options, files)
            self._fingerprint = fingerprint(recordings, options)
            self._resume()
            self._opened = opened.pop_all()

    @property
    def scans(self) -> int:
        """How many scans are done, those of an earlier attempt included."""
        return self._progress.scans

    @property
    def failures(self) -> int:
        """How many inputs could not be used."""
        return self._progress.failures

    @property
    def map(self) -> ObjectMap | None:
        return self._pipeline.map

    @property
    def position(self) -> Position:
        return self._progress.recording, self._progress.items

    def steps(self) -> Iterator[InputError | None]:
        """Do the run. Yields after each scan: None, or why it could not be used.

        In between, it yields each kind of `Notice` once.
        """
        tasks = tasks_of(self.recordings, self.options.settings, self.position)
        try:
            for (position, scan), found in self._workers.in_order(tasks, self.stop):
                self._take(position, scan, found)
                if self._began and time.monotonic() > self._checkpoint_due:
                    self._checkpoint()
                yield from self._told()
                yield found if isinstance(found, InputError) else None
            self.finished = not self.stop.is_set()
        except WorkersLost as error:
            if not self.stop.is_set():
                yield error
        self._conclude()
        yield from self._told()

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _take(
        self, position: Position, scan: PendingScan | None, found: Detected | InputError
    ) -> None:
        progress = self._progress
        if position[0] != progress.recording:
            self._end_recording()
        if position[0] != progress.recording or (scan and scan.restarted):
            self._pipeline.reset()
        if scan and isinstance(found, Detected):
            self._interpret(scan, found)
        elif isinstance(found, Skipped):
            progress.skipped += 1
        else:
            progress.failures += 1
        progress.recording, progress.items = position

    def _interpret(self, pending: PendingScan, found: Detected) -> None:
        if not self._began:
            self._begin()
        scan = self._pipeline.interpret(found.detection)
        self._workers.aside(partial(self._writer.add, self.scans, pending, scan, found.pose))
        self._progress.scans += 1
        for note in pending.notes + scan.parts.notes:
            if (kind := note.partition(":")[0]) not in self._kinds_noted:
                self._kinds_noted.add(kind)
                self._notices.append(Notice(f"{pending.source}: {note}"))

    def _end_recording(self) -> None:
        progress = self._progress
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

    def _told(self) -> list[InputError]:
        notices, self._notices = self._notices, []
        return notices

    def _conclude(self) -> None:
        self._workers.settle()
        if self.finished:
            self._end_recording()
        elif self.scans:
            self._checkpoint()
        if self.scans:
            if self.map:
                self.map.restart()
                self.map.save(durable=True)
            self._writer.conclude(self._pipeline)
            if self.finished:
                self.folder.record.drop_progress()

    def _resume(self) -> None:
        if self.folder.set_aside:
            moved = f"its record was damaged, so its results are now in {self.folder.set_aside}"
            self._notices.append(Notice(f"{self.folder.path}: {moved}"))
        try:
            checkpoint = None if self.options.restart else self._saved_checkpoint()
        except InputError as error:
            raise self._cannot_resume(error) from error
        self.folder.check(checkpoint.progress["scans"] if checkpoint else 0)
        if checkpoint:
            try:
                self._pipeline.discovery.restore(checkpoint.discovery)
                self._pipeline.labeller.restore(checkpoint.labeller)
                if self._pipeline.words:
                    self._pipeline.words.restore(checkpoint.words)
            except InputError as error:
                raise self._cannot_resume(error) from error
            self._progress = _Progress(**checkpoint.progress)
            self._begin()

    def _cannot_resume(self, cause: InputError) -> InputError:
        return InputError(f"{self.folder.path}: cannot resume: {cause}; --restart starts over")

    def _saved_checkpoint(self) -> RunCheckpoint | None:
        """None unless the folder holds this very run, unfinished, and was not emptied since."""
        if not (saved := self.folder.record.checkpoint()):
            return None
        if saved[0] != self._fingerprint:
            cause = "its unfinished run had other inputs, options, bank contents or another release"
            self._notices.append(Notice(f"{self.folder.path}: starting over, since {cause}"))
            return None
        checkpoint = RunCheckpoint.from_bytes(saved[1])
        whole = not self.options.point_labels or self.folder.has_labels(
            checkpoint.progress["scans"]
        )
        return checkpoint if whole else None

    def _begin(self) -> None:
        """Waits for the first usable scan, so that a mistyped input costs no earlier results."""
        self.folder.rewind(self.scans)
        if self.map:
            self.map.begin_visit(resumed=self._progress.visit)
            self._progress.visit = self.map.visit
        self._checkpoint()
        self._began = True

    def _checkpoint(self) -> None:
        self._workers.settle()
        # Work that was put off, which rarer checkpoints would not save.
        for example in self._pipeline.discovery.catalogue.examples:
            example.best_view.crop.jpeg()
        start = time.monotonic()
        if self.map:
            self.map.save()
        snapshots = self._pipeline.discovery.snapshot(), self._pipeline.labeller.snapshot()
        words = self._pipeline.words and self._pipeline.words.snapshot()
        checkpoint = RunCheckpoint(asdict(self._progress), *snapshots, words=words)
        self.folder.record.save_checkpoint(self._fingerprint, checkpoint.to_bytes())
        cost = time.monotonic() - start
        self._checkpoint_due = start + max(_CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT * cost)
