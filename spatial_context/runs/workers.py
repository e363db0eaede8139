"""Doing the work of each scan elsewhere, and getting the results back in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

from spatial_context.errors import InputError
from spatial_context.runs.local_pool import LocalPool
from spatial_context.runs.tasks import Task, TaskResult

# Enough to keep a worker busy while a picture is drawn, and few enough to hold in memory.
_AHEAD_PER_WORKER, _MOST_AHEAD = 4, 32
# Dask spends milliseconds on each task, as much as a scan takes.
_CLUSTER_BATCH = 4
_CONNECT_SECONDS, _POLL_SECONDS = 10, 0.2


class WorkersLost(InputError):
    """The run cannot go on, though it can be resumed."""


class Workers:
    """This process alone, ``jobs`` local ones, or those of the Dask cluster at ``scheduler``."""

    def __init__(self, jobs: int, scheduler: str | None) -> None:
        cluster = _DaskCluster(scheduler) if scheduler else None
        self._pool: _DaskCluster | LocalPool | None = cluster
        self._count = cluster.workers if cluster else min(jobs, _MOST_AHEAD)
        self._batch = _CLUSTER_BATCH if cluster else 1
        self._ahead = min(_AHEAD_PER_WORKER * self._count, _MOST_AHEAD)

    @property
    def started(self) -> bool:
        """Other processes are at work. Before that, a thread would make forking them unsafe."""
        return self._pool is not None

    def in_order(
        self, tasks: Iterator[Task], stop: threading.Event
    ) -> Iterator[tuple[Task, TaskResult | InputError]]:
        """Each task with its result. Waiting for one ends when ``stop`` is set."""
        if not self.started:
            # The first is done here, so that the workers need not load or compile kernels.
            for task in tasks if self._count == 1 else islice(tasks, 1):
                yield task, task.do()
        running: deque[tuple[list[Task], Future[Any]]] = deque()
        while not stop.is_set():
            while len(running) < self._ahead and (batch := list(islice(tasks, self._batch))):
                self._pool = self._pool or LocalPool(self._count, self._ahead)
                with _losing_workers():
                    running.append((batch, self._pool.submit(partial(_do_all, batch))))
            if not running or self._pool is None:
                return
            batch, future = running[0]
            wait([future], _POLL_SECONDS)
            if future.done():
                running.popleft()
                with _losing_workers():
                    results = self._pool.collect(future)
                yield from zip(batch, results, strict=True)

    def close(self) -> None:
        if self._pool:
            self._pool.close()


class _DaskCluster:
    """The workers of an existing cluster. Dask itself gives a lost worker's tasks to another."""

    def __init__(self, scheduler: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'distributed>=2024.1'") from None
        try:
            client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
        self.submit: Callable[..., Future[Any]] = client.get_executor(pure=False).submit
        self.close: Callable[[], None] = client.close
        self.workers: int = sum(client.nthreads().values())
        if not self.workers:
            self.close()
            raise InputError(f"the Dask cluster at {scheduler} has no workers")

    def collect(self, future: Future[Any]) -> Any:
        return future.result()


def _do_all(tasks: list[Task]) -> list[TaskResult | InputError]:
    return [task.do() for task in tasks]


@contextmanager
def _losing_workers() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise WorkersLost(f"the workers failed: {error!r}") from error
