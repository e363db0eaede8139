"""What the stages' nodes share: a worker thread, diagnostics, and pause, resume and reset."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from std_srvs.srv import Trigger

from spatial_context.errors import InputError
from spatial_context.formats.ros.result_messages import Placement
from spatial_context.node_parameters import AUTOMATIC, TEMPORARY, BacklogParameters, FrameParameters
from spatial_context.nodes.base.backlog import Backlog, Job
from spatial_context.nodes.base.base_node import BaseNode
from spatial_context.nodes.base.health import RECENT
from spatial_context.nodes.base.middleware import why_clouds_are_lost
from spatial_context.nodes.base.subscriptions import AdaptiveSubscription, silence
from spatial_context.nodes.base.tf_listener import TransformListener
from spatial_context.streams.placing import TransformFilter

Result = TypeVar("Result")

TICK = 0.05  # Seconds between looks at the graph and at held messages.
_OUTPUT_DEPTH = 10
_NOTABLE_LOSS = 0.1


class StageNode(BaseNode):
    """The executor's thread receives and pairs messages. One worker thread, and it alone,
    touches the stage: it runs the scans, and the services between them.

    A subclass adds inputs with `listen` and outputs with `output`, then calls `start`.
    If its scans need tf, it hands its `TransformFilter` to `place_with`.
    """

    def __init__(self, executable: str) -> None:
        super().__init__(executable)
        self._paused = False
        self._silence = ""
        self._epoch: int | None = None
        self._counts = deque([(0, 0)], maxlen=round(RECENT))
        self._tf: TransformListener | None = None
        self._release: Callable[[], None] = lambda: None
        self._inputs: list[AdaptiveSubscription] = []
        self._scan_inputs: list[AdaptiveSubscription] = []
        self._outputs: list[Any] = []
        self._backlog = Backlog(BacklogParameters.max_wait, self.health.drop)
        self._worker = ThreadPoolExecutor(1)

    def configure(self) -> None:
        """Put the current parameters into effect."""

    def reset(self) -> None:
        """Forget earlier scans, but nothing that the stores hold."""

    def tick(self) -> None:
        """Called often on the executor's thread, whatever comes in."""

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def on_parameters(self) -> None:
        self.on_worker(self.configure)

    def start(self) -> None:
        """Go on the air. Only now are there subscriptions, so they show that a node is ready."""
        self.configure()
        self.serve(Trigger, "reset", lambda *_: self.reset())
        for name, paused in (("pause", True), ("resume", False)):
            self.serve(Trigger, name, lambda *_, paused=paused: setattr(self, "_paused", paused))
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", _OUTPUT_DEPTH)
        self.create_timer(TICK, self._tick, clock=self.steady_clock)
        self.create_timer(1.0, self._report, clock=self.steady_clock)
        self.health.begin()
        self._tick()
        self.get_logger().info("ready")

    def listen(
        self, kind: type, topic: str, callback: Callable[[Any], None], depth: int = 10
    ) -> AdaptiveSubscription:
        """Add an input that goes with the scans, such as their CameraInfo."""

        def receive(message: Any) -> None:
            callback(message)
            self._release()

        self._inputs.append(AdaptiveSubscription(self, kind, topic, receive, depth))
        return self._inputs[-1]

    def listen_for_scans(
        self, kind: type, topic: str, callback: Callable[[Any], None], depth: int = 10
    ) -> None:
        def receive(message: Any) -> None:
            if not self._paused:
                self.health.receive()
                callback(message)

        self._scan_inputs.append(self.listen(kind, topic, receive, depth))

    def place_with(self, placer: TransformFilter[Result], use: Callable[[Result], object]) -> None:
        """Feed it tf, and ``use`` what it releases after any message. Add the inputs first."""

        def release() -> None:
            placer.held.timeout = self.parameters[FrameParameters].transform_timeout
            for item in self.health.usable(placer.release(monotonic())):
                use(item)

        topics = [source.topic for source in self._scan_inputs]
        self._tf = TransformListener(self, placer.fixed_frame, topics, release)
        self._release = release

    def follow(self, place: Placement) -> None:
        """Call it before each scan: it resets the stage when the stream has started anew."""
        if self._epoch not in (None, place.epoch):
            self.reset()
        self._epoch = place.epoch

    def output(self, kind: type, topic: str, depth: int = _OUTPUT_DEPTH) -> Any:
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

    def on_worker(self, call: Callable[[], Result]) -> Result:
        return self._worker.submit(call).result()

    def submit(self, job: Job) -> None:
        """Have the worker process and publish a scan, unless newer ones overtake it."""
        self._backlog.patience = self.parameters[BacklogParameters].max_wait
        self._backlog.put(job, monotonic())
        self._worker.submit(self._work)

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
        for source in self._inputs:
            if self._paused:
                source.close()  # Large messages cost time even to receive.
            else:
                source.adapt()
        if self._tf:
            self._tf.adapt()
        self.tick()
        self._release()

    def _report_losses(self) -> None:
        self._counts.append((self.health.received, sum(it.lost for it in self._scan_inputs)))
        received, lost = (b - a for a, b in zip(self._counts[0], self._counts[-1], strict=True))
        if lost > max(2, _NOTABLE_LOSS * received):
            self.health.warn(
                f"{lost} of the last {lost + received} best-effort messages were lost on the way;"
                f" {why_clouds_are_lost()}"
            )

    def _report(self) -> None:
        self._report_losses()
        silent = self.health.is_silent() and not self._paused
        cause = silence(self, self._scan_inputs) if silent else ""
        # A reliable source that is merely idle, such as the stage before, is not worth a warning.
        idle = any(it.publishers and it.reliable for it in self._scan_inputs)
        if cause and cause != self._silence and not idle:
            self.get_logger().warning(cause)
        self._silence = cause
        status = self.health.status(
            self.get_fully_qualified_name(),
            "paused" if self._paused else cause or "; ".join(self.parameters.mistakes),
            lost=self._counts[-1][1],
            subscribers=min(output.get_subscription_count() for output in self._outputs),
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)
