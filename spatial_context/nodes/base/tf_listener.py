"""Finding the robot's tf, and feeding it to a `FixedFrame`."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from spatial_context.formats.ros.topic_names import tf_namespaces
from spatial_context.nodes.base.subscriptions import (
    SMALL_MESSAGES_QUEUED,
    AdaptiveSubscription,
    latched,
    subscribe,
)
from spatial_context.streams.fixed_frame import FixedFrame


class TransformListener:
    """Listens to the `tf` and `tf_static` that are nearest to the node and to ``inputs``.

    If `/tf` is remapped, it listens there alone. It calls ``on_news`` after each message.
    """

    def __init__(
        self,
        node: Node,
        fixed_frame: FixedFrame,
        inputs: Iterable[str],
        on_news: Callable[[], None],
    ) -> None:
        self._node, self._fixed_frame, self._on_news = node, fixed_frame, on_news
        remapped = node.resolve_topic_name("/tf") != "/tf"
        near = node.get_fully_qualified_name(), *inputs
        self._namespaces = [""] if remapped else tf_namespaces(*near)
        self._moving = AdaptiveSubscription(
            node, TFMessage, "/tf", self._add, SMALL_MESSAGES_QUEUED
        )
        self._static: Any = None
        self._topics = ("/tf", "/tf_static")

    def adapt(self) -> None:
        moving, static = self._nearest("tf"), self._nearest("tf_static")
        self._fixed_frame.expects_tf = bool(moving or static)
        topics = (moving or self._topics[0], static or self._topics[1])
        if topics != self._topics or self._static is None:
            self._listen(*topics)
        self._moving.adapt()

    def _nearest(self, name: str) -> str | None:
        topics = (f"{namespace}/{name}" for namespace in self._namespaces)
        count, resolve = self._node.count_publishers, self._node.resolve_topic_name
        return next((topic for topic in topics if count(resolve(topic))), None)

    def _listen(self, moving: str, static: str) -> None:
        """What was heard elsewhere may have been another robot's."""
        node, self._topics = self._node, (moving, static)
        self._fixed_frame.transforms.clear()
        self._moving.close()
        self._moving = AdaptiveSubscription(
            node, TFMessage, moving, self._add, SMALL_MESSAGES_QUEUED
        )
        if self._static is not None:
            node.destroy_subscription(self._static)
        add = partial(self._add, static=True)
        self._static = subscribe(node, TFMessage, static, add, latched(SMALL_MESSAGES_QUEUED))

    def _add(self, message: TFMessage, static: bool = False) -> None:
        self._fixed_frame.transforms.add_message(message, static=static)
        self._on_news()
