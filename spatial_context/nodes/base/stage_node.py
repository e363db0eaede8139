"""What the stages' nodes share: a worker thread, diagnostics, and pause, resume and reset."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

from std_srvs.srv import Trigger

from spatial_context.common.node_parameters import AUTOMATIC, TEMPORARY, BacklogParameters
from spatial_context.errors import InputError
from spatial_context.nodes.base.backlog import Backlog
from spatial_context.nodes.base.base_node import BaseNode
from spatial_context.nodes.base.diagnostics import Diagnostics
from spatial_context.nodes.base.subscriptions import QUEUE_DEPTH, AdaptiveSubscription

TICK = 0.05  # Seconds between checks of who publishes the inputs.


class StageNode(BaseNode):
    """The executor's thread receives and pairs messages. One worker thread, and it alone,
    touches the stage: it runs the scans, and the services between them.

    A subclass adds inputs with `listen_for_scans` and outputs with `output`, then calls `start`.
    """

    def __init__(self, executable: str) -> None:
        super().__init__(executable)
        self._paused = False
        self._epochs: dict[str, int] = {}
        self._scan_inputs: list[AdaptiveSubscription] = []
        self._outputs: list[Any] = []
        self._backlog = Backlog(BacklogParameters.max_wait, self.health.drop)
        self._worker = ThreadPoolExecutor(1)

    def configure(self) -> None:
        """Put the current parameters into effect."""

    def reset(self) -> None:
        """Forget earlier scans, but nothing that the stores hold."""

    def on_parameters(self) -> None:
        self.on_worker(self.configure)

    def start(self) -> None:
        """Only now are there subscriptions, so they show that a node is ready."""
        self.configure()
        self.serve(Trigger, "reset", lambda *_: self.reset())
        self.serve(Trigger, "pause", lambda *_: setattr(self, "_paused", True))
        self.serve(Trigger, "resume", lambda *_: setattr(self, "_paused", False))
        diagnostics = Diagnostics(self, self._scan_inputs, self._outputs)
        self.every(TICK, self._tick)
        self.every(1.0, lambda: diagnostics.report(self._paused))
        self.health.begin()
        self._tick()
        self.get_logger().info("ready")

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
        super().close()

    def listen_for_scans(
        self, kind: type, topic: str, callback: Callable[[Any], None], depth: int = QUEUE_DEPTH
    ) -> None:
        def receive(message: Any) -> None:
            if not self._paused:
                self.health.receive()
                callback(message)

        self._scan_inputs.append(AdaptiveSubscription(self, kind, topic, receive, depth))

    def output(self, kind: type, topic: str, depth: int = QUEUE_DEPTH) -> Any:
        """A reliable publisher that the next stage depends on."""
        self._outputs.append(self.create_publisher(kind, topic, depth))
        return self._outputs[-1]

    def serve(self, kind: Any, name: str, answer: Callable[[Any, Any], object]) -> None:
        """Offer ``~/name``. ``answer(request, response)`` runs on the worker, and may raise."""

        def respond(request: Any, response: Any) -> Any:
            try:
                self.on_worker(lambda: answer(request, response))
            except InputError as error:
                return kind.Response(success=False, message=str(error))
            except Exception as error:
                return kind.Response(success=False, message=self.health.fail(error))
            response.success = True
            return response

        self.create_service(kind, f"~/{name}", respond)

    def on_worker(self, call: Callable[[], object]) -> None:
        """Run it between two scans, and wait for it."""
        self._worker.submit(call).result()

    def submit(self, process: Callable[..., None], *scan: Any) -> None:
        """Have the worker call ``process(*scan)``, unless newer scans overtake it."""
        self._backlog.max_wait = self.parameters[BacklogParameters].max_wait
        self._backlog.put(partial(process, *scan), monotonic())
        self._worker.submit(self._work)

    def follow_epoch(self, epoch: int, sensor: str = "") -> None:
        """Call it before each scan: it resets the stage when the stream has started anew."""
        if self._epochs.get(sensor, epoch) != epoch:
            self.reset()
        self._epochs[sensor] = epoch

    def store_path(self, setting: str, file_name: str) -> Path | None:
        """Where a store is, by its parameter. None if it is to be forgotten."""
        if setting == TEMPORARY:
            return None
        path = Path(setting)
        if setting in (AUTOMATIC, ""):
            home = Path(os.environ.get("ROS_HOME") or "~/.ros")
            path = home / "spatial_context" / self.get_namespace().strip("/") / file_name
        self.get_logger().info(f"keeping {path.expanduser()}")
        return path.expanduser()

    def _work(self) -> None:
        if taken := self._backlog.take(monotonic()):
            job, since = taken
            try:
                job()
            except Exception as error:
                self.health.fail(error)
            else:
                self.health.publish(since)

    def _tick(self) -> None:
        for source in self._scan_inputs:
            source.adapt(self._paused)
