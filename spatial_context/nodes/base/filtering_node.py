"""A stage whose scans first wait in a `MessageFilter`, for tf and for their companions."""

from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

from spatial_context.node_parameters import FrameParameters
from spatial_context.nodes.base.stage_node import StageNode
from spatial_context.nodes.base.subscriptions import QUEUE_DEPTH, AdaptiveSubscription
from spatial_context.nodes.base.tf_listener import TransformListener
from spatial_context.streams.message_filter import MessageFilter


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
        scan_topics = [source.topic for source in self._scan_inputs]
        self._tf = TransformListener(self, scan_topics, self._add, message_filter.transforms.clear)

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
        self._tf.adapt()
        published = {name for name, source in self._companions if source.publishers}
        self._filter.expect(published | self._tf.published)
        self._release()
