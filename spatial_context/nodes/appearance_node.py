"""Parts with a photo in; the same parts out, with an image model's embedding of each."""

from functools import partial

from spatial_context.appearance import (
    ImageModelParameters,
    image_model,
    photo_notes,
    with_embeddings,
)
from spatial_context.msg import Parts
from spatial_context.nodes.base.stage_node import StageNode
from spatial_context.nodes.conversions.parts_message import parts_message, parts_of
from spatial_context.nodes.conversions.viewpoint import placement_of


class AppearanceNode(StageNode):
    def __init__(self) -> None:
        super().__init__("appearance_node")
        self._model = image_model(self.parameters[ImageModelParameters])
        self._parts = self.output(Parts, "parts_with_embeddings")
        self.listen_for_scans(Parts, "parts", partial(self.submit, self._embed))
        self.start()

    def _embed(self, message: Parts) -> None:
        parts = with_embeddings(parts_of(message), self._model)
        self._parts.publish(parts_message(parts, placement_of(message)))
        self.health.note(*photo_notes(parts))
