"""Doing the work of each scan elsewhere, and getting the results back in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from spatial_context.errors import InputError
from spatial_context.runs.dask_cluster import DaskCluster
from spatial_context.runs.local_pool import LocalPool

Key = TypeVar("Key")
Result = TypeVar("Result")

# Enough to keep a worker busy while a picture is drawn, and few enough to hold in memory.
_AHEAD_PER_WORKER, _MOST_AHEAD = 4, 32
_MOST_ASIDE = 16
# Dask spends milliseconds on each task, as much as a scan takes.
_CLUSTER_BATCH = 4
_POLL_SECONDS = 0.2


class WorkersLost(InputError):
    """The run cannot go on, though it can be resumed."""


class Workers:
    """This process alone, ``jobs`` local ones, or those of the Dask cluster at ``scheduler``."""

    def __init__(self, jobs: int = 1, scheduler: str | None = None) -> None:
        self._jobs = min(jobs, _MOST_AHEAD)
        self._pool: DaskCluster | LocalPool | None = DaskCluster(scheduler) if scheduler else None
        self._thread = ThreadPoolExecutor(1)
        self._aside: deque[Future[None]] = deque()

    def in_order(
        self, tasks: Iterable[tuple[Key, Callable[[], Result]]], stop: threading.Event
    ) -> Iterator[tuple[Key, Result]]:
        """Each key with its task's result, until ``stop`` is set. Only tasks are sent away."""
        for pair in self._results(iter(tasks), stop):
            yield pair
            if stop.is_set():
                return

    def aside(self, call: Callable[[], None]) -> None:
        """Make a call, after all earlier ones: in a thread if several cores are in use."""
        if self._pool is None:
            call()
        else:
            self.settle(_MOST_ASIDE)
            self._aside.append(
                self._thread.submit(_after, self._aside[-1] if self._aside else None, call)
            )

    def settle(self, remaining: int = 0) -> None:
        """Wait for the calls put aside, and raise what they raised."""
        while len(self._aside) > remaining:
            self._aside.popleft().result()

    def close(self) -> None:
        self._thread.shutdown()
        if self._pool:
            self._pool.close()

    def _results(
        self, tasks: Iterator[tuple[Key, Callable[[], Result]]], stop: threading.Event
    ) -> Iterator[tuple[Key, Result]]:
        if isinstance(self._pool, DaskCluster):
            batch, workers = _CLUSTER_BATCH, self._pool.workers
        else:
            batch, workers = 1, self._jobs
            # The first is done here, so that the workers need not load or compile kernels.
            for key, task in tasks if workers == 1 else islice(tasks, 1):
                yield key, task()
        ahead = min(_AHEAD_PER_WORKER * workers, _MOST_AHEAD)
        running: deque[tuple[tuple[Key, ...], Future[Any]]] = deque()
        while not stop.is_set():
            while len(running) < ahead and (taken := list(islice(tasks, batch))):
                self._pool = self._pool or LocalPool(workers, ahead)
                keys, calls = zip(*taken, strict=True)
                with _losing_workers():
                    running.append((keys, self._pool.submit(partial(_call_all, calls))))
            if not running or self._pool is None:
                return
            wait([running[0][1]], _POLL_SECONDS)
            if running[0][1].done():
                keys, future = running.popleft()
                with _losing_workers():
                    results = self._pool.collect(future)
                yield from zip(keys, results, strict=True)


def _call_all(calls: Iterable[Callable[[], Result]]) -> list[Result]:
    return [call() for call in calls]


def _after(earlier: "Future[None] | None", call: Callable[[], None]) -> None:
    """Nothing is written after a write that failed."""
    if earlier:
        earlier.result()
    call()


@contextmanager
def _losing_workers() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise WorkersLost(f"the workers failed: {error!r}") from error
