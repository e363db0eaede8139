"""Doing the work of each scan elsewhere, and getting the results back in order."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ProcessPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import TypeVar

from spatial_context.errors import InputError

Key = TypeVar("Key")
Result = TypeVar("Result")

# Enough to keep a worker busy while its last result is on the way, and few enough to hold.
_AHEAD_PER_WORKER = 3
# Dask spends milliseconds on each task, as much as a scan takes.
_CLUSTER_BATCH = 8
_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.2


class Workers:
    """This process alone, ``jobs`` local ones, or those of the Dask cluster at ``scheduler``."""

    def __init__(self, jobs: int = 1, scheduler: str | None = None) -> None:
        if jobs < 1:
            raise InputError(f"the number of jobs must be 1 or more, not {jobs}")
        self._jobs = jobs
        self._opened = ExitStack()
        self._client = self._opened.enter_context(_connect(scheduler)) if scheduler else None

    def in_order(
        self, tasks: Iterable[tuple[Key, Callable[[], Result]]], stop: threading.Event
    ) -> Iterator[tuple[Key, Result]]:
        """Each key with its task's result, until ``stop`` is set. Only tasks are sent away."""
        tasks = iter(tasks)
        executor: Executor
        if self._client:
            executor, batch = self._client.get_executor(pure=False), _CLUSTER_BATCH
            workers = max(sum(self._client.nthreads().values()), self._jobs)
        else:
            # The first is done here, so that workers inherit its kernels ready to run.
            for key, task in tasks if self._jobs == 1 else islice(tasks, 1):
                yield key, task()
                if stop.is_set():
                    return
            executor, batch, workers = self._local_pool(), 1, self._jobs
        self._opened.callback(executor.shutdown, wait=False)

        running: deque[tuple[tuple[Key, ...], Future[list[Result]]]] = deque()
        try:
            while True:
                while len(running) < _AHEAD_PER_WORKER * workers and (
                    taken := list(islice(tasks, batch))
                ):
                    keys, calls = zip(*taken, strict=True)
                    running.append((keys, executor.submit(partial(_call_all, calls))))
                if not running:
                    return
                while wait([running[0][1]], _POLL_SECONDS).not_done and not running[0][1].done():
                    if stop.is_set():
                        return
                keys, future = running.popleft()
                for pair in zip(keys, _results(future), strict=True):
                    yield pair
                    if stop.is_set():
                        return
        finally:
            for _, future in running:
                future.cancel()

    def close(self) -> None:
        self._opened.close()

    def _local_pool(self) -> Executor:
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
        return ProcessPoolExecutor(self._jobs, context, _follow_parent)


class WorkersLost(InputError):
    """The run cannot go on, though it can be resumed."""


def _connect(scheduler: str):  # type: ignore[no-untyped-def]
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'spatial_context[dask]'") from None
    try:
        return Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error


def _call_all(calls: Iterable[Callable[[], Result]]) -> list[Result]:
    return [call() for call in calls]


def _results(future: "Future[list[Result]]") -> list[Result]:
    try:
        return future.result()
    except (Exception, CancelledError) as error:
        raise WorkersLost(f"the workers failed: {error!r}") from error


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=exit_with_parent, daemon=True).start()
