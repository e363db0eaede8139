"""What a stage's node says on /diagnostics, and above all why no input comes."""

from collections import deque

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from spatial_context.nodes.base.base_node import BaseNode
from spatial_context.nodes.base.health import SHOWN_FOR
from spatial_context.nodes.base.middleware import why_clouds_are_lost
from spatial_context.nodes.base.subscriptions import QUEUE_DEPTH, AdaptiveSubscription, type_name

_NOTABLE_LOSS = 0.1  # As a share of the messages received.
_OUR_RESULTS = ("/parts_cloud", "/objects_cloud", "/heat_map", "/labels")


class Diagnostics:
    """Call `report` once a second. ``outputs`` are the publishers that the next stage reads."""

    def __init__(self, node: BaseNode, inputs: list[AdaptiveSubscription], outputs: list) -> None:
        self._node, self._health, self._inputs, self._outputs = node, node.health, inputs, outputs
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", QUEUE_DEPTH)
        self._received_and_lost = deque([(0, 0)], maxlen=round(SHOWN_FOR))
        self._last_silence = ""

    def report(self, paused: bool) -> None:
        lost = sum(it.lost for it in self._inputs)
        self._warn_of_losses(self._health.received, lost)
        silence = self._why_silent() if self._health.is_silent() and not paused else ""
        # A reliable source that is merely idle, such as the stage before, is not worth a warning.
        idle = any(it.publishers and it.reliable for it in self._inputs)
        if silence and silence != self._last_silence and not idle:
            self._node.get_logger().warning(silence)
        self._last_silence = silence

        mistakes = "; ".join(self._node.parameters.mistakes)
        trouble = self._health.fault() or ("paused" if paused else silence or mistakes)
        trouble = trouble or self._health.remarks()
        level = DiagnosticStatus.WARN if trouble else DiagnosticStatus.OK
        subscribers = min(output.get_subscription_count() for output in self._outputs)
        values = self._health.figures() | {"lost": lost, "subscribers": subscribers}
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if self._health.is_failing() else level,
            name=self._node.get_fully_qualified_name(),
            message=trouble or "running",
            hardware_id="spatial_context",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _warn_of_losses(self, received: int, lost: int) -> None:
        self._received_and_lost.append((received, lost))
        received_before, lost_before = self._received_and_lost[0]
        received, lost = received - received_before, lost - lost_before
        if lost > max(2, _NOTABLE_LOSS * received):
            self._health.warn(
                f"{lost} of the last {lost + received} best-effort messages were lost on the way;"
                f" {why_clouds_are_lost()}"
            )

    def _why_silent(self) -> str:
        """As far as the graph shows."""
        if fed := next((it for it in self._inputs if it.publishers), None):
            text = f"no input on {fed.topic}, though it has a publisher"
            if not fed.reliable:
                text += f"; if its best-effort messages are large, {why_clouds_are_lost()}"
            return text
        if wrong := next((it for it in self._inputs if it.other_types), None):
            return (
                f"no input: {wrong.topic} carries {min(wrong.other_types)}, not"
                f" {wrong.kind.__name__}; check the launch arguments sensor and input"
            )
        kinds = {it.kind.__name__ for it in self._inputs}
        others = [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if type_name(types[0]) in kinds
            and not topic.endswith(_OUR_RESULTS)
            and self._node.count_publishers(topic)
        ]
        text = f"no input: nothing publishes {' or '.join(it.topic for it in self._inputs)}"
        return f"{text}; topics that would fit: {', '.join(others) or 'none'}"
