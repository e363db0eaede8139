"""Finding the robot's tf."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from spatial_context.formats.ros.topic_names import tf_namespaces
from spatial_context.nodes.base.subscriptions import (
    DEEP_QUEUE,
    AdaptiveSubscription,
    latched,
    subscribe,
)
from spatial_context.streams.message_filter import TF, TF_STATIC


class TransformListener:
    """Listens to the `tf` and `tf_static` that are nearest to the node and to ``inputs``.

    If `/tf` is remapped, it listens there alone. It passes each message to ``add``, after `TF` or
    `TF_STATIC`. When it changes topics it calls ``forget``: the old ones may be another robot's.

    Attributes:
        published: Which of the two had a publisher at the last `adapt`.
    """

    def __init__(
        self,
        node: Node,
        inputs: list[str],
        add: Callable[[str, TFMessage], None],
        forget: Callable[[], None],
    ) -> None:
        self.published: set[str] = set()
        self._node, self._add, self._forget = node, add, forget
        remapped = node.resolve_topic_name(TF) != TF
        nearby = tf_namespaces(node.get_fully_qualified_name(), *inputs)
        self._namespaces = [""] if remapped else nearby
        self._topics = {TF: TF, TF_STATIC: TF_STATIC}
        self._moving: Any = None
        self._static: Any = None

    def adapt(self) -> None:
        nearest = {name: topic for name in self._topics if (topic := self._nearest(name))}
        self.published = set(nearest)
        if self._moving is None or self._topics | nearest != self._topics:
            self._topics |= nearest
            self._subscribe()
        self._moving.adapt()

    def _nearest(self, name: str) -> str | None:
        topics = (namespace + name for namespace in self._namespaces)
        count, resolve = self._node.count_publishers, self._node.resolve_topic_name
        return next((topic for topic in topics if count(resolve(topic))), None)

    def _subscribe(self) -> None:
        node, moving, static = self._node, self._topics[TF], self._topics[TF_STATIC]
        if self._moving is not None:
            self._moving.close()
            node.destroy_subscription(self._static)
            self._forget()
        add_moving, add_static = partial(self._add, TF), partial(self._add, TF_STATIC)
        self._moving = AdaptiveSubscription(node, TFMessage, moving, add_moving, DEEP_QUEUE)
        self._static = subscribe(node, TFMessage, static, add_static, latched(DEEP_QUEUE))
