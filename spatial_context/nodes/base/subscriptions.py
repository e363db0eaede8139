"""Subscriptions that suit whoever publishes."""

from collections.abc import Callable
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

# Its home module was renamed after Humble; this one has it in every release.
from rclpy.subscription import SubscriptionEventCallbacks

QUEUE_DEPTH = 10
DEEP_QUEUE = 1000  # For small messages of which none may be lost: tf, and a laser's lines.


class AdaptiveSubscription:
    """A reliable subscriber hears nothing from a best-effort driver, and a best-effort one
    loses large messages. So this one takes the best that all of the publishers offer.

    Attributes:
        publishers: How many there were at the last `adapt`.
        lost: How many messages the middleware knows to have gone missing.
        other_types: What else was published on the topic, and so cannot be heard.
    """

    def __init__(
        self, node: Node, kind: type, topic: str, callback: Callable[[Any], None], depth: int
    ) -> None:
        self.kind = kind
        self.topic: str = node.resolve_topic_name(topic)
        self.publishers = self.lost = 0
        self.other_types: set[str] = set()
        self.reliable, self._latched = True, False
        self._node, self._name, self._callback, self._depth = node, topic, callback, depth
        self._subscription: Any = None

    def adapt(self, paused: bool = False) -> None:
        """Subscribe, or do so anew if the publishers have changed."""
        if paused:
            self.close()  # Large messages cost time even to receive.
            return
        found = self._node.get_publishers_info_by_topic(self.topic)
        offers = [it.qos_profile for it in found if type_name(it.topic_type) == self.kind.__name__]
        self.publishers = len(offers)
        self.other_types = {type_name(it.topic_type) for it in found} - {self.kind.__name__}
        reliable = all(it.reliability == ReliabilityPolicy.RELIABLE for it in offers)
        is_latched = {it.durability for it in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        if (reliable, is_latched) != (self.reliable, self._latched):
            self.reliable, self._latched = reliable, is_latched
            self.close()
        if self._subscription is None:
            qos = latched(self._depth) if is_latched else QoSProfile(depth=self._depth)
            on_loss = None
            if not reliable:
                qos.reliability, on_loss = ReliabilityPolicy.BEST_EFFORT, self._count_loss
            self._subscription = subscribe(
                self._node, self.kind, self._name, self._callback, qos, on_loss
            )

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _count_loss(self, event: Any) -> None:
        self.lost += event.total_count_change


def latched(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def subscribe(
    node: Node,
    kind: type,
    topic: str,
    callback: Callable[[Any], None],
    qos: QoSProfile,
    on_loss: Callable[[Any], None] | None = None,
) -> Any:
    """Without rclpy's warning of incompatible QoS, which `AdaptiveSubscription` cures."""
    events = SubscriptionEventCallbacks(message_lost=on_loss, use_default_callbacks=False)
    try:
        return node.create_subscription(
            kind, topic, lambda message: callback(message), qos, event_callbacks=events
        )
    except rclpy_implementation.UnsupportedEventTypeError:
        return subscribe(node, kind, topic, callback, qos)  # Not every middleware counts losses.


def type_name(full_name: str) -> str:
    """``Image`` for ``sensor_msgs/msg/Image``."""
    return full_name.rpartition("/")[2]
