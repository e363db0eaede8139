"""A stage whose scans first wait in a `MessageFilter`, for tf and for their other companions."""

from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

from tf2_msgs.msg import TFMessage

from spatial_context.common.node_parameters import FrameParameters
from spatial_context.formats.ros.topic_names import tf_namespaces
from spatial_context.nodes.base.stage_node import StageNode
from spatial_context.nodes.base.subscriptions import (
    DEEP_QUEUE,
    QUEUE_DEPTH,
    AdaptiveSubscription,
    latched,
)
from spatial_context.streams.message_filter import TF, TF_STATIC, MessageFilter


class FilteringNode(StageNode):
    """A subclass calls `listen_through` in place of `listen_for_scans`."""

    def listen_through(
        self,
        message_filter: MessageFilter,
        topics: dict[str, type],
        use: Callable[[Any], None],
        depth: int = QUEUE_DEPTH,
    ) -> None:
        """Feed the filter tf and these topics, and ``use`` each scan that it releases.

        A topic that ends in ``_compressed`` stands in for the one without that ending.
        """
        self._filter, self._use = message_filter, use
        self._companions: list[tuple[str, AdaptiveSubscription]] = []
        for topic, kind in topics.items():
            name = topic.removesuffix("_compressed")
            add = partial(self._add, name)
            if name in message_filter.companions:
                self._companions.append((name, AdaptiveSubscription(self, kind, topic, add, depth)))
            else:
                self.listen_for_scans(kind, topic, add, depth)
        self._tf = {
            name: AdaptiveSubscription(self, TFMessage, name, partial(self._add, name), DEEP_QUEUE)
            for name in (TF, TF_STATIC)
        }
        self._tf[TF_STATIC].fixed_qos = latched(DEEP_QUEUE)
        # The nearest tf is read, but a remapped one is read alone.
        nearby = [self.get_fully_qualified_name(), *(it.topic for it in self._scan_inputs)]
        self._tf_namespaces = tf_namespaces(*nearby) if self._tf[TF].topic == TF else [""]

    def _add(self, topic: str, message: Any) -> None:
        self._filter.add(topic, message, monotonic())
        self._release()

    def _release(self) -> None:
        self._filter.timeout = self.parameters[FrameParameters].transform_timeout
        for scan in self.health.usable(self._filter.release(monotonic())):
            self._use(scan)

    def _tick(self) -> None:
        for _, source in self._companions:
            source.adapt(self._paused)
        super()._tick()
        self._adapt_tf()
        sources = (*self._companions, *self._tf.items())
        self._filter.expect({name for name, source in sources if source.publishers})
        self._release()

    def _adapt_tf(self) -> None:
        nearest = {source: self._nearest(name) or source.name for name, source in self._tf.items()}
        if any(topic != source.name for source, topic in nearest.items()):
            self._filter.transforms.clear()  # They may have been another robot's.
            for source, topic in nearest.items():
                source.move_to(topic)
        for source in self._tf.values():
            source.adapt()

    def _nearest(self, name: str) -> str | None:
        topics = (namespace + name for namespace in self._tf_namespaces)
        published = (it for it in topics if self.count_publishers(self.resolve_topic_name(it)))
        return next(published, None)
