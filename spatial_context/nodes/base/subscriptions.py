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
    """A reliable subscriber gets nothing from a best-effort driver, and a best-effort one
    loses large messages. So this one takes the best that all of the publishers offer.

    Attributes:
        name, topic: Its topic before and after remapping.
        fixed_qos: If set, it is used whatever the publishers offer.
        publishers: How many there were at the last `adapt`.
        lost: How many messages the middleware knows to have gone missing.
        other_types: What else was published on the topic, and so cannot be received.
    """

    def __init__(
        self, node: Node, kind: type, name: str, callback: Callable[[Any], None], depth: int
    ) -> None:
        self.kind = kind
        self.fixed_qos: QoSProfile | None = None
        self.publishers = self.lost = 0
        self.other_types: set[str] = set()
        self.reliable, self._latched = True, False
        self._node, self._callback, self._depth = node, callback, depth
        self._subscription: Any = None
        self.move_to(name)

    def move_to(self, name: str) -> None:
        """The next `adapt` subscribes to this topic."""
        self._close()
        self.name, self.topic = name, self._node.resolve_topic_name(name)

    def adapt(self, paused: bool = False) -> None:
        """Subscribe, or do so anew if the publishers have changed."""
        if paused:
            self._close()  # Large messages cost time even to receive.
            return
        found = self._node.get_publishers_info_by_topic(self.topic)
        offers = [it.qos_profile for it in found if type_name(it.topic_type) == self.kind.__name__]
        self.publishers = len(offers)
        self.other_types = {type_name(it.topic_type) for it in found} - {self.kind.__name__}
        reliable = all(it.reliability == ReliabilityPolicy.RELIABLE for it in offers)
        is_latched = {it.durability for it in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        if (reliable, is_latched) != (self.reliable, self._latched) and not self.fixed_qos:
            self.reliable, self._latched = reliable, is_latched
            self._close()
        if self._subscription is None:
            try:
                self._subscribe(on_loss=None if self.reliable else self._count_loss)
            except rclpy_implementation.UnsupportedEventTypeError:
                self._subscribe(on_loss=None)  # Not every middleware counts its losses.

    def _subscribe(self, on_loss: Callable[[Any], None] | None) -> None:
        qos = latched(self._depth) if self._latched else QoSProfile(depth=self._depth)
        if not self.reliable:
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        self._subscription = self._node.create_subscription(
            self.kind,
            self.name,
            lambda message: self._callback(message),  # rclpy goes by a callback's signature.
            self.fixed_qos or qos,
            # The default ones warn of incompatible QoS, which the next `adapt` cures.
            event_callbacks=SubscriptionEventCallbacks(
                message_lost=on_loss, use_default_callbacks=False
            ),
        )

    def _close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _count_loss(self, event: Any) -> None:
        self.lost += event.total_count_change


def latched(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def type_name(full_name: str) -> str:
    """``Image`` for ``sensor_msgs/msg/Image``."""
    return full_name.rpartition("/")[2]
