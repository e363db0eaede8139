"""Subscriptions that suit whoever publishes."""

from collections.abc import Callable
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

# Its home module was renamed after Humble; this one has it in every release.
from rclpy.subscription import SubscriptionEventCallbacks

from spatial_context.nodes.base.middleware import why_clouds_are_lost

SMALL_MESSAGES_QUEUED = 1000
_OUR_RESULTS = ("/parts_cloud", "/objects_cloud", "/heat_map", "/labels")


class AdaptiveSubscription:
    """A reliable subscriber hears nothing from a best-effort driver, and a best-effort one
    loses large messages. So this one takes the best that all of the publishers offer.

    Attributes:
        publishers: How many there were at the last `adapt`.
        lost: How many messages the middleware knows to have gone missing.
        other_types: What else was published on the topic, and so cannot be heard.
    """

    def __init__(
        self, node: Node, kind: type, topic: str, callback: Callable[[Any], None], depth: int = 10
    ) -> None:
        self.kind = kind
        self.topic: str = node.resolve_topic_name(topic)
        self.publishers = self.lost = 0
        self.other_types: set[str] = set()
        self.reliable = True
        self._node, self._name, self._callback, self._depth = node, topic, callback, depth
        self._latched = False
        self._subscription: Any = None

    def adapt(self) -> None:
        """Subscribe, or do so anew if the publishers have changed."""
        found = self._node.get_publishers_info_by_topic(self.topic)
        offers = [it.qos_profile for it in found if _short(it.topic_type) == self.kind.__name__]
        self.publishers = len(offers)
        self.other_types = {_short(it.topic_type) for it in found} - {self.kind.__name__}
        reliable = all(it.reliability == ReliabilityPolicy.RELIABLE for it in offers)
        latched = {it.durability for it in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        if (reliable, latched) != (self.reliable, self._latched):
            self.reliable, self._latched = reliable, latched
            self.close()
        if self._subscription is None:
            qos = QoSProfile(
                depth=self._depth,
                reliability=ReliabilityPolicy.RELIABLE
                if reliable
                else ReliabilityPolicy.BEST_EFFORT,
                durability=DurabilityPolicy.TRANSIENT_LOCAL
                if latched
                else DurabilityPolicy.VOLATILE,
            )
            self._subscription = subscribe(
                self._node,
                self.kind,
                self._name,
                self._callback,
                qos,
                None if reliable else self._lose,
            )

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _lose(self, event: Any) -> None:
        self.lost += event.total_count_change


def latched(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def subscribe(
    node: Node,
    kind: type,
    topic: str,
    callback: Callable[[Any], None],
    qos: QoSProfile | int,
    on_loss: Callable[[Any], None] | None = None,
) -> Any:
    """Without rclpy's warning of incompatible QoS, which `AdaptiveSubscription` cures."""
    events = SubscriptionEventCallbacks(message_lost=on_loss, use_default_callbacks=False)
    try:
        return node.create_subscription(
            kind, topic, lambda message: callback(message), qos, event_callbacks=events
        )
    except (
        rclpy_implementation.UnsupportedEventTypeError
    ):  # Not every middleware counts its losses.
        return subscribe(node, kind, topic, callback, qos)


def silence(node: Node, inputs: list[AdaptiveSubscription]) -> str:
    """Why nothing comes in, as far as the graph shows."""
    if fed := [it for it in inputs if it.publishers]:
        text = f"no input on {fed[0].topic}, though it has a publisher"
        if not fed[0].reliable:
            text += f"; if its best-effort messages are large, {why_clouds_are_lost()}"
        return text
    if wrong := next((it for it in inputs if it.other_types), None):
        return (
            f"no input: {wrong.topic} carries {min(wrong.other_types)}, not {wrong.kind.__name__};"
            " check the launch arguments sensor and input"
        )
    kinds = {it.kind.__name__ for it in inputs}
    others = [
        topic
        for topic, types in node.get_topic_names_and_types()
        if _short(types[0]) in kinds
        and not topic.endswith(_OUR_RESULTS)
        and node.count_publishers(topic)
    ]
    text = f"no input: nothing publishes {' or '.join(it.topic for it in inputs)}"
    return f"{text}; topics that would fit: {', '.join(others) or 'none'}"


def _short(type_name: str) -> str:
    return type_name.rpartition("/")[2]
