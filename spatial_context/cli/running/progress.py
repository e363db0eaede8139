"""A run in a terminal: its progress bar, its complaints, Ctrl-C, and the table at its end."""

import re
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from spatial_context.cli.map_command import print_summary
from spatial_context.cli.running.result_table import tabulate
from spatial_context.cli.terminal import complain
from spatial_context.common import kernels
from spatial_context.errors import InputError
from spatial_context.formats.recording import Recording, Skipped, printable
from spatial_context.runs.options import RunOptions
from spatial_context.runs.run import Run
from spatial_context.streams.bag_replay import BagRecording

# Its thread would make forking workers unsafe.
tqdm.monitor_interval = 0


def watch(recordings: Sequence[Recording | InputError], out: Path, options: RunOptions) -> int:
    """Do the run, and return the exit status."""
    with Run(recordings, out, options) as run, _stopped_by_signals(run.stop) as caught:
        if run.scans:
            print(f"Resuming after {_scans(run.scans)}.", file=sys.stderr)
        _follow(run)
        if run.scans:
            print(tabulate(run.folder.lines()))
            print(f"\n{_scans(run.scans)}: {printable(run.folder.scans_file)}")
            if (picture := run.folder.report.paths(0)[0]).exists():
                print(f"Pictures: {printable(picture.parent)}")
            print(f"Report: {printable(run.folder.report.page)}")
            if run.map:
                print_summary(run.map)
        if not run.finished:
            print("Stopped before the end. The same command resumes.", file=sys.stderr)
    if not run.finished:
        return 128 + caught[0] if caught else 1
    return int(run.failures > 0)


def _follow(run: Run) -> None:
    """Show a bar and the problems. A fault that scan after scan repeats is shown only once."""
    shown: set[tuple[int, str]] = set()
    hidden = 0
    # In a log, a bar that redraws itself is only noise.
    with tqdm(initial=run.scans, unit=" scans", disable=None, leave=False) as bar:
        kernels.log.addFilter(lambda _: bar.clear() or True)
        for problem in run.steps():
            number = run.progress.recording
            kind = number, re.sub("[0-9]+", "", str(problem))
            if kind in shown:
                hidden += 1
            elif problem:
                with tqdm.external_write_mode(sys.stderr):
                    complain(problem)
                if isinstance(run.recordings[number], BagRecording) or isinstance(problem, Skipped):
                    shown.add(kind)
            if bar.total is None or run.progress.items == 1:
                bar.total = _expected(run)
            bar.update(run.scans - bar.n)
    if hidden:
        complain(f"{hidden} more scans were skipped for the same reasons")


def _expected(run: Run) -> int | None:
    """How many scans the whole run has. Unknown until the last bag has been opened."""
    ahead = 0
    for recording in islice(run.recordings, run.progress.recording, None):
        if not isinstance(recording, InputError):
            if recording.expected is None:
                return None
            ahead += recording.expected
    return run.scans + max(ahead - run.progress.items, 0)


def _scans(count: int) -> str:
    return f"{count} scan{'s' * (count != 1)}"


@contextmanager
def _stopped_by_signals(stop: threading.Event) -> Iterator[list[int]]:
    """The first Ctrl-C or SIGTERM ends the run after its current scan; the second, at once."""
    caught: list[int] = []

    def handle(number: int, _: object) -> None:
        if caught:
            raise KeyboardInterrupt
        caught.append(number)
        stop.set()

    earlier = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield caught
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
