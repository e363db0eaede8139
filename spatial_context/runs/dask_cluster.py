"""The workers of an existing Dask cluster."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from spatial_context.errors import InputError

_CONNECT_SECONDS = 10


class DaskCluster:
    """Dask itself gives a lost worker's tasks to another."""

    def __init__(self, scheduler: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'distributed>=2024.1'") from None
        try:
            self._client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
        self._executor = self._client.get_executor(pure=False)
        self.workers: int = sum(self._client.nthreads().values())
        if not self.workers:
            self.close()
            raise InputError(f"the Dask cluster at {scheduler} has no workers")

    def submit(self, task: Callable[[], Any]) -> "Future[Any]":
        return self._executor.submit(task)  # type: ignore[no-any-return]

    def collect(self, future: "Future[Any]") -> Any:
        return future.result()

    def close(self) -> None:
        self._client.close()
