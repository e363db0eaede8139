"""Local worker processes, fed through shared memory."""

import mmap
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any

# Holds a 1920x1080 cloud with its result. Only the part that is used takes memory.
_SLOT_BYTES = 96 << 20
_ALIGNMENT = 64
# The parent does the part that cannot be shared out, so it must never wait for a core.
_NICENESS = 10

# In a worker: the slots that it shares with its parent.
_inherited: list[mmap.mmap] = []


@dataclass
class _SharedPickle:
    """A pickled value whose arrays lie in a slot, up to ``end``, as far as they fit."""

    slot: int
    end: int = 0
    spans: list[slice] = field(default_factory=list)
    pickled: bytes = b""

    def pack(self, value: object, memory: mmap.mmap) -> "_SharedPickle":
        def goes_by_pipe(buffer: pickle.PickleBuffer) -> bool:
            start = self.end + -self.end % _ALIGNMENT
            span = slice(start, start + buffer.raw().nbytes)
            if not start < span.stop <= len(memory):
                return True
            memory[span], self.end = buffer.raw(), span.stop
            self.spans.append(span)
            return False

        self.pickled = pickle.dumps(value, protocol=5, buffer_callback=goes_by_pipe)
        return self

    def unpack(self, memory: mmap.mmap, *, copy: bool) -> Any:
        views = (memoryview(memory)[span] for span in self.spans)
        return pickle.loads(self.pickled, buffers=map(bytearray, views) if copy else views)


class LocalPool:
    """Forked workers, which inherit the kernels that are loaded by now.

    The arrays of each task and of its result lie in one of ``capacity`` shared slots, which are
    used in turn. That costs this process 2.6 ms for a 640x480 cloud, and a pipe 6.6 ms.
    """

    def __init__(self, workers: int, capacity: int) -> None:
        self._slots = [mmap.mmap(-1, _SLOT_BYTES) for _ in range(capacity)]
        self._submitted = 0
        context = multiprocessing.get_context("fork")
        self._executor = ProcessPoolExecutor(workers, context, _start_worker, (self._slots,))

    def submit(self, task: Callable[[], Any]) -> Future[_SharedPickle]:
        """At most ``capacity`` tasks may be submitted and not yet collected, oldest first."""
        slot = self._submitted % len(self._slots)
        self._submitted += 1
        return self._executor.submit(_work, _SharedPickle(slot).pack(task, self._slots[slot]))

    def collect(self, future: Future[_SharedPickle]) -> Any:
        result = future.result()
        return result.unpack(self._slots[result.slot], copy=True)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
        self._slots.clear()


def _work(task: _SharedPickle) -> _SharedPickle:
    memory = _inherited[task.slot]
    call = task.unpack(memory, copy=False)
    # The result goes after the task's arrays, since it may hold views of them.
    return _SharedPickle(task.slot, task.end).pack(call(), memory)


def _start_worker(slots: list[mmap.mmap]) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    _inherited[:] = slots
    os.nice(_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=exit_with_parent, daemon=True).start()
